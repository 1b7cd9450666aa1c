// Package queries runs named SQL queries as the processor of a lane, and keeps their results.
//
// Each query numbers its rows from 1, and a cursor is the number of the last row that a reader has had.
// The newest rows are kept, within a limit and under the gateway's memory cap. A reader that falls behind
// is told how many rows it missed. Only a lossless [Subscription] can hold a query up.
package queries

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	// ErrInUse is wrapped by the error for removing a query that another reads.
	ErrInUse = errors.New("another query reads its rows")
	// ErrClosed is the error for a query that comes after Close.
	ErrClosed = errors.New("the gateway is shutting down")

	validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)
)

// Options set up a [Registry]. The zero value is usable.
type Options struct {
	Engine     query.Options // for the stream events; Live is implied
	MaxQueries int           // running or ended
	KeptRows   int           // for each query; 0 for 100,000
	KeptBytes  int           // for all queries, in even shares of at most a quarter; 0 for 32 MiB
	Log        zerolog.Logger
}

// Definition is a query to run.
type Definition struct {
	Name string // empty to have one chosen
	SQL  string
	// Temporary gives it a name that [IsTemporary] knows, for a caller that removes it again.
	Temporary bool
}

// temporaryMark begins no name that a user can give.
const temporaryMark = "~"

// IsTemporary reports whether the query of that name belongs to one client's connection. Such a one is not stored, and no other can read it.
func IsTemporary(name string) bool { return strings.HasPrefix(name, temporaryMark) }

// Registry is a set of queries, and the processor that feeds them the stream events. It is safe for concurrent use.
type Registry struct {
	*Stream                    // events
	streams map[string]*Stream // with Joint under an empty name
	options Options
	limits  limits

	changeMu   sync.Mutex // held through a whole Add or Remove; taken before the engine's lock
	unnamed    int
	tableBytes map[string]int
	closed     bool

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	name, sql string
	stream    *Stream
	results   *Results
	reads     []string // other queries, in lower case
}

// New returns a registry with no queries.
func New(options Options) (*Registry, error) {
	options.MaxQueries = cmp.Or(options.MaxQueries, DefaultMaxQueries)
	options.KeptBytes = cmp.Or(options.KeptBytes, 32<<20)
	r := &Registry{options: options, streams: map[string]*Stream{}, entries: map[string]*entry{}, tableBytes: map[string]int{}}
	r.limits.rows = cmp.Or(options.KeptRows, 100_000)
	var err error
	r.Stream, err = r.AddStream(DefaultStream, options.Engine)
	return r, err
}

// UseMemory charges the queries' state and kept results to memory.
func (r *Registry) UseMemory(memory sinks.Memory) {
	r.limits.memory = memory
	for _, s := range r.streams {
		s.engine.UseMemory(memory)
	}
}

// placed is a query, and where it would run.
type placed struct {
	*query.Query
	query.Needs
	stream *Stream
}

func (r *Registry) place(sql string) (p placed, err error) {
	if p.Query, err = query.Parse(sql); err != nil {
		return p, err
	}
	views := map[string]string{}
	for _, e := range r.all() {
		if name := strings.ToLower(e.name); !IsTemporary(name) && (views[name] == "" || name == e.name) {
			views[name] = e.sql
		}
	}
	p.Query, p.stream = p.Reading(views), cmp.Or(r.Joint(), r.Stream)
	if p.Needs, err = p.stream.engine.Check(p.Query); err != nil {
		return p, err
	}
	for _, e := range r.all() {
		if slices.Contains(p.Queries, strings.ToLower(e.name)) && !e.results.running() {
			return p, fmt.Errorf("the query %s has ended, so it has no more rows to read", e.name)
		}
	}
	if len(p.Streams) == 1 {
		p.stream = r.streams[p.Streams[0]]
	}
	return p, nil
}

// StreamsOf checks a query as Add would, and says which streams it reads. With several, it runs in [Registry.Joint].
func (r *Registry) StreamsOf(sql string) ([]string, error) {
	p, err := r.place(sql)
	return p.Streams, err
}

var explainsName = regexp.MustCompile(`(?i)^\s*EXPLAIN(?:\s+ANALYZE)?\s+"?([\pL\pM\pN_.-]+)"?[\s;]*$`)

// Explain answers EXPLAIN before a SELECT, or before the name of a running query. It is nil for SQL without EXPLAIN.
func (r *Registry) Explain(sql string) (query.Explanation, error) {
	if match := explainsName.FindStringSubmatch(sql); match != nil {
		if e := r.find(match[1]); e != nil && e.results.running() {
			return e.stream.engine.ExplainRunning(e.name), nil
		}
		return nil, fmt.Errorf("no query called %.70q is running; give EXPLAIN the name of one, or a SELECT", match[1])
	}
	p, err := r.place(sql)
	if err != nil || !p.Explains() {
		return nil, err
	}
	return p.stream.engine.Explain(p.Query)
}

// Add starts a query, from the records of history if that is not nil. Beside the errors of
// this package, it may return those of [query.Parse] and [query.ErrNameTaken].
func (r *Registry) Add(definition Definition, history *ringbuf.Batch) (Status, error) {
	if definition.Name != "" && (!validName.MatchString(definition.Name) || utf8.RuneCountInString(definition.Name) > 64) {
		return Status{}, errors.New("a query's name is up to 64 letters, digits, '_', '-' and '.', and begins with neither of the last two")
	}
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	parsed, err := r.place(definition.SQL)
	if err != nil {
		return Status{}, err
	}
	name, others := cmp.Or(definition.Name, r.unusedName()), r.count()
	if definition.Temporary {
		name = temporaryMark + strings.ToLower(rand.Text()[:8])
	}
	switch {
	case r.closed:
		return Status{}, ErrClosed
	case r.find(name) != nil:
		return Status{}, fmt.Errorf("%s: %w", name, query.ErrNameTaken)
	case others >= r.options.MaxQueries:
		return Status{}, fmt.Errorf("%w: --max-queries is %d, ended ones included; delete one or raise the limit", ErrTooMany, others)
	}
	log := r.options.Log.With().Str("query", name).Logger()
	e := &entry{name: name, sql: definition.SQL, stream: parsed.stream, reads: parsed.Queries, results: &Results{limits: &r.limits, state: Running}}
	r.share(others + 1)
	if err := e.stream.engine.Add(name, parsed.Query, output{e.results, log}, history); err != nil {
		e.results.discard()
		r.share(others)
		return Status{}, err
	}
	r.mu.Lock()
	r.entries[name] = e
	r.mu.Unlock()
	if definition.Name == "" && !definition.Temporary {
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
func (r *Registry) Remove(name string) (found bool, err error) {
	e := r.find(name)
	if e == nil {
		return false, nil
	}
	for _, other := range r.all() {
		if slices.Contains(other.reads, strings.ToLower(name)) && other.results.running() {
			return true, fmt.Errorf("%w; delete %s first", ErrInUse, other.name)
		}
	}
	e.stream.engine.Interrupt(name) // so that its own work does not hold its removal up
	if e = r.unlist(name); e != nil {
		e.results.end(Stopped, "the query was deleted")
		e.results.discard()
	}
	return e != nil, nil
}

func (r *Registry) unlist(name string) *entry {
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	e := r.find(name)
	if e != nil {
		e.stream.engine.Remove(name)
		r.mu.Lock()
		delete(r.entries, name)
		r.mu.Unlock()
		r.share(r.count())
	}
	return e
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
