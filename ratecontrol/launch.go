package ratecontrol

import (
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// A call to a worker that may not exist must have time for this share of the wait that it would then have.
	hedgeShare = 0.5
	// Calls follow each other by at least this share of their period. Sent in a bunch, they would reach the job in any order.
	pacingShare = 1.0 / 3
)

// Next returns a call to make now, or nil.
func (d *Dispatcher) Next(now time.Duration) *Call {
	d.advance(now)
	if d.rehearsal != nil {
		d.rehearse(0)
	}
	if now >= d.thinningDue() {
		d.thinBacklog()
	}
	t := d.nextTurn()
	var call *Call
	if !t.freshWait {
		call = d.nextFresh(t)
	}
	if call == nil {
		call = d.nextRetry(t)
	}
	if call != nil {
		call.steppedOver, d.retries.steppedOver, d.retries.stepOverAt = t.over, t.over != nil, Never
	}
	return call
}

// nextFresh is the call of waiting records that is due, if any.
func (d *Dispatcher) nextFresh(t turn) *Call {
	now := d.now
	if now < d.allowedAt(t) {
		return nil
	}
	p, extra := d.pace, d.extraDue()
	if !extra && t.over == nil && now < d.dueAt() {
		return nil
	}
	s := p.nextSlot(now, &d.flight)
	if d.slotAt = s.leaveAt; !extra && now < s.leaveAt {
		return nil
	}
	kind, records := extraCall, 1
	if !extra {
		kind, records = d.nextCall()
	}

	source := d.source()
	if records = min(records, d.retries.gaps.fitting()); source == d.ring && d.shedsForDeadline() {
		spare, cautious := d.searchTime(records), s
		cautious.wait, cautious.worstWait = s.wait+spare, s.worstWait+spare
		records = d.fitToDeadline(records, cautious, kind)
	}
	if kind != noTrial {
		p.trials.made(now, kind)
	}
	if waiting, _ := source.Waiting(); min(waiting, records) == 0 {
		return nil
	}
	call := d.flight.newCall()
	if d.Health() == Failing {
		d.takeProbe(source, &call.Batch)
	} else {
		source.Take(&call.Batch, records, p.batchBytes())
	}
	return d.launch(call, source, s, kind)
}

// nextLaunch is the earliest time for another call, as things stand.
func (d *Dispatcher) nextLaunch() time.Duration {
	t := d.nextTurn()
	if t.freshWait {
		return d.retryAt(t)
	}
	return min(max(d.allowedAt(t), d.dueAt()), d.retryAt(t))
}

// allowedAt is when the settings and the job's refusals allow another call.
func (d *Dispatcher) allowedAt(t turn) time.Duration {
	if records, _ := d.source().Waiting(); records == 0 || !d.hasRoom() {
		return Never
	}
	if t.over != nil {
		return d.now
	}
	return max(d.monitor.pausedUntil, d.pace.limits.nextAt)
}

// dueAt is when another call is worth making.
func (d *Dispatcher) dueAt() time.Duration {
	if at := max(d.slotAt, d.pacedUntil); at > d.now {
		return at
	}
	return d.gatheredAt()
}

func (d *Dispatcher) hasRoom() bool {
	p, f := d.pace, &d.flight
	switch {
	case d.config.MaxInFlight > 0 && len(f.calls) >= d.config.MaxInFlight, d.WaitsForCaller():
		return false
	case f.active() == 0:
		return true
	}
	withinReach := !p.model.Known() || f.load < p.reach.load
	return d.Health() == Healthy && withinReach && f.active() < min(p.maxCalls, p.limits.openCalls()) && f.bytes < p.flightBytes
}

// nextCall is what the next call should be, if there are records that are young enough.
func (d *Dispatcher) nextCall() (kind trial, records int) {
	p := d.pace
	switch {
	case d.Health() != Healthy:
		return noTrial, 1
	case !p.model.Known():
		return noTrial, min(firstCalls[d.flight.active()], p.maxRecords)
	}
	if kind, records = d.sizeTrial(); kind != noTrial {
		return kind, records
	}
	return noTrial, min(p.sizing.records, p.reach.load)
}

// fitToDeadline is chooseBatch for a slot that may be unsure. It returns 0 if the call should not be made yet.
func (d *Dispatcher) fitToDeadline(records int, s slot, kind trial) int {
	p := d.pace
	if s.worstWait == s.wait || kind != noTrial || !p.model.Known() {
		return d.chooseBatch(records, s.wait, kind)
	}
	wait := s.wait + scaled(s.worstWait-s.wait, hedgeShare)
	waiting, _ := d.ring.Waiting()
	arrival, _ := d.oldestWaiting()
	if d.behind() && !d.config.Rules.any() { // records are lost anyway, so old ones may be shed for it
		arrival = d.now
	}
	if arrival+p.horizon()-d.now < wait+p.allowance(max(min(records, waiting)/2, 1)) {
		d.slotAt = d.now + max(scaled(p.period(p.work(records)), pacingShare), timerSlack)
		return 0
	}
	return d.chooseBatch(records, wait, kind)
}

func (d *Dispatcher) launch(call *Call, source *ringbuf.Ring, s slot, kind trial) *Call {
	p, r, slots := d.pace, &d.retries, d.pace.slots()
	r.launched++
	call.number, r.wentLast = r.launched, call.suspect != nil
	d.flight.launch(call, d.now, slots)
	call.source, call.Probe, call.trial = source, d.Health() != Healthy, kind
	call.id, call.epoch, call.work = p.model.Start(d.now.Seconds(), call.records), p.model.Epoch(), p.work(call.records)
	call.expected, call.worstCase = p.roundTrip()+s.wait+call.work, p.roundTrip()+s.worstWait+call.work
	call.exploring = kind != noTrial || call.Probe || s.worstWait > s.wait || p.model.Learning() && p.sizing.cautious
	p.trials.largest = max(p.trials.largest, call.records)
	p.limits.request(d.now, d.now-d.lastLaunch, d.behind())

	d.lastLaunch, d.slotAt = d.now, d.now
	d.pacedUntil = max(d.pacedUntil, d.now-timerSlack) + scaled(call.work, pacingShare/float64(slots))
	d.findOldest()
	if oldest, ok := d.oldestWaiting(); d.spooled() > 0 || ok && d.now-oldest > p.horizon()/2 {
		d.fallBehind(0)
	}
	return call
}

// behind reports whether the job has lately been too slow for the load.
func (d *Dispatcher) behind() bool { return d.now < d.behindUntil }

// fallBehind counts records that were shed, spooled or turned away for lack of capacity.
func (d *Dispatcher) fallBehind(records int) {
	d.pace.trials.lost, d.behindUntil = d.pace.trials.lost+records, d.now+d.pace.horizon()
}
