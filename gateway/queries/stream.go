package queries

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/query"
)

// DefaultStream is the stream that every registry has.
const DefaultStream = query.DefaultStream

// Stream is the processor for those of a registry's queries that read one stream, or for those that read several.
type Stream struct {
	registry  *Registry
	engine    *query.Engine
	suspended bool // under the registry's changeMu
}

var (
	_ sinks.Ticker         = (*Stream)(nil)
	_ sinks.LossListener   = (*Stream)(nil)
	_ sinks.Watermarked    = (*Stream)(nil)
	_ sinks.SampleListener = (*Stream)(nil)
	_ sinks.Stateful       = (*Stream)(nil)
)

// AddStream lets queries read FROM name. Call it before any other method.
func (r *Registry) AddStream(name string, options query.Options) (*Stream, error) {
	options.Live, options.Unsaved = true, IsTemporary
	if name != "" {
		options.Streams = []query.Stream{{Name: name, TimeField: options.TimeField, TimeUnit: options.TimeUnit, TimeBy: options.TimeBy}}
	}
	engine, err := query.NewEngine(options)
	if err != nil {
		return nil, err
	}
	r.streams[name] = &Stream{registry: r, engine: engine}
	return r.streams[name], nil
}

// AddJoint lets queries join the streams of options, which are all that have been added.
func (r *Registry) AddJoint(options query.Options) (*Stream, error) { return r.AddStream("", options) }

// Joint takes the records of all streams that are joined. It is nil without AddJoint.
func (r *Registry) Joint() *Stream { return r.streams[""] }

// StreamNamed is nil for a stream that has not been added.
func (r *Registry) StreamNamed(name string) *Stream { return r.streams[name] }

func (s *Stream) entries() []*entry {
	return slices.DeleteFunc(s.registry.all(), func(e *entry) bool { return e.stream != s })
}

// Process runs the queries over a batch. It fails, having done nothing, while a lossless sink is too far behind.
func (s *Stream) Process(ctx context.Context, batch *ringbuf.Batch) error {
	for _, e := range s.entries() {
		if len(e.results.subscribers()) > 0 && !e.results.awaitSinks() {
			return fmt.Errorf("a sink of query %s has not taken its rows", e.name)
		}
	}
	return s.engine.Process(ctx, batch)
}

// Tick closes windows on a quiet stream.
func (s *Stream) Tick(now time.Duration) { s.engine.Tick(now) }

// Missed notes shed records, so that their windows can say how many they have lost.
func (s *Stream) Missed(run ringbuf.Run) { s.engine.Missed(run) }

// Thinned is Missed for records that weights stand for.
func (s *Stream) Thinned(run ringbuf.Run) { s.engine.Thinned(run) }

// Follow is for [sinks.Watermarked].
func (s *Stream) Follow(senders sinks.Senders, late func(record []byte, lateness time.Duration)) {
	s.engine.Follow(senders, late)
}

// Watermark is for [sinks.Watermarked].
func (s *Stream) Watermark() (at time.Time, heldBy string) { return s.engine.Watermark() }

// WidestWindow is the longest RANGE among the running queries.
func (s *Stream) WidestWindow() time.Duration { return s.engine.WidestWindow() }

// Close ends the stream's queries, and the registry takes no more. Results stay readable.
func (s *Stream) Close() error {
	s.registry.changeMu.Lock()
	defer s.registry.changeMu.Unlock()
	if s.suspended {
		return nil
	}
	s.registry.closed = true
	return s.engine.Close()
}
