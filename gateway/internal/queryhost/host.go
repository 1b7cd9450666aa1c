package queryhost

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ringbuf"
)

// ErrUnstored is wrapped by the error for a change that would not survive a crash.
var ErrUnstored = errors.New("the change of queries could not be stored")

// Config sets up a host.
type Config struct {
	Registry *queries.Registry
	Feeds    []Feed // one for each stream of the registry, and last any for its joins
	// Changed stores the queries, after one is added or removed while the gateway runs.
	Changed func() error
}

// Feed is streams, and the lane that takes them to the registry.
type Feed struct {
	Streams  []*stream.Stream
	Config   lane.Config
	lane     *lane.Lane // nil until it is needed
	attached []string   // the streams that it has been needed for
}

// Host runs the queries of a gateway.
type Host struct {
	config   Config
	outlets  []*outlet   // fixed once the host has started
	unstored atomic.Bool // the last change is

	mu      sync.Mutex // for the feeds' lanes and tunings
	started bool
}

// New returns a host with no queries.
func New(config Config) (*Host, error) {
	h := &Host{config: config}
	for i := range config.Feeds {
		if f := &config.Feeds[i]; f.Config.History > 0 {
			if err := h.startLane(f, f.Streams[0].Name()); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

// Registry is for reading. Queries come and go through the host.
func (h *Host) Registry() *queries.Registry { return h.config.Registry }

// Preload adds a query with the lanes of its sinks, before recovery. Those that reject or spool lose no row.
func (h *Host) Preload(definition queries.Definition, sinks []lane.Config, durable bool) error {
	status, err := h.add(definition)
	if err != nil {
		return err
	}
	for _, sink := range sinks {
		rows := h.Registry().Results(status.Name).Subscribe(cmp.Or(sink.ID, sink.Name), sink.Rejects || sink.Spools)
		h.outlets = append(h.outlets, newOutlet(rows, sink, durable))
	}
	return nil
}

// Revive starts the lane of that name, if it is the host's, so that its saved queries have somewhere to go.
func (h *Host) Revive(name string, streams []string) {
	for i := range h.config.Feeds {
		if f := &h.config.Feeds[i]; f.Config.Name == name {
			_ = h.startLane(f, streams...) // no stream is sealed during recovery
		}
	}
}

// Start follows recovery.
func (h *Host) Start() {
	for _, o := range h.outlets {
		o.start()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.started = true
	for _, l := range h.lanes() {
		l.Start()
	}
}

// Add starts a query, from the history if there is one.
func (h *Host) Add(definition queries.Definition) (queries.Status, error) {
	status, err := h.add(definition)
	if err != nil || definition.Temporary {
		return status, err
	}
	if err = h.store(); err != nil {
		_, _ = h.Registry().Remove(status.Name) // nothing reads it yet
	}
	return status, err
}

func (h *Host) store() error {
	err := h.config.Changed()
	if h.unstored.Store(err != nil); err != nil {
		return fmt.Errorf("%w: %w; free space on the disk of --data-dir or check it, and send again", ErrUnstored, err)
	}
	return nil
}

func (h *Host) add(definition queries.Definition) (status queries.Status, err error) {
	streams, err := h.Registry().StreamsOf(definition.SQL)
	if err != nil {
		return status, err
	}
	f := h.feedOf(streams)
	if f.Config.History > 0 { // then its lane has been there from the start
		f.lane.WithHistory(func(history *ringbuf.Batch) { status, err = h.Registry().Add(definition, history) })
		return status, err
	}
	if status, err = h.Registry().Add(definition, nil); err != nil {
		return status, err
	}
	if err := h.startLane(f, streams...); err != nil {
		_, _ = h.Registry().Remove(status.Name) // nothing reads it yet
		return status, queries.ErrClosed
	}
	return status, nil
}

func (h *Host) feedOf(streams []string) *Feed {
	for i := range h.config.Feeds {
		if f := &h.config.Feeds[i]; len(streams) == 1 && f.Streams[0].Name() == streams[0] {
			return f
		}
	}
	return &h.config.Feeds[len(h.config.Feeds)-1]
}

// Remove ends a query, and reports whether there was one. After an error it has ended, but a restart may bring it back.
func (h *Host) Remove(name string) (found bool, err error) {
	if found, err = h.Registry().Remove(name); err == nil && (found && !queries.IsTemporary(name) || h.unstored.Load()) {
		err = h.store()
	}
	return found, err
}

// startLane has the feed's lane read those streams too.
func (h *Host) startLane(f *Feed, streams ...string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range streams {
		i := slices.IndexFunc(f.Streams, func(s *stream.Stream) bool { return s.Name() == name })
		if i < 0 || slices.Contains(f.attached, name) {
			continue
		}
		l := f.lane
		if l == nil {
			l = lane.New(f.Config)
		}
		if err := f.Streams[i].Attach(l); err != nil {
			return err
		}
		if f.lane == nil && h.started {
			l.Start()
		}
		f.lane, f.attached = l, append(f.attached, name)
	}
	return nil
}

// Lanes are those that feed queries.
func (h *Host) Lanes() []*lane.Lane {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lanes()
}

func (h *Host) lanes() (lanes []*lane.Lane) {
	for _, f := range h.config.Feeds {
		if f.lane != nil {
			lanes = append(lanes, f.lane)
		}
	}
	return lanes
}

// RowLanes are those of the queries' sinks.
func (h *Host) RowLanes() (lanes []*lane.Lane) {
	for _, o := range h.outlets {
		lanes = append(lanes, o.input.Lane)
	}
	return lanes
}

// Retune applies if the lane for those streams starts from now on.
func (h *Host) Retune(streams []string, tuning lane.Tuning) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.feedOf(streams).Config.Tuning = tuning
}

// Drain lets the sinks take the rows so far, for as long as they make progress.
func (h *Host) Drain() {
	var draining sync.WaitGroup
	for _, o := range h.outlets {
		draining.Go(o.drain)
	}
	draining.Wait()
}

// Close closes the sinks.
func (h *Host) Close() error {
	failures := make([]error, len(h.outlets))
	var closing sync.WaitGroup
	for i, o := range h.outlets {
		closing.Go(func() { failures[i] = o.close() })
	}
	closing.Wait()
	return errors.Join(failures...)
}
