package query

import (
	"math/rand/v2"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// input is the record that the engine's row holds.
type input struct {
	record    []byte
	stamp     uint64 // differs for each record
	micros    int64
	watermark int64 // windows that end by then have been emitted
	weight    float64
}

// runner is a query at work.
type runner struct {
	*plan
	layout
	program
	name string
	out  Output
	live bool

	table      *keyTable
	slot       int
	scopes     []*scope
	partitions map[string]*scope
	random     *rand.Rand
	generator  *rand.PCG // behind random
	// sampleWeight makes the records that SAMPLE takes stand for the rest.
	sampleWeight float64
	// Times from openFrom up to openTo are known to lie in openPane of a window to come, which saves most records two divisions.
	openFrom, openTo, openPane int64

	groups, bytes     int
	allowedBytes      int // checked up to here
	passed            int // records through a plain filter
	mismatches        expr.Mismatches
	lostUnweighed     bool // in a query that keeps no tallies
	finished, lostAny bool
	fieldsChecked     bool
	boundAt           uint64 // the stamp when its fields were last put into the row
	failure           error

	rendering
}

func newRunner(name string, q *plan, out Output) *runner {
	r := &runner{plan: q, layout: layoutOf(q), name: name, out: out, sampleWeight: 1, rendering: newRendering(q)}
	if q.SamplePercent > 0 {
		r.generator = rand.NewPCG(1, 2)
		r.random, r.sampleWeight = rand.New(r.generator), 100/q.SamplePercent
	}
	if len(q.Window.Partition) > 0 {
		r.partitions = map[string]*scope{}
	} else {
		r.scopes = []*scope{{nextEnd: never}}
	}
	return r
}

func (r *runner) passes() bool {
	return (r.random == nil || r.random.Float64()*r.sampleWeight < 1) && (r.where == nil || r.where())
}

// take is given each record.
func (r *runner) take(in *input) {
	if in.micros >= r.openFrom && in.micros < r.openTo {
		r.enter(r.scopes[0], r.openPane, in)
		return
	}
	switch {
	case in.micros < r.from || in.micros >= r.to:
	case r.Window.Kind == syntax.Rows:
		r.takeRow(in)
	case r.emitsAtOnce():
		if r.passes() {
			r.emitRecord()
		}
	case r.open(in.micros, in.watermark):
		r.enter(r.scopes[0], r.openPane, in)
	}
}

// hasPassed reports whether some of the windows that hold a time have been emitted, and whether all have.
func (r *runner) hasPassed(micros, watermark int64) (some, all bool) {
	if r.finished || !r.hasTimeWindow() || micros < r.from || micros >= r.to {
		return false, false
	}
	pane, first := r.paneAt(micros), r.endAfter(micros)
	some = first <= watermark && pane >= r.firstPane(first)
	return some, some && pane < r.firstPane(r.endAfter(watermark))
}

func (r *runner) enter(s *scope, pane int64, in *input) {
	if r.live && r.partitions == nil {
		r.tallyOf(s, pane).kept++
	}
	if r.passes() {
		r.keep(s, pane, in)
	}
}

// open makes sure that the next window that holds a time is emitted, and reports whether one is still to come.
func (r *runner) open(micros, watermark int64) bool {
	pane, end := r.paneAt(micros), r.endAfter(max(micros, watermark))
	if pane < r.firstPane(end) {
		return false
	}
	r.scopes[0].nextEnd = min(r.scopes[0].nextEnd, end)
	if r.openPane, r.openFrom, r.openTo = pane, r.from, min(r.to, end); r.length != 0 {
		r.openFrom, r.openTo = pane, min(r.to, pane+r.pane)
	}
	return true
}

// takeRow counts the record whether or not it passes the filters: the window comes first.
func (r *runner) takeRow(in *input) {
	s := r.partitionOf()
	s.nextEnd = r.endAfter(s.position)
	if pane := r.paneAt(s.position); pane >= r.firstPane(s.nextEnd) {
		r.enter(s, pane, in)
	}
	if s.position++; s.position == s.nextEnd {
		r.emitWindow(s, s.nextEnd)
		r.expire(s, s.nextEnd+r.slide)
		s.nextEnd = never
	}
}

func (r *runner) partitionOf() *scope {
	if r.partitions == nil {
		return r.scopes[0]
	}
	r.scratch = appendKey(r.scratch[:0], r.partition)
	s := r.partitions[string(r.scratch)]
	if s == nil {
		s = new(scope)
		r.partitions[string(r.scratch)], r.scopes, r.bytes = s, append(r.scopes, s), r.bytes+scopeBytes+len(r.scratch)
	}
	return s
}

// lose notes records that were shed before the query saw them.
func (r *runner) lose(lost loss, watermark int64) {
	r.lostAny = true
	switch s := r.scopes; {
	case r.emitsAtOnce() || r.partitions != nil:
		r.lostUnweighed = r.lostUnweighed || !lost.thinned
	case r.Window.Kind == syntax.Rows:
		r.tallyOf(s[0], r.paneAt(s[0].position)).add(lost)
	case lost.micros >= r.from && lost.micros < r.to && r.open(lost.micros, watermark):
		r.tallyOf(s[0], r.openPane).add(lost)
	}
}

// due is the next time after watermark at which the runner may have something to emit, or ends.
func (r *runner) due(watermark int64) int64 {
	due := int64(never)
	if r.hasTimeWindow() && watermark != beforeAll {
		due = r.endAfter(watermark)
	} else if r.hasTimeWindow() {
		due = beforeAll
	}
	if r.to > watermark {
		due = min(due, r.to)
	}
	return due
}

// advance emits the windows that end by watermark.
func (r *runner) advance(watermark int64) {
	for r.hasTimeWindow() && r.scopes[0].nextEnd <= min(watermark, r.to) && r.scopes[0].nextEnd != never {
		s, last := r.scopes[0], floorTo(min(watermark, r.to-1), r.slide)
		if r.length == 0 && s.nextEnd == r.to {
			break // flush emits a landmark's last window
		}
		// A landmark's rows repeat through a gap, and one of years must not hold everything up.
		if r.slideOn(s); r.length == 0 && (last-s.nextEnd)/r.slide > maxSlides && s.nextEnd != never {
			s.nextEnd = last
		}
	}
	// A file may be in any order, so a single window reads it to its end.
	if watermark >= r.to && (r.live || r.slide != 0 && r.hasTimeWindow()) {
		r.flush()
		r.finished = true
	}
}

func (r *runner) slideOn(s *scope) {
	r.emitWindow(s, s.nextEnd)
	r.openFrom, r.openTo, s.nextEnd = 0, 0, s.nextEnd+r.slide
	if r.expire(s, s.nextEnd); s.empty() {
		s.nextEnd = never
	}
}

// flush emits every window that holds a record, at the end of the input.
func (r *runner) flush() {
	for _, s := range r.scopes {
		switch {
		case r.emitsAtOnce():
		case r.slide == 0:
			r.emitWindow(s, r.to)
		case r.Window.Kind == syntax.Range:
			for s.nextEnd != never {
				previous := s.previous
				if s.previous = nil; s.empty() {
					break
				}
				s.previous = previous
				r.slideOn(s)
			}
		case s.nextEnd != never:
			r.emitWindow(s, s.nextEnd)
		}
	}
}

func (r *runner) loadPoint(dimensions []expr.Eval) bool {
	r.values = r.values[:0]
	for d, dimension := range dimensions {
		value, ok := dimension().Float()
		if !ok {
			return false
		}
		if r.Skyline[d].Max {
			value = -value
		}
		r.values = append(r.values, value)
	}
	return true
}
