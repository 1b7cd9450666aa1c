package ratecontrol

import "time"

// move is a change of shape. Each is followed by its reverse, so move^1 undoes it.
type move int

const (
	moreCalls move = iota // suits a pool of workers
	fewerCalls
	moreSlack // suits a job with a cost for each request
	lessSlack
	moves
)

const (
	gainToKeep    = 1.02 // more calls or slack must earn this
	lossToKeep    = 0.99 // fewer are preferred at about the same rate
	obviousChange = 1.25 // decided after one round trip
	minMeasure    = 40 * time.Millisecond
)

// search finds the best shape by trial: while the job is saturated it makes
// one move, compares the rates before and after, and keeps or undoes it.
type search struct {
	from             time.Duration // only calls started since then are measured
	measured         meter
	rounds           int
	roundAt          time.Duration
	baseline         float64
	fastest, slowest time.Duration // of the measured calls

	trial     move
	onTrial   bool
	retrial   bool // the trial is being measured again, for longer
	wasShape  shape
	wasRate   meter
	wasSlack  time.Duration
	notBefore [moves]time.Duration
	setbacks  [moves]int
	workers   int // the most calls that a pool has been seen to work on at once
}

func (h *search) trying() bool { return h.onTrial }

func (h *search) observe(p *pace, s sample) {
	if s.start < h.from {
		return
	}
	if !s.saturated {
		h.observeLightLoad(p, s)
		return
	}
	if !h.onTrial && !s.sizeBound && s.latency < p.base+p.slack()*2/3 {
		h.measureFrom(s.now) // the window is still opening, so any move would look good
		return
	}
	h.measured.records += s.delivered
	h.measured.seconds += s.latency.Seconds()
	h.fastest, h.slowest = min(h.fastest, s.latency), max(h.slowest, s.latency)
	if s.start < h.roundAt {
		return
	}
	h.rounds, h.roundAt = h.rounds+1, s.now
	if h.onTrial {
		h.judge(p, s.now)
	} else if h.rounds >= 2 && s.now-h.from >= minMeasure {
		h.baseline = h.measured.perSecond()
		h.begin(p, s.now, moreCalls)
	}
}

func (h *search) observeLightLoad(p *pace, s sample) {
	// A move raises the window at once, and the calls take a round trip to fill it.
	if s.backlogged && s.now-h.from < 4*p.target() {
		return
	}
	if h.onTrial && h.trial == moreCalls && !s.backlogged && s.latency < p.base+p.slack()/3 {
		h.onTrial = false // the backlog is gone, which is what the move was for
	}
	h.interrupt(p)
	h.measureFrom(s.now)
}

// interrupt undoes a trial that cannot be finished.
func (h *search) interrupt(p *pace) {
	if h.onTrial {
		h.onTrial, p.shape = false, h.wasShape
	}
}

func (h *search) measureFrom(start time.Duration) {
	h.from, h.roundAt, h.rounds, h.measured = start, start, 0, meter{}
	h.fastest, h.slowest = Never, 0
}

// begin starts a trial of the first move that is due, looking from first onward.
func (h *search) begin(p *pace, now time.Duration, first move) {
	h.measureFrom(now)
	for i := range moves {
		m := (first + i) % moves
		next, ok := p.moved(m)
		if !ok || now < h.notBefore[m] {
			continue
		}
		h.trial, h.onTrial, h.wasShape, h.wasRate, h.wasSlack = m, true, p.shape, p.rate, p.slack()
		h.retrial = false
		settle := p.target()
		if p.shape = next; m == fewerCalls {
			// Batches keep their size until it is known that larger ones take no longer. The slack may have fallen too.
			share := min(float64(next.calls)/float64(h.wasShape.calls)*float64(settle)/float64(p.target()), 1)
			p.rate.records, p.usualRate = p.rate.records*share, p.usualRate*share
			settle *= 2
		}
		h.measureFrom(now + settle)
		return
	}
}

func (h *search) judge(p *pace, now time.Duration) {
	gain := h.measured.perSecond() / h.baseline
	obvious := gain > obviousChange || gain < 1/obviousChange
	if !obvious && (h.rounds < 3 || now-h.from < minMeasure) {
		return
	}
	if h.retrial && gain <= obviousChange && now-h.from < 8*p.target() {
		return
	}
	h.countWorkers(p, gain)
	failed := gain < h.neededGain(p)
	if failed && h.deservesRetrial(p) {
		h.retrial = true
		h.measureFrom(now)
		return
	}
	h.onTrial = false
	if failed {
		p.shape = h.wasShape
		if obvious {
			p.rate = h.wasRate
		}
		h.postpone(p, h.trial, now, gain)
		if obvious && h.trial == moreCalls { // calls cost this job something, so fewer are worth a try
			h.notBefore[fewerCalls], h.setbacks[fewerCalls] = now, 0
		}
		h.measureFrom(now + p.target())
		return
	}
	h.setbacks[h.trial] = 0
	h.postpone(p, h.trial^1, now, 1/gain)
	h.baseline = h.measured.perSecond()
	h.begin(p, now, h.trial)
}

func (h *search) neededGain(p *pace) float64 {
	// In a pool a record spends the whole slack inside the job, and that is missing from its deadline.
	var price float64
	if p.shape.calls > 2 {
		price = float64(p.slack()) / float64(p.deadline) / 3
	}
	switch h.trial {
	case moreCalls: // the slack that many calls bring with them must not come free
		price = float64(max(p.slack()-h.wasSlack, 0)) / float64(p.deadline) / 3
		if h.lacksSpares(h.wasShape.calls) {
			return lossToKeep + price
		}
		return gainToKeep + price
	case fewerCalls:
		if h.lacksSpares(p.shape.calls) {
			return 1 / lossToKeep
		}
		return lossToKeep
	case moreSlack:
		return gainToKeep + price
	default:
		return lossToKeep - price
	}
}

// postpone makes a move that keeps failing rarer. Fewer calls can halve the rate for a moment, so they wait longest
// once they have cost much. If they always did, noise would add calls more often than it took them away.
func (h *search) postpone(p *pace, m move, now time.Duration, gain float64) {
	doublings := min(h.setbacks[m], 3)
	if m == fewerCalls {
		doublings = min(1+h.setbacks[m], 4)
		if gain < 1/obviousChange {
			doublings = min(1+h.setbacks[m], 6)
		}
	}
	h.setbacks[m]++
	h.notBefore[m] = now + max(30*p.target(), 250*time.Millisecond)<<doublings
}

// moved is the shape after m, if that move makes sense.
func (p *pace) moved(m move) (next shape, ok bool) {
	next = p.shape
	slackLeft := p.slack() < p.maxSlack()
	switch m {
	case moreCalls:
		next.calls = min(2*next.calls, p.maxCalls)
		return next, next.calls > p.shape.calls && p.window() > p.shape.calls
	case fewerCalls:
		// A lone call leaves the job idle between batches: that pays only if batches cannot grow otherwise.
		next.calls = (next.calls + 1) / 2 // rounded up, or three could never become two
		return next, next.calls < p.shape.calls && next.calls >= p.leastCalls() && (next.calls > 1 || !slackLeft)
	case moreSlack:
		next.stretch *= 2
		return next, slackLeft && p.batchRecords() < p.maxRecords
	default:
		next.stretch /= 2
		return next, next.stretch >= 1
	}
}
