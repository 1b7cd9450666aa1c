package ratecontrol

import (
	"math/bits"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// After so many failures in a row, the job may be refusing everything. Splitting then waits for a success.
	doubtfulFailures = 6
	// Failed probes are held, so that their strikes count, but each may keep a segment in memory. Parts of one batch share theirs.
	mostProbesHeld, mostPartsHeld = 16, 1024
	// A lane that keeps the order tries a later record after so many failures of the first, at each doubling, and then at this interval.
	// It does so at once, so that the job is unlikely to recover between the two.
	failuresToStepOver, mostFailuresToStepOver = 4, 16
)

// untimed is the turn of a batch that has nothing to wait for.
const untimed = -Never

// retries is the batches that wait for another try, and what their failures have shown.
type retries struct {
	held []*suspect // in the order of their records

	launched, proven uint64 // the numbers of the last call, and of the last that was confirmed
	failuresInRow    int
	wentLast         bool // the last call was one of these
	stepOverAt       time.Duration
	steppedOver      bool // the last call did
	accidents        accidents
	gaps             badGaps
}

func newRetries() retries {
	return retries{stepOverAt: Never, accidents: accidents{failures: 1, calls: 1 / firstAccidentShare}}
}

func (r *retries) inDoubt() bool { return r.failuresInRow > doubtfulFailures }

func (d *Dispatcher) doubtsJob() bool { return d.retries.inDoubt() || d.Health() != Healthy }

// prove follows a call of which the job has taken records.
func (r *retries) prove(call *Call) { r.proven, r.failuresInRow = max(r.proven, call.number), 0 }

func (r *retries) holdHalves(s *suspect) { r.hold(s.split(s.batch.Len() / 2)) }

// hold takes a batch, or the parts of one.
func (r *retries) hold(parts ...*suspect) {
	first := parts[0].batch.Runs[0]
	at := slices.IndexFunc(r.held, func(s *suspect) bool {
		other := &s.batch.Runs[0]
		if ringbuf.StreamOf(other.Seq) == ringbuf.StreamOf(first.Seq) {
			return other.Seq > first.Seq
		}
		return other.Arrival > first.Arrival
	})
	if at < 0 {
		at = len(r.held)
	}
	r.held = slices.Insert(r.held, at, parts...)
}

func (r *retries) size() (records, bytes int) {
	for _, s := range r.held {
		records, bytes = records+s.batch.Len(), bytes+s.batch.Bytes()
	}
	return records, bytes
}

// turn says which records go next.
type turn struct {
	held      int           // the index of the batch that is due first, or -1
	at        time.Duration // when it is
	freshWait bool          // no other record may go before it
	over      *suspect      // if set, the call steps over it, and leaves now whatever the pause
}

func (d *Dispatcher) nextTurn() turn {
	r, t := &d.retries, turn{held: -1, at: Never}
	if len(r.held) == 0 {
		return t
	}
	doubt, ordered := d.doubtsJob(), d.config.MaxInFlight == 1
	waiting, _ := d.source().Waiting()
	for i, s := range r.held {
		if s.awaitsProof && r.proven <= s.struckAt && (waiting > 0 || i+1 < len(r.held)) {
			continue
		}
		at, probable := s.retryAt, s.evidence() >= probableStrikes && s.failures > 0
		if s.failures == 0 || !doubt && r.proven > s.struckAt {
			at = untimed
		}
		first := ordered && !probable && t.over == nil
		if first && s.failures > 0 && r.stepOverAt == d.now && at > d.now {
			t.over = s
			continue
		}
		larger := doubt && t.held >= 0 && at == t.at && s.batch.Len() > r.held[t.held].batch.Len()
		if at < t.at || larger || first && t.at > d.now {
			t.held, t.at = i, at
		}
		if first {
			t.freshWait = true
			return t
		}
	}
	if doubt && waiting > 0 { // a record that has not been tried says more
		t.held, t.at = -1, Never
	} else if _, bytes := r.size(); t.at <= d.now {
		t.freshWait = ordered || !r.wentLast || bytes >= d.pace.flightBytes
	}
	return t
}

// retryAt is when the turn's batch may leave.
func (d *Dispatcher) retryAt(t turn) time.Duration {
	switch {
	case t.held < 0 || !d.hasRoom():
		return Never
	case t.over != nil:
		return d.now
	}
	return max(t.at, d.monitor.pausedUntil, d.pace.limits.nextAt, d.slotAt)
}

// nextRetry returns the turn's batch as a call, or nil if it is not due.
func (d *Dispatcher) nextRetry(t turn) *Call {
	if d.now < d.retryAt(t) {
		return nil
	}
	slot := d.pace.nextSlot(d.now, &d.flight)
	if d.slotAt = slot.leaveAt; d.now < slot.leaveAt {
		return nil
	}
	r := &d.retries
	s := r.held[t.held]
	r.held = slices.Delete(r.held, t.held, t.held+1)
	if d.doubtsJob() && !d.indivisible(s.batch.Len()) && !s.unknown && len(r.held) < mostPartsHeld {
		s = d.drawProbe(s)
	}
	call := d.flight.newCall()
	call.Batch, call.suspect, s.batch = s.batch, s, ringbuf.Batch{}
	return d.launch(call, s.source, slot, noTrial)
}

// searchTime is what a batch should have to spare, so that its good records are on time even if it has to be split.
func (d *Dispatcher) searchTime(records int) time.Duration {
	if !d.retries.gaps.steady() || d.config.NoSplit {
		return 0
	}
	return min(time.Duration(bits.Len(uint(records)))*(d.pace.roundTrip()+d.pace.work(records)), d.config.Deadline/2)
}

// requeueHeld is for the end, when no batch will be tried again.
func (d *Dispatcher) requeueHeld() {
	for _, s := range d.retries.held {
		s.source.Requeue(&s.batch)
	}
	d.retries.held = nil
}
