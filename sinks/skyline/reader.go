package skyline

import (
	"errors"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
)

var errSkewed = errors.New("its time is ahead of the clock by more than --max-skew")

// reader takes a record's values and time out of it, in one pass.
type reader struct {
	dimensions []Dimension
	names      []string // of the dimensions, the time field, and the group and key
	labels     int      // how many of those are the last two
	fields     *field.Set
	times      *field.TimeReader // nil for arrival time
	maxSkew    time.Duration
	values     []float64
	keys       *field.Set // of TimeBy; nil without
	key        []byte
}

func newReader(dimensions []Dimension, options Options) (r *reader, err error) {
	r = &reader{dimensions: dimensions, maxSkew: options.MaxSkew, values: make([]float64, len(dimensions))}
	var paths []field.Path
	for _, d := range dimensions {
		paths = append(paths, d.Field)
	}
	if options.TimeField != "" {
		path, err := field.Parse(options.TimeField)
		if err != nil {
			return nil, fmt.Errorf("--time: %w", err)
		}
		if r.times, err = field.NewTimeReader(options.TimeUnit); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	labels, err := options.labelPaths()
	if err != nil {
		return nil, err
	}
	paths, r.labels = append(paths, labels...), len(labels)
	for _, path := range paths {
		r.names = append(r.names, path.String())
	}
	r.fields = field.NewSet(paths...)
	if options.TimeBy != "" {
		path, err := field.Parse(options.TimeBy)
		if err != nil {
			return nil, fmt.Errorf("--time-by: %w", err)
		}
		r.keys = field.NewSet(path)
	}
	return r, nil
}

var (
	errNotNumber = errors.New("it is missing or not a number")
	errMissing   = errors.New("it is missing or null")
)

// read fills r.values and r.key. If the record is unusable, it says which of r.names is at fault.
func (r *reader) read(record []byte, arrival time.Duration) (micros int64, culprit int, err error) {
	if r.keys != nil {
		r.key = r.keys.Find(record)[0].Bare()
	}
	return r.interpret(r.fields.Find(record), arrival)
}

// interpret is read for fields that have been found. It leaves r.key.
func (r *reader) interpret(found []field.Value, arrival time.Duration) (micros int64, culprit int, err error) {
	for d, dimension := range r.dimensions {
		value, ok := found[d].Number()
		if !ok {
			return 0, d, errNotNumber
		}
		if dimension.Max {
			value = -value
		}
		r.values[d] = value
	}
	for i := len(r.names) - r.labels; i < len(r.names); i++ {
		if found[i].IsNull() {
			return 0, i, errMissing
		}
	}
	if r.times == nil {
		return arrival.Microseconds(), 0, nil
	}
	micros, err = r.times.Micros(found[len(r.dimensions)])
	if err == nil && r.maxSkew > 0 && micros > (arrival+r.maxSkew).Microseconds() {
		err = errSkewed
	}
	return micros, len(r.dimensions), err
}

// date gives a point that has been read before its time. Without one, its ID is its order.
func (r *reader) date(p dominance.Point, label *dominance.Label) {
	if r.times != nil {
		label.At, _ = r.times.Micros(r.fields.Find(p.Record)[len(r.dimensions)])
	}
}
