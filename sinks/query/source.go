package query

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

var errSkewed = errors.New("its time is ahead of the clock by more than --max-skew")

// source is the feed of a stream.
type source struct {
	feed
	dates
	index   int
	doubted bool
	heard   bool
	// inOrder says that records have lately gone to the windows as they came, so that scanning them at once is not wasted.
	inOrder bool
}

// dates reads the times of a stream's records, in their order.
type dates struct {
	times   *field.TimeReader // nil for arrival time
	fields  *field.Set
	maxSkew time.Duration
}

func newSource(index int, stream Stream, options *Options) (*source, error) {
	s := &source{index: index, inOrder: true, feed: feed{Stream: stream, metered: options.Live, maxWork: options.scale() * maxWork}}
	if _, err := field.NewTimeReader(stream.TimeUnit); err != nil { // expressions use it too
		return nil, err
	}
	if stream.TimeField == "" {
		s.TimeBy = ""
		return s, nil
	}
	if _, err := field.Parse(stream.TimeField); err != nil {
		return nil, fmt.Errorf("--time: %w", err)
	}
	if _, err := field.Parse(stream.TimeBy); err != nil && stream.TimeBy != "" {
		return nil, fmt.Errorf("--time-by: %w", err)
	}
	s.dates = newDates(stream, options.MaxSkew)
	return s, nil
}

// newDates takes settings that have been checked.
func newDates(stream Stream, maxSkew time.Duration) (d dates) {
	if path, err := field.Parse(stream.TimeField); err == nil {
		d.fields, d.maxSkew = field.NewSet(path), maxSkew
		d.times, _ = field.NewTimeReader(stream.TimeUnit)
	}
	return d
}

// timeOf finishes the reading of a record's time. known is what a scanner has made of it, or unread.
func (d *dates) timeOf(record []byte, known int64, arrival time.Duration) (micros int64, err error) {
	if d.times == nil {
		return arrival.Microseconds(), nil
	}
	if micros = known; known == unread {
		micros, err = d.times.Micros(d.fields.Find(record)[0])
	}
	if err == nil && d.maxSkew > 0 && micros > (arrival+d.maxSkew).Microseconds() {
		err = errSkewed
	}
	return micros, err
}

// date is timeOf for a row. A chunk's first is always read again, since the first number decides how all are.
func (s *source) date(c *chunk, i int, arrival time.Duration) (int64, error) {
	if i == 0 {
		return s.timeOf(c.records[i], unread, arrival)
	}
	return s.timeOf(c.records[i], c.stamps[i].micros, arrival)
}

func (e *Engine) source(name string) *source {
	return e.sources[slices.IndexFunc(e.sources, func(s *source) bool { return s.Name == name })]
}

func (e *Engine) sourceOf(f *feed) *source { return e.source(f.Name) }

// sourceFor is nil for a stream that the engine does not have.
func sourceFor(sources []*source, run *ringbuf.Run) *source {
	for _, s := range sources {
		if len(sources) == 1 || s.Number == ringbuf.StreamOf(run.Seq) {
			return s
		}
	}
	return nil
}

// leaveOut counts a record that time windows cannot place.
func (e *Engine) leaveOut(s *source, record []byte, err error) {
	count := &e.stats.Skewed
	if !errors.Is(err, errSkewed) {
		count = &e.stats.Undated
		for _, p := range s.ports {
			if j := p.node.job; j.timed {
				j.mismatches.Add(expr.Mismatch{Field: s.TimeField, Expected: "a time", Example: string(s.fields.Find(record)[0])})
			}
		}
	}
	if *count++; *count == 1 && e.options.Warn != nil {
		e.options.Warn(fmt.Errorf("time windows leave a record out for its field %q: %w", s.TimeField, err))
	}
}

func (e *Engine) warnOfDoubts() {
	for _, s := range e.sources {
		if doubt := s.times.Doubt(); doubt != nil && !s.doubted && e.options.Warn != nil {
			s.doubted = true
			e.options.Warn(fmt.Errorf("the field %q: %w", s.TimeField, doubt))
		}
	}
}
