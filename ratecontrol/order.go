package ratecontrol

import (
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// arrivalOrder notices records that wait behind younger ones, as from a broker's lagging partition.
type arrivalOrder struct {
	mixed          bool
	oldest, newest time.Duration // of the waiting records; oldest is kept up only while they are mixed
}

func (d *Dispatcher) noteArrival(arrival time.Duration) {
	oldest, waits := d.oldestWaiting()
	if !waits {
		d.order = arrivalOrder{newest: arrival}
		return
	}
	mixed := d.order.mixed || arrival < d.order.newest && d.shedsForDeadline()
	d.order = arrivalOrder{mixed: mixed, oldest: min(oldest, arrival), newest: max(d.order.newest, arrival)}
}

func (d *Dispatcher) oldestWaiting() (arrival time.Duration, ok bool) {
	if arrival, ok = d.ring.Oldest(); d.order.mixed {
		arrival = min(arrival, d.order.oldest)
	}
	return arrival, ok
}

// findOldest follows a change to records that may be mixed.
func (d *Dispatcher) findOldest() {
	if !d.order.mixed {
		return
	}
	order := arrivalOrder{oldest: Never}
	for run := range d.ring.Runs() {
		order.mixed = order.mixed || run.Arrival < order.newest
		order.oldest, order.newest = min(order.oldest, run.Arrival), max(order.newest, run.Arrival)
	}
	d.order = order
}

// shedBefore sheds the records that arrived before cutoff, wherever they wait.
func (d *Dispatcher) shedBefore(cutoff time.Duration) {
	if !d.order.mixed {
		d.ring.ShedBefore(cutoff, d.shedAs(ShedDeadline))
		return
	}
	d.ring.Thin(func(run ringbuf.Run) (int, float64) {
		if run.Arrival < cutoff {
			return run.Count, 0
		}
		return run.Count, run.Weight
	}, d.shedAs(ShedDeadline))
}
