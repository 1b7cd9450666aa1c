package skyline

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// State is the skyline at the end of a step.
type State struct {
	End     float64  // in Unix seconds; 0 before the first step has closed
	Exact   bool     // no record of the window is known or suspected to be missing
	Records [][]byte // read-only
	Sites   []string // those that a merger covers; read-only
}

// Update is what one step changed.
type Update struct {
	End   float64
	Exact bool
	Lines []byte // one {"end":…,"op":"add"|"remove","record":…} a line; read-only
}

// board is a maintainer as readers see it: whole steps only. Its owner holds mu around every change.
type board struct {
	mu         sync.Mutex
	spec       Spec
	maintainer dominance.Set
	covered    []string // nil except in a merger
	closed     int64    // the last step that was published
	exact      bool
	watches    []*Watch
	lines      []byte

	// ahead holds the points of steps after the next, in order of step.
	ahead      []heldStep
	aheadBytes int
}

type heldStep struct {
	step   int64
	points []dominance.Point
}

func (b *board) init(spec Spec, points dominance.Set) {
	b.spec, b.maintainer, b.closed, b.exact = spec, points, steps.None, true
}

func heldBytes(p dominance.Point) int { return 128 + len(p.Record) + 8*len(p.Values) }

// hold keeps a point, which it takes over, until its step closes.
func (b *board) hold(step int64, p dominance.Point) {
	i, found := slices.BinarySearchFunc(b.ahead, step, func(h heldStep, step int64) int { return cmp.Compare(h.step, step) })
	if !found {
		b.ahead = slices.Insert(b.ahead, i, heldStep{step: step})
	}
	b.ahead[i].points, b.aheadBytes = append(b.ahead[i].points, p), b.aheadBytes+heldBytes(p)
}

// release hands out the held points of the steps up to step.
func (b *board) release(step int64, add func(dominance.Point)) {
	for len(b.ahead) > 0 && b.ahead[0].step <= step {
		for _, p := range b.ahead[0].points {
			b.aheadBytes -= heldBytes(p)
			add(p)
		}
		b.ahead[0] = heldStep{}
		b.ahead = b.ahead[1:]
	}
}

// nextStep is the first step up to last at which something can change, so that a gap of years costs nothing.
func (b *board) nextStep(last int64) int64 {
	if len(b.ahead) > 0 {
		last = min(last, b.ahead[0].step)
	}
	if b.spec.Window != 0 {
		last = min(last, b.maintainer.NextEvent())
	}
	return max(last, b.closed+1)
}

// publish closes a step. changed, if set, hears of each point that joins or leaves. The update's lines are valid until the next.
func (b *board) publish(step int64, end float64, exact, wantLines bool, changed func(p dominance.Point, joined bool)) Update {
	wantLines = wantLines || len(b.watches) > 0
	var prefix [40]byte
	start := strconv.AppendFloat(append(prefix[:0], `{"end":`...), end, 'f', -1, 64)
	b.lines = b.lines[:0]
	b.maintainer.Changes(func(p dominance.Point, isNew bool) {
		op := `,"op":"remove","record":`
		if isNew {
			op = `,"op":"add","record":`
		}
		if changed != nil {
			changed(p, isNew)
		}
		if wantLines {
			b.lines = append(append(append(append(b.lines, start...), op...), p.Record...), "}\n"...)
		}
	})
	update := Update{end, exact, b.lines}
	if len(b.watches) > 0 && (len(b.lines) > 0 || exact != b.exact) {
		shared := Update{end, exact, slices.Clone(b.lines)}
		b.watches = slices.DeleteFunc(b.watches, func(w *Watch) bool { return !w.offer(shared) })
	}
	if cap(b.lines) > 1<<20 {
		b.lines = nil
	}
	b.closed, b.exact = step, exact
	return update
}

// Current is the skyline at the last step that has closed.
func (b *board) Current() State {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.state()
}

func (b *board) state() State {
	state := State{Exact: b.exact, Sites: b.covered}
	if b.closed != steps.None {
		state.End = b.spec.endSeconds(b.closed)
	}
	for _, p := range b.maintainer.Skyline() {
		state.Records = append(state.Records, p.Record)
	}
	return state
}

// Watch returns the current skyline, and a watch for each change after it.
func (b *board) Watch() (State, *Watch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := &Watch{board: b, updates: make(chan Update, maxWatchLagUpdates), overrun: func() {}}
	b.watches = append(b.watches, w)
	return b.state(), w
}

func (b *board) endWatches() {
	for _, w := range b.watches {
		close(w.updates)
	}
	b.watches = nil
}
