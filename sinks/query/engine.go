package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// The limits of [Options] that have none.
const (
	DefaultMaxGroups     = 100_000
	DefaultMaxQueryBytes = 96 << 20
)

// DefaultStream is the stream of an engine that is given none.
const DefaultStream = "events"

// ErrNameTaken says that a running query has the name.
var ErrNameTaken = errors.New("a query has that name already")

// Options set up an [Engine].
type Options struct {
	TimeField string        // holds the event time; arrival time if empty
	TimeUnit  string        // of Unix times in it; seconds if empty
	Lateness  time.Duration // how long a window stays open after a later record has come
	TimeBy    string        // each value of this field is a source of order, in place of each connection
	Idle      time.Duration // how long a silent source holds windows open; 10 s if 0
	MaxSkew   time.Duration // records further ahead of their arrival are left out of time windows; 0 for no limit
	// Streams, if set, take the place of the one stream that has the time settings above. They share one watermark.
	Streams []Stream

	MaxGroups      int // of one query at one time; partitions count likewise
	MaxQueryBytes  int // of one query's state
	MaxRecordBytes int // what one record may cost a live query grows with this, from 1 MiB on

	Live bool        // the input has no end, and may lose records on its way
	Warn func(error) // if set, hears of the first record that each cause leaves out

	// Unsaved, if set, picks queries by name that snapshots leave out. No other query may read theirs.
	Unsaved func(name string) bool
}

// Stream is an input of an engine. Its fields are as in [Options].
type Stream struct {
	Name                        string
	Number                      int // that its records' sequence numbers carry, if the engine has several
	TimeField, TimeUnit, TimeBy string
}

// Output takes a query's results. The engine waits for it, and calls it from one goroutine at a time.
type Output interface {
	// Rows gets count JSON objects, each ending in a newline. They are valid only during the call.
	Rows(lines []byte, count int)
	// End is called once: with nil if the query ran to its end, or else with why it was stopped.
	End(err error)
}

// WindowOutput is an [Output] that tells windows apart.
type WindowOutput interface {
	// Windows comes before Rows, with the index of each of those rows that begins a window.
	Windows(starts []int)
}

// Engine runs queries over the records that it processes. Its methods may be called concurrently.
type Engine struct {
	options   Options
	losses    losses
	budget    budget
	published published

	mu      sync.Mutex
	sources []*source
	tables  map[string][]byte
	jobs    []*job // each after those that it reads
	graphs  []*graph
	clock   clock
	waves   waves
	balance balance
	stats   Stats
	unseen  error // about the fields of the last query that ended
}

// NewEngine returns an engine with no queries.
func NewEngine(options Options) (*Engine, error) {
	if options.Streams == nil {
		options.Streams = []Stream{{Name: DefaultStream, TimeField: options.TimeField, TimeUnit: options.TimeUnit, TimeBy: options.TimeBy}}
	}
	e := &Engine{options: options, tables: map[string][]byte{}}
	e.budget.maxGroups, e.budget.maxQueryBytes = cmp.Or(options.MaxGroups, DefaultMaxGroups), cmp.Or(options.MaxQueryBytes, DefaultMaxQueryBytes)
	for i, stream := range options.Streams {
		s, err := newSource(i, stream, &e.options)
		if err != nil {
			return nil, err
		}
		e.sources = append(e.sources, s)
	}
	e.clock.init(&e.options, e.sources)
	e.losses.init(e.sources)
	e.rewire()
	e.tidy()
	return e, nil
}

// UseMemory bounds the state of all queries together. The query whose growth does not fit is stopped.
func (e *Engine) UseMemory(memory sinks.Memory) { e.budget.memory.Memory = memory }

func (e *Engine) catalog(views map[string]string) *catalog {
	return &catalog{live: e.options.Live, streams: e.options.Streams, tables: slices.Sorted(maps.Keys(e.tables)), views: views}
}

// Needs is what a query reads.
type Needs struct {
	Streams, Tables, Queries []string
	// Order says that the order of the records decides the rows.
	Order bool
}

// Check fails as Add would for the query itself, and else says what it reads.
func (e *Engine) Check(q *Query) (needs Needs, err error) {
	e.published.mu.Lock()
	names := &catalog{live: e.options.Live, streams: e.options.Streams, tables: e.published.tables, views: q.views}
	e.published.mu.Unlock()
	plan, err := planQuery(q.sql, names)
	if err != nil {
		return needs, err
	}
	for _, s := range plan.stages {
		if table := s.inputs[len(s.inputs)-1].table; table != "" && !slices.Contains(needs.Tables, table) {
			needs.Tables = append(needs.Tables, table)
		}
	}
	needs.Streams, needs.Queries, needs.Order = plan.streams(), slices.Sorted(maps.Keys(plan.views)), plan.dependsOnOrder()
	return needs, nil
}

// Add starts a query, after running it over history, which may be nil. The weights of history's runs are taken to be unwritten.
func (e *Engine) Add(name string, q *Query, out Output, history *ringbuf.Batch) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.find(name) != nil {
		return ErrNameTaken
	} else if q.Explains() {
		return errors.New("EXPLAIN describes a query, and does not run it; leave it out")
	}
	j, err := e.newJob(name, q, out, e.jobs)
	if err != nil {
		return err
	}
	e.jobs = append(e.jobs, j)
	e.rewire()
	if history != nil && len(j.upstream) == 0 {
		e.replay(j, history)
	}
	j.graph.run(nil, e.clock.watermark)
	e.tidy()
	return nil
}

func (e *Engine) find(name string) *job {
	if i := slices.IndexFunc(e.jobs, func(j *job) bool { return j.name == name }); i >= 0 {
		return e.jobs[i]
	}
	return nil
}

// rewire puts the queries that read one another into one graph, and tells each feed its ports.
func (e *Engine) rewire() {
	leaders := map[*job]*job{}
	leaderOf := func(j *job) *job {
		for leaders[j] != nil {
			j = leaders[j]
		}
		return j
	}
	for _, j := range e.jobs {
		for _, other := range j.upstream {
			if leaderOf(other) != j {
				leaders[leaderOf(other)] = j
			}
		}
	}
	graphs, ports := map[*job]*graph{}, map[*feed][]*port{}
	e.graphs = nil
	for _, j := range e.jobs {
		if graphs[leaderOf(j)] == nil {
			graphs[leaderOf(j)] = new(graph)
			e.graphs = append(e.graphs, graphs[leaderOf(j)])
		}
		graphs[leaderOf(j)].add(j)
	}
	for _, g := range e.graphs {
		g.connect()
		for _, p := range g.entrances {
			ports[p.feed] = append(ports[p.feed], p)
		}
	}
	dated := e.options.Live || slices.ContainsFunc(e.jobs, func(j *job) bool { return j.dependsOnOrder() }) // a later query may need the time
	for _, s := range e.sources {
		s.setPorts(ports[&s.feed], dated)
	}
	e.waves.rows = firstWaveRows
}

// Remove stops a query without a word to its output. The query gives up its work at once, but Remove waits for the batch in progress.
func (e *Engine) Remove(name string) {
	e.Interrupt(name)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tidy()
}

// Interrupt is the part of Remove that never waits.
func (e *Engine) Interrupt(name string) {
	e.published.mu.Lock()
	defer e.published.mu.Unlock()
	if entry := e.published.queries[name]; entry != nil {
		entry.job.removed.Store(true)
		entry.job.stopping.Store(true)
	}
}

// tidy dismisses the queries that are over, and publishes the status of the others.
func (e *Engine) tidy() {
	var ended []*job
	for _, j := range e.jobs {
		for _, other := range j.upstream {
			if slices.Contains(ended, other) {
				j.followEnd(other)
			}
		}
		if e.stats.take(&j.late); j.over() {
			ended = append(ended, j)
		}
	}
	if len(ended) > 0 {
		e.jobs = slices.DeleteFunc(e.jobs, func(j *job) bool { return slices.Contains(ended, j) })
		for i := 0; i < len(ended) && !e.options.Live; i++ {
			if e.unseen = nil; ended[i].closing { // one that has stopped early may not have read far enough
				e.unseen = ended[i].checkFields()
			}
		}
		e.rewire()
	}
	bytes := e.clock.bytes()
	for _, j := range e.jobs {
		for _, n := range j.nodes {
			n.allowedBytes = min(n.allowedBytes, n.bytes+strideBytes)
			bytes += n.allowedBytes
		}
		e.warnOfFields(j)
	}
	e.budget.settle(bytes)
	e.publish(ended)
	for _, j := range ended {
		if !j.removed.Load() {
			j.out.End(j.failure)
		}
	}
}

// followEnd ends a query with one that it reads.
func (j *job) followEnd(other *job) {
	if other.failure != nil {
		j.fail(fmt.Errorf("the query %s, which it reads, was stopped: %w", other.name, other.failure))
	}
	for _, n := range j.nodes {
		for _, p := range n.ports {
			p.end()
		}
	}
}

// warnOfFields looks, ever less often, for a field that a live query has never found. It tells once, after enough records to know.
func (e *Engine) warnOfFields(j *job) {
	const enoughRecords = 1000
	read := j.nodes[0].rowsIn
	if !e.options.Live || read <= j.checkedAt+j.checkedAt/2 && (j.warned || read < enoughRecords) {
		return
	}
	j.checkedAt, j.unseen = read, j.checkFields()
	if read >= enoughRecords && !j.warned {
		j.warned = true
		if j.unseen != nil && e.options.Warn != nil {
			e.options.Warn(fmt.Errorf("query %s: %w", j.name, j.unseen))
		}
	}
}

// CheckFields fails if the last query that ended used a field that was in no record, and lists the fields that were. It is for input that has an end.
func (e *Engine) CheckFields() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.unseen
}

// Close ends the input: it emits every window that holds a record, and ends all queries.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLosses()
	e.balance.begin(sinks.Call{})
	e.balance.share(e.jobs, 0)
	e.release(never)
	e.drain()
	inParallel(len(e.graphs), true, func(i int) { e.graphs[i].close() })
	e.tidy()
	return nil
}
