package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/allowance"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// The limits of [Options] that have none.
const (
	DefaultMaxGroups     = 100_000
	DefaultMaxQueryBytes = 96 << 20
)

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

	MaxGroups     int // of one query at one time; partitions count likewise
	MaxQueryBytes int // of one query's state

	Live bool        // the input has no end, and may lose records on its way
	Warn func(error) // if set, hears of the first record that each cause leaves out
}

// Output takes a query's results. The engine waits for it.
type Output interface {
	// Rows gets count JSON objects, each ending in a newline. They are valid only during the call.
	Rows(lines []byte, count int)
	// End is called once: with nil if the query ran to its end, or else with why it was stopped.
	End(err error)
}

// Stats count the records that time windows left out.
type Stats struct {
	Undated uint64 `json:"undated"` // their time could not be read
	Skewed  uint64 `json:"skewed"`  // dated ahead of the clock
	Expired uint64 `json:"expired"` // came after their last window; once for each query
	Tardy   uint64 `json:"tardy"`   // came after some of their windows, and count in the others; likewise
}

// Engine runs queries over the records that it processes. Its methods may be called concurrently.
type Engine struct {
	options Options
	losses  losses

	mu             sync.Mutex
	runners        []*runner
	timed, untimed []*runner
	tables         map[string]*keyTable
	row            *expr.Row
	weights        *field.Set
	stream         stream
	in             input
	due            int64 // no timed runner has anything to do before this time
	memory         allowance.Allowance
	stats          Stats
	unseen         error     // about the fields of the last query that ended
	lastWarnings   []Warning // likewise
}

// NewEngine returns an engine with no queries.
func NewEngine(options Options) (*Engine, error) {
	options.MaxGroups, options.MaxQueryBytes = cmp.Or(options.MaxGroups, DefaultMaxGroups), cmp.Or(options.MaxQueryBytes, DefaultMaxQueryBytes)
	weight, _ := field.Parse("_weight")
	e := &Engine{options: options, weights: field.NewSet(weight), tables: map[string]*keyTable{}}
	if err := e.stream.init(options); err != nil {
		return nil, err
	}
	e.losses.init(options)
	e.rebind()
	return e, nil
}

// UseMemory bounds the state of all queries together. The query whose growth does not fit is stopped.
func (e *Engine) UseMemory(memory sinks.Memory) { e.memory.Memory = memory }

// Add starts a query, after running it over history, which may be nil. The weights of history's runs are taken to be unwritten.
func (e *Engine) Add(name string, query *Query, out Output, history *ringbuf.Batch) error {
	q := query.plan
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.find(name) != nil:
		return ErrNameTaken
	case e.options.Live && q.Window.Kind == syntax.NoWindow && !q.emitsAtOnce() && q.Until == nil:
		return errors.New("this query has a result only when the stream ends; give it a window, as in FROM events [RANGE 1m]")
	case !e.options.Live && q.usesTime() && e.options.TimeField == "":
		return errors.New("this query needs each record's time; name the field with --time")
	}
	r := newRunner(name, q, out)
	e.seat(r)
	e.runners = append(e.runners, r)
	e.enlist(r)
	if history != nil {
		e.replay(r, history)
	}
	if q.usesTime() && !r.finished {
		r.advance(e.stream.watermark)
	}
	e.due = beforeAll
	e.tidy()
	return nil
}

// seat gives a grouped query its place in a key table.
func (e *Engine) seat(r *runner) {
	if r.live = e.options.Live; r.grouped {
		var text string
		for _, key := range r.keys {
			text += fmt.Sprintf("%d%q", key.Kind, key)
		}
		if e.tables[text] == nil {
			e.tables[text] = &keyTable{byText: map[string]*key{}}
		}
		r.table = e.tables[text]
		r.slot = r.table.join(r)
	}
}

func (e *Engine) find(name string) *runner {
	if i := slices.IndexFunc(e.runners, func(r *runner) bool { return r.name == name }); i >= 0 {
		return e.runners[i]
	}
	return nil
}

// rebind starts a new row, so that no time goes into the fields of queries that have left.
func (e *Engine) rebind() {
	e.row, e.timed, e.untimed = expr.NewRow(), nil, nil
	e.row.TimeUnit = e.options.TimeUnit
	if e.options.TimeField != "" {
		e.stream.slot, _ = e.row.Slot(e.options.TimeField) // init has checked it
	}
	if e.stream.steps.ByKey {
		e.stream.keySlot, _ = e.row.Slot(e.options.TimeBy)
	}
	for _, r := range e.runners {
		e.enlist(r)
	}
	for text, table := range e.tables {
		if !slices.ContainsFunc(table.users, func(r *runner) bool { return r != nil }) {
			delete(e.tables, text)
		}
	}
}

func (e *Engine) enlist(r *runner) {
	_ = r.bind(e.row) // Parse has done it before
	r.boundAt = e.in.stamp
	if r.table != nil {
		r.table.evals = r.keyEvals
	}
	if r.usesTime() {
		e.timed = append(e.timed, r)
	} else {
		e.untimed = append(e.untimed, r)
	}
}

// Remove stops a query without a word to its output.
func (e *Engine) Remove(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.find(name); r != nil {
		r.finished, r.out = true, nil
		e.tidy()
	}
}

// tidy delivers what the runners have written, and dismisses those that have finished.
func (e *Engine) tidy() {
	running := len(e.runners)
	e.runners = slices.DeleteFunc(e.runners, func(r *runner) bool {
		if r.out != nil {
			r.deliver()
		}
		if !r.finished {
			return false
		}
		if r.leaveTable(); r.out != nil {
			r.out.End(r.failure)
		}
		if !e.options.Live {
			e.unseen, e.lastWarnings = e.checkFields(r), r.warnings()
		}
		return true
	})
	if len(e.runners) < running {
		e.rebind()
	}
	for _, r := range e.runners {
		r.allowedBytes = min(r.allowedBytes, r.bytes+strideBytes)
		e.warnOfFields(r)
	}
	e.memory.Fit(e.allowedBytes())
}

func (e *Engine) checkFields(r *runner) error {
	if r.usesTime() {
		return e.row.Unseen(append(r.slots, e.stream.slot))
	}
	return e.row.Unseen(r.slots)
}

// warnOfFields tells once, after enough records to know, of a field that a live query has never found.
func (e *Engine) warnOfFields(r *runner) {
	const enoughRecords = 1000
	if !e.options.Live || e.options.Warn == nil || r.fieldsChecked || e.in.stamp-r.boundAt < enoughRecords {
		return
	}
	r.fieldsChecked = true
	if err := e.row.Unseen(r.slots); err != nil {
		e.options.Warn(fmt.Errorf("query %s: %w", r.name, err))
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
	e.release(never)
	for _, r := range e.runners {
		if !r.finished {
			r.flush()
		}
		r.finished = true
	}
	e.tidy()
	return nil
}

// Usage is the size of a query's state, or zeros if it does not run.
func (e *Engine) Usage(name string) (groups, bytes int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.find(name); r != nil {
		return r.groups, r.bytes
	}
	return 0, 0
}

// Warnings say where a query's rows may not be what was meant. For input that has an end, they outlast the query.
func (e *Engine) Warnings(name string) []Warning {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.find(name); r != nil {
		return r.warnings()
	}
	return e.lastWarnings
}

// WidestWindow is the longest RANGE among the running queries.
func (e *Engine) WidestWindow() (widest time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.runners {
		widest = max(widest, r.Window.Range)
	}
	return widest
}

// Stats reads the counts.
func (e *Engine) Stats() Stats {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stats
}
