// Package queries runs named SQL queries as the processor of a lane, and keeps their results.
//
// Each query numbers its rows from 1, and a cursor is the number of the last row that a reader has had.
// The newest rows are kept, within a limit and under the gateway's memory cap. A reader that falls behind
// is told how many rows it missed. Only a lossless [Subscription] can hold a query up.
package queries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/query"
)

// DefaultMaxQueries applies where [Options] has no limit.
const DefaultMaxQueries = 1000

// minShares keeps the first queries from taking all the room for results.
const minShares = 4

var (
	// ErrTooMany is wrapped by the error for a query beyond Options.MaxQueries.
	ErrTooMany = errors.New("too many queries")
	// ErrClosed is the error for a query that comes after Close.
	ErrClosed = errors.New("the gateway is shutting down")

	validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)
)

// Options set up a [Registry]. The zero value is usable.
type Options struct {
	Engine     query.Options // Live is implied
	MaxQueries int           // running or ended
	KeptRows   int           // for each query; 0 for 100,000
	KeptBytes  int           // for all queries, in even shares of at most a quarter; 0 for 32 MiB
	Log        zerolog.Logger
}

// Definition is a query to run.
type Definition struct {
	Name string // empty to have one chosen
	SQL  string
}

// Registry is a set of queries, and the processor that feeds them. It is safe for concurrent use.
type Registry struct {
	engine  *query.Engine
	options Options
	limits  limits

	changeMu sync.Mutex // held through a whole Add or Remove; taken before the engine's lock
	unnamed  int
	closed   bool

	suspended bool // under changeMu

	mu      sync.Mutex
	entries map[string]*entry
}

var (
	_ sinks.Ticker       = (*Registry)(nil)
	_ sinks.LossListener = (*Registry)(nil)
	_ sinks.MemoryUser   = (*Registry)(nil)
	_ sinks.Stateful     = (*Registry)(nil)
)

type entry struct {
	name, sql string
	results   *Results
}

// New returns a registry with no queries.
func New(options Options) (*Registry, error) {
	options.Engine.Live = true
	options.MaxQueries = cmp.Or(options.MaxQueries, DefaultMaxQueries)
	options.KeptBytes = cmp.Or(options.KeptBytes, 32<<20)
	inner, err := query.NewEngine(options.Engine)
	if err != nil {
		return nil, err
	}
	r := &Registry{engine: inner, options: options, entries: map[string]*entry{}}
	r.limits.rows = cmp.Or(options.KeptRows, 100_000)
	return r, nil
}

// UseMemory charges the queries' state and kept results to memory.
func (r *Registry) UseMemory(memory sinks.Memory) {
	r.limits.memory = memory
	r.engine.UseMemory(memory)
}

// Process runs the queries over a batch. It fails, having done nothing, while a lossless sink is too far behind.
func (r *Registry) Process(ctx context.Context, batch *ringbuf.Batch) error {
	for _, e := range r.all() {
		if len(e.results.subscribers()) > 0 && !e.results.awaitSinks() {
			return fmt.Errorf("a sink of query %s has not taken its rows", e.name)
		}
	}
	return r.engine.Process(ctx, batch)
}

// Tick closes windows on a quiet stream.
func (r *Registry) Tick(now time.Duration) { r.engine.Tick(now) }

// Missed notes shed records, so that their windows can say how many they have lost.
func (r *Registry) Missed(run ringbuf.Run) { r.engine.Missed(run) }

// WidestWindow is the longest RANGE among the running queries.
func (r *Registry) WidestWindow() time.Duration { return r.engine.WidestWindow() }

// Add starts a query, from the records of history if that is not nil. Beside the errors of
// this package, it may return those of [query.Parse] and [query.ErrNameTaken].
func (r *Registry) Add(definition Definition, history *ringbuf.Batch) (Status, error) {
	if definition.Name != "" && (!validName.MatchString(definition.Name) || utf8.RuneCountInString(definition.Name) > 64) {
		return Status{}, errors.New("a query's name is up to 64 letters, digits, '_', '-' and '.', and begins with neither of the last two")
	}
	parsed, err := query.Parse(definition.SQL)
	if err != nil {
		return Status{}, err
	}
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	name, others := cmp.Or(definition.Name, r.unusedName()), r.count()
	switch {
	case r.closed:
		return Status{}, ErrClosed
	case r.find(name) != nil:
		return Status{}, fmt.Errorf("%s: %w", name, query.ErrNameTaken)
	case others >= r.options.MaxQueries:
		return Status{}, fmt.Errorf("%w: --max-queries is %d, ended ones included; delete one or raise the limit", ErrTooMany, others)
	}
	log := r.options.Log.With().Str("query", name).Logger()
	e := &entry{name: name, sql: definition.SQL, results: &Results{limits: &r.limits, state: Running}}
	r.share(others + 1)
	if err := r.engine.Add(name, parsed, output{e.results, log}, history); err != nil {
		e.results.discard()
		r.share(others)
		return Status{}, err
	}
	r.mu.Lock()
	r.entries[name] = e
	r.mu.Unlock()
	if definition.Name == "" {
		r.unnamed++
	}
	return r.status(e), nil
}

func (r *Registry) unusedName() string {
	for ; ; r.unnamed++ {
		if name := fmt.Sprint("q", r.unnamed+1); r.find(name) == nil {
			return name
		}
	}
}

// share divides the room for results among so many queries.
func (r *Registry) share(queries int) {
	r.limits.bytes.Store(int64(r.options.KeptBytes / max(queries, minShares)))
	for _, e := range r.all() {
		e.results.add(nil)
	}
}

// Remove ends a query and forgets its results, once its sinks have taken them. It reports whether there was one.
func (r *Registry) Remove(name string) bool {
	e := r.unlist(name)
	if e == nil {
		return false
	}
	e.results.end(Stopped, "the query was deleted")
	e.results.discard()
	return true
}

func (r *Registry) unlist(name string) *entry {
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	e := r.find(name)
	if e != nil {
		r.engine.Remove(name)
		r.mu.Lock()
		delete(r.entries, name)
		r.mu.Unlock()
		r.share(r.count())
	}
	return e
}

// Close ends all queries. Results stay readable.
func (r *Registry) Close() error {
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	if r.suspended {
		return nil
	}
	r.closed = true
	return r.engine.Close()
}

// Results are the kept rows of a query, or nil if there is none of that name.
func (r *Registry) Results(name string) *Results {
	if e := r.find(name); e != nil {
		return e.results
	}
	return nil
}

func (r *Registry) find(name string) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries[name]
}

func (r *Registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.entries)
}

func (r *Registry) all() []*entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.entries))
}

// output is where the engine puts a query's rows.
type output struct {
	results *Results
	log     zerolog.Logger
}

func (o output) Rows(lines []byte, _ int) { o.results.add(lines) }

func (o output) End(err error) {
	if err == nil {
		o.results.end(Finished, "")
		return
	}
	o.log.Error().Err(err).Msg("a query was stopped")
	o.results.end(Stopped, err.Error())
}
