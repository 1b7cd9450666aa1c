package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks/field"
)

const (
	sampleBytes     = 2 << 20 // holds the longest record
	maxReportedRows = 5
	maxKeptBytes    = 256 << 20
	maxSpan         = 100 * 365 * day
)

// Options say what a file does not. Each may be zero.
type Options struct {
	Decode   decode.Options
	Time     string        // the field with each row's time; unless the only other one is a count or a rate, it makes each row an event
	TimeUnit time.Duration // of times that are numbers
	Column   string        // the field with counts or rates
	Per      time.Duration // the span that each of those counts
	// KeepEvents keeps the records of up to 256 MiB of events, for [Reader.Events].
	KeepEvents bool
	Notice     func(string) // hears of rows that are skipped
}

func (o Options) notice(format string, args ...any) {
	if o.Notice != nil {
		o.Notice(fmt.Sprintf(format, args...))
	}
}

// Reader merges files into one trace.
type Reader struct {
	options Options
	layout  layout // of the first file
	files   int
	dated   bool
	order   field.DateOrder

	rows []row
	// Events whose dates have two readings are in both of the last two, until another date settles the order.
	events, ifDayFirst, ifMonthFirst tally
	taken, skipped                   int
	firstSkipped                     error

	kept      []keptEvent
	keptBytes int
}

type keptEvent struct {
	at     instant
	record []byte
}

// NewReader returns a reader with no rows.
func NewReader(options Options) *Reader { return &Reader{options: options} }

// Add reads a file. Its name gives any compression and the format; without one, the content does.
func (r *Reader) Add(source io.Reader, name string) error {
	contents, innerName, release, err := decode.Unpack(source, name)
	if err != nil {
		return err
	}
	defer release()
	buffered := bufio.NewReaderSize(contents, sampleBytes)
	head, err := buffered.Peek(sampleBytes)
	if err == nil {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	options := r.options.Decode
	if options.Format == "" {
		options.Format, _ = decode.ParseFormat(strings.TrimPrefix(filepath.Ext(innerName), "."))
	}
	s, err := takeSample(head, options)
	if err != nil {
		return err
	}
	f, err := r.newFile(s, name)
	if err != nil {
		return err
	}
	if r.files++; r.files == 1 {
		r.layout, r.dated = f.layout, f.time != "" && !f.times.clock
	} else if f.kind != r.layout.kind || f.per != r.layout.per {
		return errors.New("its rows stand for something else than those of the file before; give files of one kind")
	}
	f.options.Notice = r.options.Notice
	return cmp.Or(f.decode(buffered, func(line int) { f.lines = append(f.lines, line) }, f), f.problem)
}

func (r *Reader) skip(file string, at place, err error) {
	if r.skipped++; r.skipped <= maxReportedRows {
		r.options.notice("%s, %v is skipped: %v", file, at, err)
		r.firstSkipped = cmp.Or(r.firstSkipped, fmt.Errorf("%v: %w", at, err))
	}
}

func tickOf(micros int64) int64 { return time.UnixMicro(micros).UnixMilli() }

func (r *Reader) addEvent(at instant, record []byte) error {
	if tick := tickOf(at.dayFirst); tick > maxTick || tick < -maxTick {
		return errors.New("its time is over two centuries from 1970")
	} else if at.dayFirst == at.monthFirst {
		r.events.add(tick)
	} else {
		r.ifDayFirst.add(tick)
		r.ifMonthFirst.add(tickOf(at.monthFirst))
	}
	if r.taken++; !r.options.KeepEvents {
		return nil
	}
	if r.keptBytes += len(record); r.keptBytes > maxKeptBytes {
		return fatal(errors.New("its records are over the 256 MiB that can be replayed; give --payload to send other records at these times"))
	}
	r.kept = append(r.kept, keptEvent{at, bytes.Clone(record)})
	return nil
}

// Events are the records that were kept, in order of time, each with its newline.
func (r *Reader) Events() (records [][]byte) {
	slices.SortStableFunc(r.kept, func(a, b keptEvent) int { return cmp.Compare(r.settled(a.at), r.settled(b.at)) })
	for _, event := range r.kept {
		records = append(records, event.record)
	}
	return records
}

func (r *Reader) settled(at instant) int64 {
	if r.order == field.MonthFirst {
		return at.monthFirst
	}
	return at.dayFirst
}

// Trace is the load of all files.
func (r *Reader) Trace() (t Trace, err error) {
	if r.layout.kind == Events {
		t, err = r.traceOfEvents()
	} else {
		t, err = r.traceOfRows()
	}
	if t.rateFactor, t.timeFactor = 1, 1; !r.dated || t.start.Year() < 1980 {
		t.start = time.Time{}
	}
	return t, err
}

var errDateOrder = fmt.Errorf("its dates are ambiguous: %w", field.ErrAmbiguousDate)

func (r *Reader) traceOfEvents() (Trace, error) {
	if r.skipped >= r.taken {
		return Trace{}, fmt.Errorf("%d of %d rows cannot be read; name the time field with --time. The first is %w", r.skipped, r.skipped+r.taken, r.firstSkipped)
	}
	if r.skipped > maxReportedRows {
		r.options.notice("%d rows in all are skipped", r.skipped)
	}
	r.ifDayFirst.settle()
	r.ifMonthFirst.settle()
	if doubtful := r.ifDayFirst; r.order == 0 && len(doubtful) > 0 {
		// Within one day, the order makes no difference.
		if perDay := int64(day / grain); len(r.events) > 0 || doubtful[0]>>countBits/perDay != doubtful[len(doubtful)-1]>>countBits/perDay {
			return Trace{}, errDateOrder
		}
		r.dated = false
	}
	if r.order == field.MonthFirst {
		r.ifDayFirst = r.ifMonthFirst
	}
	r.events, r.ifDayFirst, r.ifMonthFirst = append(r.events, r.ifDayFirst...), nil, nil
	r.events.settle()

	t := Trace{kind: Events, meaning: r.layout.meaning(0), events: r.events, records: float64(r.taken), first: r.events[0] >> countBits, resolution: r.events.resolution()}
	last := r.events[len(r.events)-1] >> countBits
	if last-t.first > int64(maxSpan/grain) {
		return Trace{}, errTooLong
	}
	t.start, t.length = time.UnixMilli(t.first).UTC(), time.Duration(last-t.first)*grain+t.resolution
	return t, nil
}

var errTooLong = errors.New("its times span over a century; check the unit of the times, and give --time-unit")
