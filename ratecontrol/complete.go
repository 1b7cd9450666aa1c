package ratecontrol

import "time"

// Complete takes a call back. The caller must not touch it afterwards.
func (d *Dispatcher) Complete(now time.Duration, call *Call, result Result) {
	d.advance(now)
	d.flight.land(call, now, d.pace.slots())
	d.slotAt = now
	if d.flight.active() == 0 {
		d.pacedUntil = now
	}
	if result.Records != nil {
		if taken := d.sortOut(call, result); taken && call.Batch.Len() == 0 {
			result = Result{Verdict: Confirmed}
		} else {
			call.records, call.bytes = call.Batch.Len(), call.Batch.Bytes()
		}
	}
	if result.Verdict == Confirmed {
		d.learn(call)
		d.acquit(call)
		d.confirm(call.source, &call.Batch)
		return
	}
	switch {
	case call.records == 0: // each was refused
		d.monitor.answer(now, true)
	case result.Verdict == TooLarge:
		d.tooLarge(call, result)
	case result.Verdict == Refused && d.config.NoSplit:
		d.monitor.answer(now, true)
		d.refuse(call.source, &call.Batch, result.Reason)
	case result.Verdict == Unanswered && d.mayShed(call.source) && result.Records != nil && call.records == 1: // it hung the processor
		d.refuse(call.source, &call.Batch, result.Reason)
	case result.Verdict == Unanswered && d.mayShed(call.source):
		d.shedBatch(call.source, &call.Batch, ShedUnconfirmed)
	case result.Blameless || result.Busy || result.RetryAfter > 0:
		d.fail(call, result)
		d.retry(call)
	default:
		d.blame(call, result)
	}
	d.pace.model.Finish(call.id, now.Seconds(), false)
	d.pace.resize()
}

func (d *Dispatcher) tooLarge(call *Call, result Result) {
	limits := &d.pace.limits
	d.pace.model.Bounce((d.now - call.start).Seconds())
	if call.records > 1 || call.bytes > limits.accepted {
		limits.tooLarge(call.bytes, d.config.Deadline)
	}
	if call.records > 1 {
		d.monitor.answer(d.now, true)
		d.retry(call)
		return
	}
	result.Verdict = Refused
	if d.blame(call, result); d.retries.inDoubt() { // a job that refuses everything shows no size
		limits.refused = limit{}
	}
}

// learn feeds an answered call to the model.
func (d *Dispatcher) learn(call *Call) {
	p := d.pace
	if d.rehearsal != nil {
		d.rehearse(call.records)
	}
	if d.endsPause(call) {
		p.model.Pause()
		p.nextPauseFrom = d.now + call.expected
	}
	// A lane that sheds has no use for a model of a stalled job, and needs the old one when the stall is over.
	teaches := !call.overdue || p.keepsLate || !call.Probe
	p.model.Finish(call.id, d.now.Seconds(), teaches)
	if teaches {
		p.trials.answered(call, d.now-call.start, p.model.Spread())
		p.observe(d.now, call)
	}
	inTime := d.now-call.start <= p.horizon()
	d.monitor.answer(d.now, inTime)
	if inTime { // the job works, so the calls that it has passed over hold no worker
		for _, hung := range d.flight.calls[:d.flight.overdue] {
			p.model.Dismiss(hung.id)
		}
	}
}

// fail tells a limit from an outage.
func (d *Dispatcher) fail(call *Call, result Result) {
	p := d.pace
	p.limits.sent.takeBack()
	d.monitor.pause(d.now, result.RetryAfter)
	first := call.start >= d.monitor.failedAt
	if (result.Busy || result.RetryAfter > 0) && d.Health() == Healthy {
		r := refusal{now: d.now, pause: min(result.RetryAfter, maxRetryAfter), first: first, extra: call.trial == extraCall, again: d.monitor.failures > 0}
		r.found, r.acceptedShare = p.model.Occupancy(call.id, d.now.Seconds())
		p.model.Bounce((d.now - call.start).Seconds())
		if p.limits.busy(r, d.config.Deadline) {
			if r.pause > 0 {
				d.monitor.failedAt = d.now
			}
			return
		}
	}
	// Under a low quota, several refusals in a row are no outage.
	if first && (d.monitor.failures < failuresBeforeProbing-1 || d.now-d.monitor.answeredAt > 2*p.limits.spacing()) {
		d.monitor.fail(d.now, d.config.Deadline)
	}
	if d.Health() == Failing {
		p.limits.failing()
	}
}
