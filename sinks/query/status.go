package query

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// Stats count the records that time windows left out.
type Stats struct {
	Undated uint64 `json:"undated"` // their time could not be read
	Skewed  uint64 `json:"skewed"`  // dated ahead of the clock
	Expired uint64 `json:"expired"` // came after their last window; once for each query
	Tardy   uint64 `json:"tardy"`   // came after some of their windows, and count in the others; likewise
}

func (s *Stats) add(missedSome, missedAll bool) {
	if missedAll {
		s.Expired++
	} else if missedSome {
		s.Tardy++
	}
}

// take moves other's late records over.
func (s *Stats) take(other *Stats) {
	s.Expired, s.Tardy, *other = s.Expired+other.Expired, s.Tardy+other.Tardy, Stats{}
}

// Status is a reading of one query.
type Status struct {
	Groups     int       `json:"groups"`
	StateBytes int       `json:"state_bytes"`
	Warnings   []Warning `json:"warnings,omitempty"`
	Cost
}

// Cost is what a live query has read, taken and lost since the gateway started.
type Cost struct {
	Records    uint64  `json:"records"`          // that it has read
	Unseen     string  `json:"unseen,omitempty"` // while it has no row: a field that none of those has had
	CPUSeconds float64 `json:"cpu_seconds"`
	KeptShare  float64 `json:"kept_share"` // of its records, now; under 1 while it is over its share of the CPU
	Thinned    uint64  `json:"thinned"`    // records that it has passed over for that
	Shed       uint64  `json:"shed"`       // records that its lane has shed
}

// Warning counts the values of a field that had the wrong type, and so became NULL or left their records out.
type Warning struct {
	Field    string `json:"field"`
	Expected string `json:"expected"` // such as "a number"
	Count    uint64 `json:"count"`
	Example  string `json:"example"` // JSON, cut short if it is long
}

func (w Warning) String() string {
	return fmt.Sprintf("the field %q was not %s in %d of the records, as with %s", w.Field, w.Expected, w.Count, w.Example)
}

// published is the engine as of its last batch, for readers that must not wait for the next.
type published struct {
	mu        sync.Mutex
	queries   map[string]*publishedQuery
	tables    []string
	stats     Stats
	watermark int64
	heldBy    string
	widest    time.Duration
}

type publishedQuery struct {
	job *job
	Status
}

// publish keeps the last status of a query over input that has an end.
func (e *Engine) publish(ended []*job) {
	p, heldBy := &e.published, e.clock.steps.HeldBy()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queries == nil {
		p.queries = map[string]*publishedQuery{}
	}
	if len(p.tables) != len(e.tables) {
		p.tables = slices.Sorted(maps.Keys(e.tables))
	}
	p.stats, p.watermark, p.heldBy, p.widest = e.stats, e.clock.watermark, heldBy, 0
	for _, j := range ended {
		if p.queries[j.name] = (&publishedQuery{j, j.status()}); e.options.Live {
			delete(p.queries, j.name)
		}
	}
	for _, j := range e.jobs {
		if entry := p.queries[j.name]; entry == nil || entry.job != j {
			p.queries[j.name] = &publishedQuery{job: j}
		}
		p.queries[j.name].Status = j.status()
		for _, n := range j.nodes {
			if q, selects := n.design.(*plan); selects {
				p.widest = max(p.widest, q.Window.Range)
			}
		}
	}
}

func (j *job) status() Status {
	s := Status{Cost: Cost{CPUSeconds: j.cost().Seconds(), KeptShare: j.share, Thinned: j.thinned, Shed: j.lost}}
	s.Groups, s.StateBytes = j.usage()
	s.Records = j.nodes[0].rowsIn
	if j.unseen != nil && j.top.rowsOut == 0 {
		s.Unseen = j.unseen.Error()
	}
	s.Warnings = each(j.mismatches.Found(), func(m expr.Mismatch) Warning { return Warning(m) })
	return s
}

// Status is zero for a live query that does not run.
func (e *Engine) Status(name string) Status {
	e.published.mu.Lock()
	defer e.published.mu.Unlock()
	if entry := e.published.queries[name]; entry != nil {
		return entry.Status
	}
	return Status{}
}

// WidestWindow is the longest RANGE among the running queries.
func (e *Engine) WidestWindow() time.Duration {
	e.published.mu.Lock()
	defer e.published.mu.Unlock()
	return e.published.widest
}

// Stats reads the counts.
func (e *Engine) Stats() Stats {
	e.published.mu.Lock()
	defer e.published.mu.Unlock()
	return e.published.stats
}

// Watermark is for [sinks.Watermarked].
func (e *Engine) Watermark() (at time.Time, heldBy string) {
	e.published.mu.Lock()
	defer e.published.mu.Unlock()
	if e.published.watermark != beforeAll {
		at = time.UnixMicro(e.published.watermark)
	}
	return at, e.published.heldBy
}
