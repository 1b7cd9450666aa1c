package query

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

const (
	maxLateMicros = 1 << 52 // fits a duration
)

// clock is the engine's time. It holds records back until the watermark reaches them, so that timed queries get them in order.
type clock struct {
	steps     steps.Clock
	senders   *senders                                    // nil with a single stream
	late      func(record []byte, lateness time.Duration) // may be nil
	watermark int64
	held      heldRecords
	count     uint64 // of the records so far
	key       []byte
}

func (c *clock) init(options *Options, sources []*source) {
	c.steps, c.watermark = steps.Clock{Step: time.Microsecond, Lateness: options.Lateness, Idle: options.Idle}, beforeAll
	c.steps.ByArrival = len(sources) == 1 && sources[0].TimeField == ""
	c.steps.ByKey = slices.ContainsFunc(sources, func(s *source) bool { return s.TimeBy != "" })
	if len(sources) > 1 {
		c.senders = &senders{sources: sources, byStream: map[string]sinks.Senders{}}
		c.steps.Senders = c.senders
	}
}

func (c *clock) bytes() int { return c.held.bytes + c.steps.Bytes() }

// over is the watermark that the sources allow.
func (c *clock) over() int64 {
	if over := c.steps.Over(); over != steps.None {
		return max(c.watermark, over+1)
	}
	return c.watermark
}

// order puts the rows of a chunk on their way to the timed queries: at once, or once the watermark has reached them.
func (e *Engine) order(c *chunk) {
	s, t, i := e.sourceOf(c.feed), &e.clock, 0
	s.heard, s.inOrder = true, false
	for _, run := range c.runs {
		record := ringbuf.Record{Arrival: run.Arrival, Origin: t.senders.originOf(s, run.Origin)}
		for end := i + run.Count; i < end; i++ {
			micros, err := s.date(c, i, run.Arrival)
			if t.count++; err != nil {
				e.leaveOut(s, c.records[i], err)
				continue
			}
			if t.key = t.key[:0]; t.senders != nil {
				t.key = append(append(t.key, s.Name...), ' ')
			}
			if s.TimeBy != "" {
				t.key = append(t.key, c.keys[i].Bare()...)
			}
			if t.steps.Observe(micros, &record, t.key); micros < t.watermark {
				e.noteLate(s, c.records[i], micros)
			}
			watermark := t.over()
			if micros <= watermark && t.held.count == 0 || micros <= t.watermark {
				c.stamps[i].micros, c.stamps[i].watermark = micros, max(micros, t.watermark)
				t.watermark, s.inOrder = watermark, true
				e.waves.pass(c, i)
				continue
			}
			if len(s.ports) > 0 || t.senders == nil { // a query that starts later may want it
				t.held.add(heldRecord{micros, t.count, c.records[i], c.stamps[i].weight, s})
			}
			if t.held.bytes > e.budget.maxQueryBytes { // time moves on early; what then comes late is counted
				watermark = max(watermark, t.held.earliest)
			}
			e.release(watermark)
		}
	}
}

// noteLate counts the windows that a record has missed, once for each query.
func (e *Engine) noteLate(s *source, record []byte, micros int64) {
	t, expired := &e.clock, false
	for _, j := range e.jobs {
		var some, all bool
		for _, n := range j.nodes {
			if j.timed && n.timesAsSent && n.running() && n.reads(s) {
				missedSome, missedAll := n.hasPassed(micros, t.watermark)
				some, all = some || missedSome, all || missedAll
			}
		}
		e.stats.add(some, all)
		expired = expired || all
	}
	if expired && t.late != nil {
		t.late(record, e.options.Lateness+time.Duration(min(t.watermark-micros, maxLateMicros))*time.Microsecond)
	}
}

// release moves time on to watermark, through the held records up to there.
func (e *Engine) release(watermark int64) {
	t := &e.clock
	for t.held.count > 0 && t.held.earliest <= watermark {
		if e.balance.pausing && t.held.bytes <= e.budget.maxQueryBytes { // the rest waits for the next batch or tick
			return
		}
		next := t.held.take()
		t.watermark = max(t.watermark, next.micros)
		if e.waves.passHeld(next, t.watermark) {
			e.drain()
			e.balance.share(e.jobs, t.held.count)
			e.balance.pauseIfLate()
		}
	}
	if watermark != never {
		t.watermark = max(t.watermark, watermark)
	}
}

// Tick closes windows on a quiet stream.
func (e *Engine) Tick(now time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLosses()
	e.clock.steps.Tick(now)
	for _, s := range e.sources {
		if e.clock.senders != nil && s.TimeField == "" && len(s.ports) > 0 { // nothing can arrive before now any more
			s.heard = true
			e.clock.steps.Observe(now.Microseconds(), &ringbuf.Record{Arrival: now, Origin: e.clock.senders.originOf(s, 0)}, []byte(s.Name+" "))
		}
	}
	e.balance.beginTick(e.jobs)
	e.catchUp()
}

func (e *Engine) catchUp() {
	e.release(e.clock.over())
	e.drain()
	e.warnOfDoubts()
	e.tidy()
}

// Follow is for [sinks.Watermarked]. An engine with several streams hears of each.
func (e *Engine) Follow(senders sinks.Senders, late func(record []byte, lateness time.Duration)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.clock.late = late; e.clock.senders == nil {
		e.clock.steps.Senders = senders
	} else {
		e.clock.senders.byStream[senders.Stream()] = senders
	}
}
