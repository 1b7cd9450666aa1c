package skyline

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

const (
	maxGuards    = 48
	guardedSpans = 8
)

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

// guards are strong points of one span, those that beat most first.
type guards struct {
	span
	points [][]float64
	seen   uint // records
}

// screens is false where every record counts: for its place, its key, its group or its source's time.
func (o *Options) screens() bool {
	return o.Window != 0 && !o.labelled() && o.TimeBy == "" && o.Protocol != BODS
}

func (s Spec) spanOf(micros int64) span { return span{steps.Of(micros, s.step()), s.until(micros)} }

// guardsOf is nil for a span that is older than those kept.
func (s *screen) guardsOf(at span) *guards {
	g := &s.spans[uint64(at.first+at.last)%guardedSpans]
	if g.span != at && (at.first > g.first || len(g.points) == 0) {
		*g = guards{span: at}
	}
	if g.span != at {
		return nil
	}
	return g
}

func (g *guards) beat(values []float64) bool {
	for i, guard := range g.points {
		if dominance.Beats(guard, values) {
			g.points[i], g.points[i/2] = g.points[i/2], guard
			return true
		}
	}
	return false
}

func (g *guards) add(values []float64) {
	g.points = slices.DeleteFunc(g.points, func(guard []float64) bool { return dominance.Beats(values, guard) })
	if len(g.points) == maxGuards {
		copy(g.points[maxGuards-1], values)
	} else if !slices.ContainsFunc(g.points, func(guard []float64) bool { return slices.Equal(guard, values) }) {
		g.points = append(g.points, slices.Clone(values))
	}
}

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
	for rest := run.Lines; len(rest) > 0; {
		size := bytes.IndexByte(rest, '\n') + 1
		beaten, rank := false, uint8(0)
		if micros, _, err := s.reader.read(rest[:size-1], run.Arrival); err == nil {
			if g := s.guardsOf(p.spec.spanOf(micros)); g != nil {
				g.seen++
				rank = uint8(bits.Len(g.seen))
				// With event time, the last record moves its sender's watermark.
				if beaten = (size < len(rest) || s.reader.times == nil) && g.beat(s.reader.values); beaten {
					count++
				} else {
					g.add(s.reader.values)
				}
			}
		}
		if beaten != partBeaten && part.Count > 0 {
			take(part, partBeaten)
			part.Lines, part.Seq, part.Count = rest[:0], part.Seq+uint64(part.Count), 0
		}
		part.Class.Rank = rank
		part.Lines, part.Count, partBeaten, rest = part.Lines[:len(part.Lines)+size], part.Count+1, beaten, rest[size:]
	}
	s.beaten.Add(count)
	take(part, partBeaten)
}

// outdone reports whether a record that came later has beaten one that was shed.
func (s *screen) outdone(at span, values []float64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guardsOf(at)
	return g != nil && g.beat(values)
}
