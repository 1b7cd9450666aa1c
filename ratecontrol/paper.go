package ratecontrol

import "time"

const paperFirstBuffer = 75

// paperPlanner is RCSW as published: C is the highest processing rate seen,
// and the next period is expected to repeat the last.
type paperPlanner struct {
	deadline    time.Duration
	window      int
	capacity    int
	highestRate float64
}

func (p *paperPlanner) period() time.Duration { return max(p.deadline, minPeriod) }

func (p *paperPlanner) setDeadline(deadline time.Duration) { p.deadline = deadline }

func (p *paperPlanner) plan(o observation) plan {
	p.highestRate = max(p.highestRate, o.processingRate)
	r, c, t := o.arrivalRate, p.highestRate, p.deadline.Seconds()
	next := plan{predictedRate: r, capacityRate: c, keep: unlimited, input: max(whole(max(r, c)*t), 1)}
	if c > 0 {
		next.discard = max(o.usage.Waiting-max(whole(c*t), 1), 0)
	}

	discardArea, pending := o.usage.Discard+next.discard, o.pending()
	needed, free := whole(2*max(r, c)*t), p.capacity-p.window-pending
	switch {
	case r >= c && free < needed:
		next.shedDiscard = true
		if free+discardArea < needed {
			p.capacity += needed - free
		}
	case r < c && discardArea > 0:
		next.shedDiscard = true // the overload is over, and the ledger has to settle
	case r < c && !o.early && !o.shed && free > needed:
		p.capacity -= free - needed
	}
	p.capacity = max(p.capacity, whole(3*c*t)+p.window)

	if next.shedDiscard {
		pending -= discardArea
	}
	next.capacity = p.capacity
	next.ready = max(p.capacity-p.window-pending, 0)
	next.retain = next.ready
	return next
}
