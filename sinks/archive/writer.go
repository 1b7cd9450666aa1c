package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

// frameBytes is how many bytes of records make a frame full.
const frameBytes = 1 << 20

// Config sets up a [Writer]. Only Dir is required.
type Config struct {
	Dir       string
	MaxBytes  int64  // the oldest records are deleted beyond this; 0 for no limit
	TimeField string // holds the event time; if empty, the arrival time is written as "_time"
	TimeUnit  string // of Unix times in it; see [field.NewTimeReader]
}

// Check reports whether the folder can take this configuration, and changes nothing.
func (c Config) Check() error {
	m, err := readManifest(c.Dir)
	if wanted := cmp.Or(c.TimeField, arrivalField); err == nil && m.TimeField != wanted {
		return fmt.Errorf("%s is dated by %s, not by %s; use the same --time as before, or another folder", c.Dir, describe(m.TimeField), describe(wanted))
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if parts, _ := listParts(c.Dir); len(parts) > 0 {
		return fmt.Errorf("%s has hourly files but no %s, so they may not be Tidegate's to delete; use another folder", c.Dir, manifestName)
	}
	return nil
}

func describe(timeField string) string {
	if timeField == arrivalField {
		return fmt.Sprintf("arrival time (%q)", timeField)
	}
	return fmt.Sprintf("the field %q", timeField)
}

// Writer is the processor that appends to an archive. It is not safe for concurrent use.
type Writer struct {
	config  Config
	encoder *zstd.Encoder
	fields  *field.Set // nil without an event time
	times   *field.TimeReader
	files   *files

	dated        []datedRecord
	lines, frame []byte
	stamp        []byte // stampedAt as JSON
	stampedAt    time.Duration
}

type datedRecord struct {
	hour    time.Time
	arrival time.Duration
	data    []byte
}

// NewWriter opens an archive, which it creates if need be.
func NewWriter(config Config) (w *Writer, err error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	w = &Writer{config: config, lines: make([]byte, 0, frameBytes+frameBytes/16)}
	if config.TimeField != "" {
		path, err := field.Parse(config.TimeField)
		if err != nil {
			return nil, err
		}
		if w.times, err = field.NewTimeReader(config.TimeUnit); err != nil {
			return nil, err
		}
		w.fields = field.NewSet(path)
	}
	w.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(windowBytes), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	if w.files, err = openFiles(config); err != nil {
		return nil, err
	}
	return w, nil
}

// Process appends the batch. After an error none of it is in the archive, so it can be tried again.
func (w *Writer) Process(_ context.Context, batch *ringbuf.Batch) error {
	if _, err := os.Stat(filepath.Join(w.config.Dir, manifestName)); errors.Is(err, fs.ErrNotExist) { // the folder has been emptied
		_ = w.files.lock.Close()
		fresh, err := openFiles(w.config)
		if err != nil {
			return err
		}
		w.files = fresh
	}
	w.date(batch)
	defer clear(w.dated)
	err := w.appendDated()
	if err == nil {
		err = w.files.keepToCap()
	}
	w.files.endBatch(err == nil)
	return err
}

// date sorts the records by hour. One whose event time cannot be read goes by its arrival.
func (w *Writer) date(batch *ringbuf.Batch) {
	w.dated = slices.Grow(w.dated[:0], batch.Len())
	for record := range batch.Records() {
		micros := record.Arrival.Microseconds()
		if w.fields != nil {
			if eventMicros, err := w.times.Micros(w.fields.Find(record.Data)[0]); err == nil {
				micros = eventMicros
			}
		}
		hour := time.UnixMicro(micros).UTC().Truncate(time.Hour)
		if year := hour.Year(); year < 0 || year > 9999 { // a zone's offset can lead here, and no file has such a name
			hour = time.Unix(0, int64(record.Arrival)).UTC().Truncate(time.Hour)
		}
		w.dated = append(w.dated, datedRecord{hour, record.Arrival, record.Data})
	}
	slices.SortStableFunc(w.dated, func(a, b datedRecord) int { return a.hour.Compare(b.hour) })
}

func (w *Writer) appendDated() error {
	fullBytes := int(min(frameBytes, w.files.partBytes()))
	for rest := w.dated; len(rest) > 0; {
		hour := rest[0].hour
		for w.lines = w.lines[:0]; len(rest) > 0 && rest[0].hour.Equal(hour) && len(w.lines) < fullBytes; rest = rest[1:] {
			w.addLine(rest[0])
		}
		w.frame = w.encoder.EncodeAll(w.lines, w.frame[:0])
		if err := w.files.append(hour, w.frame); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addLine(record datedRecord) {
	if w.fields != nil {
		w.lines = append(append(w.lines, record.data...), '\n')
		return
	}
	if w.stamp == nil || record.arrival != w.stampedAt {
		const layout = `"` + time.RFC3339Nano + `"}` + "\n"
		w.stampedAt, w.stamp = record.arrival, time.Unix(0, int64(record.arrival)).UTC().AppendFormat(append(w.stamp[:0], `"`+arrivalField+`":`...), layout)
	}
	members := record.data[:bytes.LastIndexByte(record.data, '}')]
	w.lines = appendFreeingArrivalField(w.lines, record.data, len(members))
	if len(bytes.TrimSpace(members)) > 1 {
		w.lines = append(w.lines, ',')
	}
	w.lines = append(w.lines, w.stamp...)
}

// appendFreeingArrivalField appends a record up to end, with one more underscore before each of its own _time, __time and so on.
func appendFreeingArrivalField(dst, record []byte, end int) []byte {
	copied := 0
	if bytes.Contains(record, []byte(arrivalField+`"`)) || bytes.Contains(record, []byte(`\u00`)) {
		for name := range gjson.ParseBytes(record).ForEach {
			if rest, found := strings.CutSuffix(name.Str, arrivalField); found && strings.Trim(rest, "_") == "" {
				dst, copied = append(append(dst, record[copied:name.Index+1]...), '_'), name.Index+1
			}
		}
	}
	return append(dst, record[copied:end]...)
}

// Close lets another writer have the folder. All that Process has confirmed is on disk already.
func (w *Writer) Close() error { return errors.Join(w.encoder.Close(), w.files.lock.Close()) }
