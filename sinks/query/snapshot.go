package query

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/steps"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

type savedEngine struct {
	// These two and Progress have the first stream, unless Streams has them all.
	Time      snapshot.TimeSettings
	LossOrder field.DateOrder
	Streams   []savedStream

	Progress  steps.Progress
	Watermark int64
	Stamp     uint64
	Held      []savedHeld
	Losses    []savedLoss
	Stats     Stats
	Queries   []savedQuery
}

// savedStream is one of several streams that share a watermark.
type savedStream struct {
	Name  string
	Time  snapshot.TimeSettings
	Order field.DateOrder
	Read  bool // by some query
}

type savedHeld struct {
	Micros int64
	Order  uint64
	Data   []byte
	Weight float64
	Stream int // in Streams
}

type savedLoss struct {
	Micros, Records int64
	Thinned         bool
	Stream          int
}

func (s Stream) timeSettings() snapshot.TimeSettings {
	return snapshot.TimeSettings{Field: s.TimeField, Unit: s.TimeUnit}
}

// Freeze copies the running queries and the streams' time, for a snapshot. It calls meanwhile, if that is not nil,
// while no output can get a row, so that outputs can be saved as of the same moment. meanwhile must not call the engine.
func (e *Engine) Freeze(meanwhile func()) (write func(io.Writer) error) {
	saved := e.save(meanwhile)
	return func(w io.Writer) error { return snapshot.Write(w, saved) }
}

func (s *savedEngine) Lists(l *snapshot.Lists) {
	snapshot.List(l, &s.Held)
	for _, q := range s.Queries {
		scopeLists(l, q.Scopes)
		for _, stage := range q.Stages {
			if stage.Selector != nil {
				scopeLists(l, stage.Selector.Scopes)
			}
			for side := 0; stage.Join != nil && side < len(stage.Join.Sides); side++ {
				snapshot.List(l, &stage.Join.Sides[side].Rows)
			}
		}
	}
}

func (e *Engine) save(meanwhile func()) *savedEngine {
	e.mu.Lock()
	defer e.mu.Unlock()
	t, first := &e.clock, e.sources[0]
	saved := &savedEngine{Time: first.timeSettings(), Progress: t.steps.Progress(first.times), Watermark: t.watermark, Stamp: t.count, Stats: e.stats}
	for i := 0; i < len(e.sources) && len(e.sources) > 1; i++ {
		s := e.sources[i]
		saved.Streams = append(saved.Streams, savedStream{s.Name, s.timeSettings(), s.times.Order(), len(s.ports) > 0})
	}
	saved.Held = each(t.held.all(), func(h heldRecord) savedHeld { return savedHeld{h.micros, h.order, h.data, h.weight, h.source.index} })
	for _, j := range e.jobs {
		if e.options.Unsaved == nil || !e.options.Unsaved(j.name) {
			saved.Queries = append(saved.Queries, j.save())
		}
	}
	if meanwhile != nil {
		meanwhile()
	}
	e.losses.mu.Lock()
	defer e.losses.mu.Unlock()
	saved.LossOrder = e.losses.dates[0].times.Order()
	saved.Losses = each(e.losses.pending, func(l loss) savedLoss { return savedLoss{l.micros, l.records, l.thinned, l.source} })
	return saved
}

// Restore starts the queries of a snapshot where they were, before the first record. outputs has one for each, by name.
// A query that was added takes over the state saved under its name, which must be of the same SQL; other added ones stay.
// A query that is now over a limit is stopped, as at any other time. After an error, nothing has changed.
func (e *Engine) Restore(data []byte, outputs map[string]Output) error {
	var saved savedEngine
	if err := snapshot.Read(data, &saved); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	sources, err := e.sourcesOf(&saved)
	if err != nil {
		return err
	}
	jobs := slices.Clone(e.jobs)
	var commits []func()
	for i := range saved.Queries {
		q := &saved.Queries[i]
		j, err := e.jobFor(q, outputs[q.Name], jobs)
		if errors.Is(err, expr.ErrPatternSize) {
			commits = append(commits, func() { outputs[q.Name].End(err) })
			continue
		}
		var commit func()
		if err == nil {
			commit, err = j.restore(q, saved.Stamp)
		}
		if err != nil {
			return fmt.Errorf("query %s: %w", q.Name, err)
		}
		if commits = append(commits, commit); !slices.Contains(jobs, j) {
			jobs = append(jobs, j)
		}
	}
	e.jobs = jobs
	e.rewire()
	e.resumeTime(&saved, sources)
	for _, commit := range commits {
		commit()
	}
	e.balance.begin(sinks.Call{})
	e.drain()
	e.tidy()
	return nil
}

func (e *Engine) jobFor(q *savedQuery, out Output, others []*job) (*job, error) {
	if added := e.find(q.Name); added != nil {
		return added, snapshot.Same("its SQL", q.SQL, added.sql)
	} else if out == nil {
		return nil, errors.New("it is in the snapshot, but has no output")
	}
	return e.newJob(q.Name, &Query{sql: q.SQL, views: q.Views}, out, others)
}

// sourcesOf has the source of each saved stream, or nil where that is gone.
func (e *Engine) sourcesOf(saved *savedEngine) (sources []*source, err error) {
	if saved.Streams == nil {
		return e.sources[:1], saved.Time.Same(e.sources[0].timeSettings())
	}
	for _, stream := range saved.Streams {
		i := slices.IndexFunc(e.sources, func(s *source) bool { return s.Name == stream.Name })
		if sources = append(sources, nil); i >= 0 && stream.Read {
			sources[len(sources)-1] = e.sources[i]
			err = errors.Join(err, stream.Time.Same(e.sources[i].timeSettings()))
		}
	}
	return sources, err
}

func (e *Engine) resumeTime(saved *savedEngine, sources []*source) {
	t := &e.clock
	t.steps.Resume(saved.Progress, e.sources[0].times)
	t.watermark, t.count, t.held, e.stats = saved.Watermark, saved.Stamp, heldRecords{}, saved.Stats
	slices.SortFunc(saved.Held, func(a, b savedHeld) int {
		return cmp.Or(cmp.Compare(a.Micros, b.Micros), cmp.Compare(a.Order, b.Order))
	})
	for _, h := range saved.Held {
		if s := sources[h.Stream]; s != nil {
			t.held.add(heldRecord{h.Micros, h.Order, h.Data, h.Weight, s})
		}
	}
	e.losses.mu.Lock()
	defer e.losses.mu.Unlock()
	e.losses.dates[0].times.Settle(saved.LossOrder)
	for i, stream := range saved.Streams {
		if s := sources[i]; s != nil {
			s.times.Settle(stream.Order)
			e.losses.dates[s.index].times.Settle(stream.Order)
		}
	}
	for _, l := range saved.Losses {
		if s := sources[l.Stream]; s != nil {
			e.losses.pending = append(e.losses.pending, loss{s.index, l.Micros, l.Records, l.Thinned})
		}
	}
}
