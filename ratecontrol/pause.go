package ratecontrol

// A silence is a pause if so many calls came due in it, each on a worker of its own and by more than so many spreads.
const pausedCalls, pausedSpreads = 2, 2.5

// endsPause reports whether an answer ends a silence in which the whole job stood still, as for garbage
// collection. A pool that has only slowed down goes on answering. Taken for work, a pause would look like a queue.
func (d *Dispatcher) endsPause(answered *Call) bool {
	p := d.pace
	if p.workers() < pausedCalls || answered.start < p.nextPauseFrom {
		return false
	}
	due := 0
	count := func(call *Call) {
		end := call.start + call.worstCase
		if (!call.exploring || p.model.Steady()) && end > d.monitor.answeredAt && d.now-end > p.noise()+scaled(call.work, pausedSpreads*p.model.Spread()) {
			due++
		}
	}
	count(answered)
	for _, call := range d.flight.calls {
		count(call)
	}
	return due >= pausedCalls
}
