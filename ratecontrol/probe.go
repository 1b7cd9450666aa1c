package ratecontrol

import "github.com/tidegate/tidegate/ringbuf"

// probeAt is which of so many records tests a job that is in doubt. Bad ones often come together, so it is
// drawn at random, unless the lane keeps the order.
func (d *Dispatcher) probeAt(records int) int {
	if d.config.MaxInFlight == 1 {
		return 0
	}
	return d.random.IntN(records)
}

// drawProbe takes one record out of a batch, and holds the rest.
func (d *Dispatcher) drawProbe(s *suspect) *suspect {
	if at := d.probeAt(s.batch.Len()); at > 0 {
		var head *suspect
		head, s = s.split(at)
		d.retries.hold(head)
	}
	if s.batch.Len() > 1 {
		var tail *suspect
		s, tail = s.split(1)
		d.retries.hold(tail)
	}
	return s
}

// takeProbe is Take for one waiting record.
func (d *Dispatcher) takeProbe(source *ringbuf.Ring, batch *ringbuf.Batch) {
	const widestDraw = 1 << 16
	waiting, _ := source.Waiting()
	source.TakeAt(batch, d.probeAt(min(waiting, widestDraw)))
}
