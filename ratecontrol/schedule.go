package ratecontrol

import (
	"math"
	"slices"
	"time"
)

const (
	// While no call is seen to wait, the lane tries this share more calls than the job has shown workers.
	workerGrowth = 1.3
	// A call is sent early by this many spreads of the time at which the next worker comes free, and by leadSlack for the lane's own delays.
	leadSpreads, leadSlack = 0.25, 5 * timerSlack
	// Sending by prediction makes calls wait in the job. That pays once the round trip is over this many spreads of that time.
	overlapSpreads = 0.05
	// A job whose work grows by more than this share when a call has to wait gets its calls just late instead.
	harmfulCrowding = 0.02
	// A call that is past its predicted end is expected to need this share of its work again.
	overdueShare = 0.5
	// The share of calls that fail for bad records follows about so many calls, and counts up to a bound.
	blameMemory, mostBlamedShare = 50, 2.0 / 3
)

// firstCalls go out before any answer. A job that is far away then shows in one round trip whether size
// matters, and one that is very slow gets little. They are out of order so that a queue cannot pass for size.
var firstCalls = [...]int{1, 4, 2}

// slots is how many calls the lane lets the job have at once.
func (p *pace) slots() int {
	workers, bounded := p.model.Workers()
	switch {
	case !p.model.Known():
		workers = len(firstCalls)
	case !bounded && !p.model.InFlux(): // the steps start small again after a bound that has given way
		workers += max(min(int(workerGrowth*float64(workers)), 2*(workers-p.lastBounded)), 1)
	}
	return min(p.withBlamed(workers), p.limits.calls.most(), p.maxCalls)
}

// withBlamed adds the calls that fail for a bad record. The model does not see them, so it would never find more workers if they took its slots.
func (p *pace) withBlamed(workers int) int {
	return whole(float64(workers) / (1 - min(p.blamedShare, mostBlamedShare)))
}

func (p *pace) noteBlame(blamed bool) {
	if p.blamedShare *= 1 - 1.0/blameMemory; blamed {
		p.blamedShare += 1.0 / blameMemory
	}
}

// freeSpread is the uncertainty in when the next worker comes free.
func (p *pace) freeSpread(work time.Duration) time.Duration {
	return scaled(work, p.model.Spread()/math.Sqrt(float64(p.workers())))
}

// overlaps says whether a call leaves before the answer to the one whose worker it takes. If not, each worker idles for a round trip.
func (p *pace) overlaps(work time.Duration) bool {
	return p.maxCalls > p.workers() && p.roundTrip()+timerSlack >= scaled(p.freeSpread(work), overlapSpreads)
}

// lead is how long before a worker is free the next call should reach the job. It is negative for a job that suffers from a call that is early.
func (p *pace) lead(work time.Duration) time.Duration {
	if !p.overlaps(work) {
		return 0
	}
	spread := scaled(p.freeSpread(work), leadSpreads)
	if p.limits.calls.most() <= p.workers() || p.model.Crowding() > harmfulCrowding {
		return -min(timerSlack+spread, p.roundTrip())
	}
	return min(spread, p.roundTrip()) + min(leadSlack, work/2, p.deadline/10)
}

// freeAt predicts, from the calls that are out, when one of so many workers is free for one more. Times in the
// job are shifted by the way back, so that a call reaches it a round trip after its start, and leaves it at its end.
func (p *pace) freeAt(now time.Duration, f *flight, workers int) time.Duration {
	active := f.calls[f.overdue:]
	if len(active) < workers {
		return now
	}
	roundTrip := p.roundTrip()
	f.ends = f.ends[:0]
	for _, call := range active[:workers] {
		end := p.endOf(call, min(call.cleared, now))
		if overdue := now - end - timerSlack; overdue > 0 {
			end = now + roundTrip + max(overdue, scaled(p.work(call.records), overdueShare))
		}
		f.ends = append(f.ends, end)
	}
	for _, call := range active[workers:] {
		first := &f.ends[slices.Index(f.ends, slices.Min(f.ends))]
		*first = p.endOf(call, *first)
	}
	return slices.Min(f.ends)
}

// endOf predicts the end of a call whose worker is free at a time.
func (p *pace) endOf(call *Call, free time.Duration) time.Duration {
	if arrival := call.start + p.roundTrip(); free <= arrival {
		return arrival + p.work(call.records)
	}
	return free + scaled(p.work(call.records), 1+p.model.Crowding())
}

// slot is the place of the next call.
type slot struct {
	leaveAt   time.Duration // at the earliest
	wait      time.Duration // for a worker, if it leaves now
	worstWait time.Duration // likewise, if the job has only the workers that it has proved
}

func (p *pace) nextSlot(now time.Duration, f *flight) slot {
	slots, sure := p.slots(), p.withBlamed(min(p.workers(), p.model.SureWorkers()))
	free := p.freeAt(now, f, slots)
	s := slot{leaveAt: now, wait: max(free-now-p.roundTrip(), 0)}
	if s.worstWait = s.wait; sure < slots {
		s.worstWait = max(p.freeAt(now, f, sure)-now-p.roundTrip(), s.wait)
	}
	if f.active() >= slots {
		s.leaveAt = Never
		if work := p.work(f.calls[len(f.calls)-1].records); p.model.Known() && p.overlaps(work) {
			s.leaveAt = free - p.roundTrip() - p.lead(work)
		}
	}
	return s
}
