package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks/field"
)

func (f form) isTable() bool {
	return f.options.Format == decode.FormatCSV || f.options.Format == decode.FormatTSV
}

// decode tells onRow the line of each row of a table before out gets it.
func (f form) decode(r io.Reader, onRow func(line int), out decode.Output) error {
	if !f.isTable() {
		return decode.Read(r, f.options, out)
	}
	if f.options.Format == decode.FormatTSV {
		f.separator = '\t'
	}
	return decode.CSV(r, f.options, decode.CSVOptions{Separator: f.separator, KeepTotals: true, OnRecord: onRow}, out)
}

// file passes the rows of one file to its Reader.
type file struct {
	form
	layout
	reader *Reader
	name   string
	fields *field.Set // time, date and value
	times  *timeReader

	lines   []int // of the rows of a table that have yet to come
	rows    int
	latest  int64
	text    []byte
	problem error
}

func (r *Reader) newFile(s *sample, name string) (f *file, err error) {
	f = &file{form: s.form, reader: r, name: name, layout: layout{kind: Events, time: "message"}}
	var cells []string
	if !s.accessLog {
		if f.layout, err = chooseLayout(s, r.options); err != nil {
			return nil, err
		}
		if f.date == "" {
			cells = s.cells(f.time)
		}
	}
	f.fields = field.NewSet(pathOf(f.time), pathOf(f.date), pathOf(f.value))
	f.times, err = newTimeReader(cells, f.time, r.options.TimeUnit, &r.order)
	return f, err
}

func (f *file) Records(lines []byte, _ int) error {
	for record := range bytes.Lines(lines) {
		f.rows++
		at := place{"record", f.rows}
		if len(f.lines) > 0 {
			at, f.lines = place{"line", f.lines[0]}, f.lines[1:]
		}
		if f.rows <= f.skip {
			continue
		}
		if err := f.take(record, at); errors.Is(err, errFatal) {
			return err
		} else if err != nil {
			f.reject(at, err)
		}
	}
	return f.problem
}

func (f *file) Invalid(line int, err error) { f.reject(place{"line", line}, err) }

// reject skips a bad event. A bad count or rate ends the reading, since it may stand for much of the load.
func (f *file) reject(at place, err error) {
	if f.kind != Events {
		f.problem = cmp.Or(f.problem, fmt.Errorf("%v: %w", at, err))
		return
	}
	f.reader.skip(f.name, at, err)
}

func (f *file) take(record []byte, at place) error {
	values := f.fields.Find(record)
	text := f.timeText(values[0], values[1])
	if bytes.EqualFold(text, []byte("total")) {
		return nil
	}
	when := instant{}
	if f.time == "" {
		micros := int64(len(f.reader.rows)) * cmp.Or(f.per, time.Second).Microseconds()
		when = instant{micros, micros}
	} else {
		var err error
		if when, err = f.times.read(text); err != nil {
			return err
		}
	}
	if f.latest = max(f.latest, when.dayFirst); f.times.clock && f.latest-when.dayFirst > (day/2).Microseconds() {
		return fatal(fmt.Errorf("%v: the time %.40q is over 12 hours before an earlier row's; add dates if the rows pass midnight", at, text))
	}
	if f.kind == Events {
		return f.reader.addEvent(when, record)
	}
	value, ok := number(string(bytes.TrimSpace(values[2].Bare())))
	if !ok || value < 0 {
		return fmt.Errorf("the %s %.40q is negative or no plain number; write it without thousands marks, such as 1250.5", f.value, values[2].Bare())
	}
	f.reader.rows = append(f.reader.rows, row{when, value, at.number})
	return nil
}

func (f *file) timeText(clock, date field.Value) []byte {
	switch {
	case clock.IsNull():
		return nil
	case f.accessLog:
		f.text = append(f.text[:0], accessTime(clock)...)
		if zone := bytes.LastIndexAny(f.text, "+-"); zone > 0 {
			f.text = append(append(bytes.TrimRight(f.text[:zone], ` ,;|"\t`), ' '), f.text[zone:]...)
		}
		return f.text
	case f.date != "":
		f.text = append(append(append(f.text[:0], date.Bare()...), ' '), clock.Bare()...)
		return f.text
	}
	return bytes.TrimSpace(clock.Bare())
}

type place struct {
	unit   string
	number int
}

func (p place) String() string { return fmt.Sprint(p.unit, " ", p.number) }

var errFatal = errors.New("")

// fatal marks an error after which no further row is read.
func fatal(err error) error { return fmt.Errorf("%w%w", errFatal, err) }
