package skyline

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

const guardedSpans = 8

// screen tells, without the processor's lock, which records can never matter. Its guards are records that it has
// let through: each will be processed, or be missed, which ends exactness for as long as the records that it beat would stay.
type screen struct {
	reader *reader // nil if nothing may be screened
	beaten atomic.Uint64

	mu    sync.Mutex
	spans [guardedSpans]guards
}

// span is the steps whose windows hold a record.
type span struct{ first, last int64 }

// guards are strong points of one span.
type guards struct {
	span
	dominance.Guards
	seen uint // records
}

// screens is false where every record counts: for its place, its key, its group or its source's time.
func (o *Options) screens() bool {
	return o.Window != 0 && !o.labelled() && o.TimeBy == "" && o.Protocol != BODS
}

func (s Spec) spanOf(micros int64) span { return span{steps.Of(micros, s.step()), s.until(micros)} }

// guardsOf is nil for a span that is older than those kept.
func (s *screen) guardsOf(at span) *guards {
	// A step has two spans if the window is no whole number of steps.
	g := &s.spans[uint64(2*at.first+(at.last-at.first)&1)%guardedSpans]
	if g.span != at && (at.first > g.first || g.seen == 0) {
		g.span, g.seen = at, 0
		g.Clear()
	}
	if g.span != at {
		return nil
	}
	return g
}

// judge reports whether a guard beats so many equal records, and their rank.
func (s *screen) judge(at span, values []float64, records int) (beaten bool, rank uint8) {
	g := s.guardsOf(at)
	if g == nil {
		return false, 0
	}
	g.seen += uint(records)
	return g.Challenge(values), uint8(bits.Len(g.seen))
}

// Screens reports whether Screen rules anything out.
func (p *Processor) Screens() bool { return p.screen.reader != nil }

// Screen cuts a run that is about to queue into parts. One that is beaten needs no processing; each other
// must go to Process or to Missed. The more rivals a part has outlasted,
// the likelier it is to join, and the higher its rank. Its calls must not overlap each other.
func (p *Processor) Screen(run ringbuf.Run, take func(part ringbuf.Run, beaten bool)) {
	s := &p.screen
	if s.reader == nil {
		take(run, false)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	part, partBeaten := run, false
	part.Lines, part.Count = run.Lines[:0], 0
	var count uint64
	left := run.Count
	for alike := range s.reader.fields.Stretches(run.Lines) {
		beaten, rank := false, uint8(0)
		if micros, _, err := s.reader.interpret(alike.Values, run.Arrival); err == nil {
			beaten, rank = s.judge(p.spec.spanOf(micros), s.reader.values, alike.Count)
		}
		// With event time, the last record moves its sender's watermark.
		if left -= alike.Count; left == 0 && s.reader.times != nil {
			beaten = false
		}
		if beaten {
			count += uint64(alike.Count)
		}
		if beaten != partBeaten && part.Count > 0 {
			take(part, partBeaten)
			part.Lines, part.Seq, part.Count = alike.Lines[:0], part.Seq+uint64(part.Count), 0
		}
		part.Class.Rank = rank
		part.Lines, part.Count, partBeaten = part.Lines[:len(part.Lines)+len(alike.Lines)], part.Count+alike.Count, beaten
	}
	s.beaten.Add(count)
	take(part, partBeaten)
}

// outdone reports whether a record that came later has beaten one that was shed.
func (s *screen) outdone(at span, values []float64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guardsOf(at)
	return g != nil && g.Beat(values)
}
