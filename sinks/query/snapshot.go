package query

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/steps"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

type savedEngine struct {
	Time      snapshot.TimeSettings
	Progress  steps.Progress
	Watermark int64
	Stamp     uint64
	Held      []savedHeld // in heap order
	Losses    []savedLoss
	LossOrder field.DateOrder
	Stats     Stats
	Queries   []savedRunner
}

type savedHeld struct {
	Micros int64
	Order  uint64
	Data   []byte
	Weight float64
}

type savedLoss struct {
	Micros, Records int64
	Thinned         bool
}

func (o *Options) timeSettings() snapshot.TimeSettings {
	return snapshot.TimeSettings{Field: o.TimeField, Unit: o.TimeUnit}
}

// Freeze copies the running queries and the stream's time, for a snapshot. It calls meanwhile, if that is not nil,
// while no output can get a row, so that outputs can be saved as of the same moment. meanwhile must not call the engine.
func (e *Engine) Freeze(meanwhile func()) (write func(io.Writer) error) {
	saved := e.save(meanwhile)
	return func(w io.Writer) error { return snapshot.Write(w, saved) }
}

func (s *savedEngine) Lists(l *snapshot.Lists) {
	snapshot.List(l, &s.Held)
	for _, q := range s.Queries {
		for i := range q.Scopes {
			scope := &q.Scopes[i]
			snapshot.List(l, &scope.Groups)
			snapshot.List(l, &scope.Records)
			snapshot.List(l, &scope.Previous)
			scope.Skyline.Lists(l)
		}
	}
}

func (e *Engine) save(meanwhile func()) *savedEngine {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &e.stream
	saved := &savedEngine{Time: e.options.timeSettings(), Progress: s.steps.Progress(s.times), Watermark: s.watermark, Stamp: e.in.stamp, Stats: e.stats}
	for _, h := range s.held {
		saved.Held = append(saved.Held, savedHeld{h.micros, h.order, h.data, h.weight})
	}
	for _, r := range e.runners {
		saved.Queries = append(saved.Queries, r.save())
	}
	if meanwhile != nil {
		meanwhile()
	}
	e.losses.mu.Lock()
	defer e.losses.mu.Unlock()
	saved.LossOrder = e.losses.times.Order()
	for _, l := range e.losses.pending {
		saved.Losses = append(saved.Losses, savedLoss{l.micros, l.records, l.thinned})
	}
	return saved
}

// Restore starts the queries of a snapshot where they were, before the first record. outputs has one for each, by name.
// A saved query replaces the one that was added under its name, which must have the same SQL; other added ones stay.
// A query that is now over a limit is stopped, as at any other time. After an error, nothing has changed.
func (e *Engine) Restore(data []byte, outputs map[string]Output) error {
	var saved savedEngine
	if err := snapshot.Read(data, &saved); err != nil {
		return err
	}
	if err := saved.Time.Same(e.options.timeSettings()); err != nil {
		return err
	}
	var restored []*runner
	for _, s := range saved.Queries {
		r, err := s.load(outputs[s.Name])
		if err != nil {
			return fmt.Errorf("query %s: %w", s.Name, err)
		}
		restored = append(restored, r)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range restored {
		if added := e.find(r.name); added != nil {
			if err := snapshot.Same("the SQL of query "+r.name, r.sql, added.sql); err != nil {
				return err
			}
		}
	}
	e.resumeStream(&saved)
	e.resumeRunners(restored)
	return nil
}

func (e *Engine) resumeStream(saved *savedEngine) {
	s := &e.stream
	s.steps.Resume(saved.Progress, s.times)
	s.watermark, s.held, s.heldBytes = saved.Watermark, nil, 0
	for _, h := range saved.Held {
		s.held, s.heldBytes = append(s.held, heldRecord{h.Micros, h.Order, h.Data, h.Weight}), s.heldBytes+heldRecordBytes+len(h.Data)
	}
	e.in.stamp, e.stats, e.due = saved.Stamp, saved.Stats, beforeAll
	e.losses.mu.Lock()
	defer e.losses.mu.Unlock()
	e.losses.times.Settle(saved.LossOrder)
	for _, l := range saved.Losses {
		e.losses.pending = append(e.losses.pending, loss{l.Micros, l.Records, l.Thinned})
	}
}

func (e *Engine) resumeRunners(restored []*runner) {
	for _, r := range restored {
		if added := e.find(r.name); added != nil {
			added.finished, added.out = true, nil
		}
	}
	for _, added := range e.runners {
		if added.usesTime() && !added.finished {
			added.advance(e.stream.watermark)
		}
	}
	for _, r := range restored {
		e.seat(r)
		r.shareKeys()
	}
	e.runners = slices.Concat(restored, e.runners)
	e.rebind()
	for _, r := range restored {
		e.checkLimits(r)
	}
	e.tidy()
}

// shareKeys enters restored groups in the runner's table.
func (r *runner) shareKeys() {
	for _, s := range r.scopes {
		for _, g := range s.groups {
			k := cmp.Or(r.table.byText[g.key.text], g.key)
			k.adopt(r.slot, g)
			r.table.byText[k.text] = k
		}
	}
}
