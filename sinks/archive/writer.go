package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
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
	MaxBytes  int64  // the oldest hours are deleted beyond this; 0 for no limit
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
	if hours, _ := listHours(c.Dir); len(hours) > 0 {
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
	files   map[time.Time]*hourFile

	dated        []datedRecord
	lines, frame []byte
	stamp        []byte // stampedAt as JSON
	stampedAt    time.Duration
}

type hourFile struct {
	bytes int64
	whole bool // known to end with a whole frame at bytes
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
	w = &Writer{config: config, files: map[time.Time]*hourFile{}, lines: make([]byte, 0, frameBytes+frameBytes/16)}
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
	if err := w.adoptFolder(); err != nil {
		return nil, err
	}
	return w, nil
}

// adoptFolder repairs the file that was written last: no other can be torn, since each is synced before the next.
func (w *Writer) adoptFolder() error {
	dir := w.config.Dir
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	if err := writeManifest(dir, cmp.Or(w.config.TimeField, arrivalField)); err != nil {
		return err
	}
	hours, err := listHours(dir)
	if err != nil || len(hours) == 0 {
		return err
	}
	var last, lastWritten time.Time
	for _, hour := range hours {
		info, err := os.Stat(hourPath(dir, hour))
		if err != nil {
			return err
		}
		if w.files[hour] = (&hourFile{bytes: info.Size()}); !info.ModTime().Before(lastWritten) {
			last, lastWritten = hour, info.ModTime()
		}
	}
	_, err = w.open(last)
	return err
}

// Process appends the batch. After an error none of it is in the archive, so it can be tried again.
func (w *Writer) Process(_ context.Context, batch *ringbuf.Batch) error {
	w.date(batch)
	defer clear(w.dated)
	before := map[time.Time]int64{}
	err := w.appendDated(before)
	if err == nil {
		err = w.keepToCap()
	}
	if err != nil {
		for hour, size := range before {
			if file := w.files[hour]; file != nil {
				file.bytes, file.whole = size, os.Truncate(hourPath(w.config.Dir, hour), size) == nil
			}
		}
	}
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

// appendDated notes in before the size that each file had.
func (w *Writer) appendDated(before map[time.Time]int64) error {
	for rest := w.dated; len(rest) > 0; {
		hour := rest[0].hour
		for w.lines = w.lines[:0]; len(rest) > 0 && rest[0].hour.Equal(hour) && len(w.lines) < frameBytes; rest = rest[1:] {
			w.addLine(rest[0])
		}
		file, err := w.open(hour)
		if err != nil {
			return err
		}
		if _, noted := before[hour]; !noted {
			before[hour] = file.bytes
		}
		w.frame = w.encoder.EncodeAll(w.lines, w.frame[:0])
		if err := writeAt(hourPath(w.config.Dir, hour), file.bytes, w.frame); err != nil {
			return err
		}
		file.bytes += int64(len(w.frame))
	}
	return nil
}

// open finds where an hour's next frame goes, also if its file has been moved or changed meanwhile.
func (w *Writer) open(hour time.Time) (*hourFile, error) {
	path, file := hourPath(w.config.Dir, hour), w.files[hour]
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		file = &hourFile{whole: true}
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is no plain file; move it out of the archive", path)
	case file == nil || !file.whole || file.bytes != info.Size():
		size, err := repair(path)
		if err != nil {
			return nil, err
		}
		file = &hourFile{bytes: size, whole: true}
	}
	w.files[hour] = file
	return file, nil
}

func (w *Writer) addLine(record datedRecord) {
	const key = `"` + arrivalField + `"`
	data := record.data
	if w.fields != nil {
		w.lines = append(append(w.lines, data...), '\n')
		return
	}
	if w.stamp == nil || record.arrival != w.stampedAt {
		w.stampedAt, w.stamp = record.arrival, time.Unix(0, int64(record.arrival)).UTC().AppendFormat(w.stamp[:0], `"`+time.RFC3339Nano+`"`)
	}
	var old gjson.Result
	if bytes.Contains(data, []byte(key)) {
		old = gjson.GetBytes(data, arrivalField)
	}
	if old.Exists() {
		w.lines, data = append(w.lines, data[:old.Index]...), data[old.Index+len(old.Raw):]
	} else {
		end := bytes.LastIndexByte(data, '}')
		if w.lines = append(w.lines, data[:end]...); len(bytes.TrimSpace(data[:end])) > 1 {
			w.lines = append(w.lines, ',')
		}
		w.lines, data = append(w.lines, key+":"...), data[end:]
	}
	w.lines = append(append(append(w.lines, w.stamp...), data...), '\n')
}

func (w *Writer) keepToCap() error {
	excessBytes := -w.config.MaxBytes
	for _, file := range w.files {
		excessBytes += file.bytes
	}
	if w.config.MaxBytes == 0 || excessBytes <= 0 {
		return nil
	}
	for hours := slices.SortedFunc(maps.Keys(w.files), time.Time.Compare); excessBytes > 0; hours = hours[1:] {
		if err := os.Remove(hourPath(w.config.Dir, hours[0])); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		excessBytes -= w.files[hours[0]].bytes
		delete(w.files, hours[0])
	}
	return nil
}

// Close releases the encoder. All that Process has confirmed is on disk already.
func (w *Writer) Close() error { return w.encoder.Close() }
