package ratecontrol

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// blame takes a failed call whose records may be at fault. It holds them for another try, whole or in halves, or refuses them.
func (d *Dispatcher) blame(call *Call, result Result) {
	r, fresh := &d.retries, call.suspect == nil
	d.pace.noteBlame(r.gaps.steady())
	s := d.reclaim(call)
	probable := s.evidence() >= probableStrikes
	struck := fresh || r.proven > s.struckAt
	if struck {
		s.strikes, s.struckAt = s.strikes+1, r.launched
	}
	s.failures, s.last, s.awaitsProof, s.unknown = s.failures+1, result, false, s.unknown || result.Unknown || result.Verdict == Unanswered
	whole := d.indivisible(call.records)

	if !probable || !whole {
		r.failuresInRow++
	}
	waiting, _ := d.source().Waiting() // such records test the job better than one that is suspect already
	firstFailure, testsJob := fresh && result.Verdict == Failed, r.inDoubt() && !probable && (fresh || call.records == 1 && waiting == 0)
	if result.Verdict != Unanswered && (firstFailure || testsJob || call.Probe) {
		d.fail(call, result)
	}
	needed := probableStrikes
	if result.Verdict != Refused {
		needed = r.accidents.strikesToProve()
	}
	switch {
	case whole && struck && s.evidence() >= needed:
		r.gaps.found()
		d.refuse(s.source, &s.batch, result.Reason)
	case whole && result.Verdict == Refused && s.failures >= loneRefusals && !r.inDoubt() && d.expiresAt(s) != Never:
		d.refuse(s.source, &s.batch, result.Reason)
	case fresh && call.Probe && !s.unknown && len(r.held) >= mostProbesHeld:
		d.requeue(s.source, &s.batch)
	case !whole && !r.inDoubt() && s.worthSplitting(struck):
		r.holdHalves(s)
	default:
		s.retryAt = d.now + backoff(s.failures-1, d.config.Deadline)
		r.hold(s)
	}
	if !r.steppedOver && (r.gaps.seen > 0 || s.worthSteppingOver()) {
		r.stepOverAt = d.now
	}
}

func (d *Dispatcher) indivisible(records int) bool { return records == 1 || d.config.NoSplit }

// worthSteppingOver is false while a failure is more likely an outage.
func (s *suspect) worthSteppingOver() bool {
	doubled := s.failures&(s.failures-1) == 0 && s.failures >= failuresToStepOver
	singledOut := s.parent != nil && s.failures == 1
	return s.last.Verdict == Refused || singledOut || doubled || s.failures%mostFailuresToStepOver == 0
}

// worthSplitting is false while a failure is more likely an accident.
func (s *suspect) worthSplitting(struck bool) bool {
	if s.unknown {
		return s.strikes >= strikesToSplitUnknown || struck && s.parent != nil && s.parent.strikes > 0
	}
	return s.last.Verdict == Refused || s.failures > 1 || s.parent != nil
}

// reclaim takes the records out of a call that has failed.
func (d *Dispatcher) reclaim(call *Call) *suspect {
	s := call.suspect
	if s == nil {
		s = &suspect{source: call.source}
	}
	s.batch, call.Batch = call.Batch, ringbuf.Batch{}
	return s
}

// retry takes a call for whose failure no record is to blame.
func (d *Dispatcher) retry(call *Call) {
	if over := call.steppedOver; over != nil && over.last.Verdict == Refused {
		over.awaitsProof = true
	}
	if call.suspect == nil {
		d.requeue(call.source, &call.Batch)
		return
	}
	s := d.reclaim(call)
	if s.retryAt = d.now; call.records > 1 && call.bytes > d.pace.limits.batchBytes() {
		d.retries.holdHalves(s)
		return
	}
	d.retries.hold(s)
}

func (d *Dispatcher) requeue(source *ringbuf.Ring, batch *ringbuf.Batch) {
	source.Requeue(batch)
	d.order.mixed = d.shedsForDeadline() // until a look says otherwise
	d.findOldest()
}

// acquit follows a call that the job has taken.
func (d *Dispatcher) acquit(call *Call) {
	r, strikes := &d.retries, 0
	if s := call.suspect; s != nil {
		strikes = s.strikes
		s.acquit()
	}
	r.prove(call)
	d.pace.noteBlame(false)
	r.gaps.since += call.records
	r.accidents.confirmed(strikes)
}

// expireHeld sheds, whole, the batches that could no longer be on time.
func (d *Dispatcher) expireHeld() {
	d.retries.held = slices.DeleteFunc(d.retries.held, func(s *suspect) bool {
		if d.now < d.expiresAt(s) {
			return false
		}
		if !d.refuseIfLikelyBad(s) {
			d.shedBatch(s.source, &s.batch, ShedDeadline)
		}
		return true
	})
}

// refuseIfLikelyBad is for a batch that will be lost anyway, so that it takes no proof.
func (d *Dispatcher) refuseIfLikelyBad(s *suspect) bool {
	if !d.indivisible(s.batch.Len()) || s.failures == 0 || s.last.Verdict != Refused && s.evidence() < probableStrikes {
		return false
	}
	if s.evidence() >= probableStrikes {
		d.retries.gaps.found()
	}
	d.refuse(s.source, &s.batch, s.last.Reason)
	return true
}

func (d *Dispatcher) mayShed(source *ringbuf.Ring) bool {
	return !d.config.KeepLate && !d.config.Spool && source == d.ring
}

func (d *Dispatcher) expiresAt(s *suspect) time.Duration {
	if !d.mayShed(s.source) {
		return Never
	}
	oldest := Never
	for i := range s.batch.Runs {
		oldest = min(oldest, s.batch.Runs[i].Arrival)
	}
	return oldest + d.config.Deadline - min(d.pace.allowance(s.batch.Len()), d.config.Deadline/2)
}
