package query

import (
	"math/rand/v2"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// selector is the operator of a SELECT: it cuts its rows into windows, and gives each window's result.
type selector struct {
	*plan
	layout
	*rendering
	node *node
	selection

	// The row at hand.
	in  *picked
	row int
	// known has the groups of the keys of that row's chunk, as far as they have been looked up.
	known      []*group
	knownChunk uint64
	// Times from openFrom up to openTo are known to lie in openPane of a window to come, which saves most rows two divisions.
	openFrom, openTo, openPane int64
	dueAt                      int64
	slab                       slab
	atOnce, tallies            bool
}

// selection is the state of a selector.
type selection struct {
	scopes     []*scope // with sessions, a heap
	partitions map[string]*scope
	groups     map[string]*group
	random     *rand.Rand
	generator  *rand.PCG // behind random

	ordinal       uint64 // of the last row that was kept
	passed        int    // rows through a plain filter
	nextEarly     int64
	latest        int64 // the watermark of the last row, in or out
	lostAny       bool
	lostUnweighed bool // in a query that keeps no tallies
}

func (q *plan) start(n *node) operator {
	r := &selector{plan: q, layout: layoutOf(q), node: n, selection: q.newSelection(), atOnce: q.emitsAtOnce()}
	r.rendering, _ = newRendering(q, n.job.timeUnit, n.job.maxWork(), &n.job.mismatches) // the planner has checked it
	r.bytes, r.onePane = &n.bytes, r.length == 0 || r.length == r.slide
	r.tallies = n.job.live && r.partitions == nil && n.ports[0].from == nil
	r.setDue()
	return r
}

func (q *plan) newSelection() selection {
	s := selection{groups: map[string]*group{}, nextEarly: never, latest: beforeAll}
	if q.SamplePercent > 0 {
		s.generator = rand.NewPCG(1, 2)
		s.random = rand.New(s.generator)
	}
	if len(q.Window.Partition) > 0 || q.Window.Kind == syntax.Session {
		s.partitions = map[string]*scope{}
	} else {
		s.scopes = []*scope{{nextEnd: never}}
	}
	return s
}

func (r *selector) take(_ int, in *picked, from, to int) {
	if r.in = in; r.grouped && r.knownChunk != in.serial {
		r.known, r.knownChunk = sized(r.known, in.keys.count()), in.serial
		clear(r.known)
	}
	n, timed := r.node, r.usesTime()
	for i := from; i < to && n.running(); i++ {
		at := &in.stamps[i]
		if r.row = i; timed && at.watermark >= r.dueAt {
			if r.advance(at.watermark); n.finished {
				return
			}
		}
		if r.latest = max(r.latest, at.watermark); timed && at.micros < at.watermark {
			n.countLate(at)
		}
		if at.micros >= r.openFrom && at.micros < r.openTo {
			r.enter(r.scopes[0], r.openPane)
		} else {
			r.place(at)
		}
		n.checkLimits()
	}
}

func (r *selector) place(at *stamp) {
	switch {
	case at.micros < r.from || at.micros >= r.to:
	case r.atOnce:
		if r.passes() {
			r.emitRecord()
		}
	case r.Window.Kind == syntax.Rows:
		r.takeRow()
	case r.gap > 0:
		r.takeInSession(at)
	case r.open(at.micros, at.watermark):
		r.enter(r.scopes[0], r.openPane)
	}
}

func (r *selector) passes() bool {
	return (r.random == nil || r.random.Float64()*(100/r.SamplePercent) < 1) && r.in.verdicts[r.row] == passed
}

// stamp is the row's, with the weight that makes it stand for those that thinning and SAMPLE have passed over.
func (r *selector) stamp() stamp {
	at := r.in.stamps[r.row]
	if at.weight *= r.in.weight; r.random != nil {
		at.weight *= 100 / r.SamplePercent
	}
	return at
}

func (r *selector) hasPassed(micros, watermark int64) (some, all bool) {
	switch {
	case !r.hasTimeWindow() || micros < r.from || micros >= r.to:
		return false, false
	case r.gap > 0:
		return false, micros+r.gap <= watermark
	}
	pane, first := r.paneAt(micros), r.endAfter(micros)
	some = first <= watermark && pane >= r.firstPane(first)
	return some, some && pane < r.firstPane(r.endAfter(watermark))
}

func (r *selector) enter(s *scope, pane int64) {
	if r.tallies && r.in.verdicts[r.row] == thinned {
		r.lostAny = true
		r.tallyOf(s, pane).lost++
	} else if r.tallies {
		r.tallyOf(s, pane).kept++
	}
	if r.passes() {
		r.keep(s, pane)
	}
}

// open makes sure that the next window that holds a time is emitted, and reports whether one is still to come.
func (r *selector) open(micros, watermark int64) bool {
	pane, end := r.paneAt(micros), r.endAfter(max(micros, watermark))
	if pane < r.firstPane(end) {
		return false
	}
	r.scopes[0].nextEnd = min(r.scopes[0].nextEnd, end)
	if r.openPane, r.openFrom, r.openTo = pane, r.from, min(r.to, end); r.length != 0 {
		r.openFrom, r.openTo = pane, min(r.to, pane+r.pane)
	}
	r.planEarly(max(micros, watermark))
	r.setDue()
	return true
}

// takeRow counts the row whether or not it passes the filters: the window comes first.
func (r *selector) takeRow() {
	s := r.partitionOf()
	s.nextEnd = r.endAfter(s.position)
	if pane := r.paneAt(s.position); pane >= r.firstPane(s.nextEnd) {
		r.enter(s, pane)
	}
	if s.position++; s.position == s.nextEnd {
		r.emitWindow(s, s.nextEnd, false)
		r.expire(s, s.nextEnd+r.slide)
		s.nextEnd = never
	}
}

func (r *selector) partitionOf() *scope {
	if r.partitions == nil {
		return r.scopes[0]
	}
	key := r.in.partitions.textOf(r.in.partitions.idOf(r.row))
	s := r.partitions[key]
	if s == nil {
		s = r.addPartition(key)
		r.scopes = append(r.scopes, s)
	}
	return s
}

func (r *selector) addPartition(key string) *scope {
	s := &scope{key: strings.Clone(key)}
	r.partitions[s.key], r.node.bytes = s, r.node.bytes+scopeBytes+len(key)
	r.countGroups()
	return s
}

func (r *selector) countGroups() { r.node.groups = max(len(r.groups), len(r.partitions)) }

func (r *selector) lose(lost loss, watermark int64) {
	r.lostAny = true
	switch s := r.scopes; {
	case r.atOnce || r.partitions != nil:
		r.lostUnweighed = r.lostUnweighed || !lost.thinned
	case r.Window.Kind == syntax.Rows:
		r.tallyOf(s[0], r.paneAt(s[0].position)).add(lost)
	case lost.micros >= r.from && lost.micros < r.to && r.open(lost.micros, watermark):
		r.tallyOf(s[0], r.openPane).add(lost)
	}
}

func (r *selector) loadPoint(dimension func(d int) expr.Value) bool {
	r.point = r.point[:0]
	for d := range r.Skyline {
		value, ok := dimension(d).Float()
		if !ok {
			return false
		}
		if r.Skyline[d].Max {
			value = -value
		}
		r.point = append(r.point, value)
	}
	return true
}
