package ratecontrol

import (
	"cmp"
	"time"
)

const (
	// A call that came back in time allows a larger one, and a larger load, by a factor in these ranges.
	leastGrowth, mostBatchGrowth, mostLoadGrowth = 2, 8, 12
	// Within them, the step would take this share of the time left if its records cost all that they can have cost.
	growthShare = 0.8
	// A very quick call allows more: the batch that would take the first share of T in proportion, and the load that would take the second.
	quickBatchShare, quickLoadShare = 0.5, 1.2
	// A late call takes the reach back to this many times its own size.
	lateGrowth = 1.5
)

// reach is how far the lane may go beyond what it has seen the job do. It does not depend on the model, so a wrong one cannot flood the job.
type reach struct {
	batch   int // records in a call
	load    int // records in flight
	fastest time.Duration
}

func (r *reach) observe(call *Call, latency, deadline time.Duration) {
	records, load := float64(call.records), float64(call.load)
	times := float64(deadline) / float64(max(latency, time.Microsecond))
	if latency > deadline {
		if mostBatchGrowth*call.records >= r.batch { // or else its size was not to blame
			r.batch = min(r.batch, whole(lateGrowth*records))
		}
		r.load = min(r.load, max(whole(lateGrowth*times*load), r.load/2, 1))
		return
	}
	r.fastest = min(cmp.Or(r.fastest, latency), latency)
	growth := max(growthShare*float64(deadline-r.fastest)/float64(max(latency-r.fastest, 1)), leastGrowth)
	r.batch = max(r.batch, whole(records*max(min(growth, mostBatchGrowth), quickBatchShare*times)))
	r.load = max(r.load, whole(load*max(min(growth, mostLoadGrowth), quickLoadShare*times)))
}
