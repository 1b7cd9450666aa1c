package ratecontrol

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// settle is the one step that every outcome passes through.
func (d *Dispatcher) settle(run ringbuf.Run, outcome Outcome) {
	if outcome == ShedDeadline || outcome == ShedMemory || outcome == ShedSampled {
		d.fallBehind(run.Count)
	}
	if d.config.Spool && (outcome == ShedDeadline || outcome == ShedMemory) {
		d.spool.add(run)
		return
	}
	d.ledger.Settle(outcome, run.Count, run.Weight, d.now-run.Arrival > d.config.Deadline)
	if rank := d.accountOf(run.Class.Rank); outcome == Processed {
		rank.Processed += uint64(run.Count)
	} else {
		rank.Shed, d.sheddingUntil = rank.Shed+uint64(run.Count), d.now+max(d.planner.period(), time.Second)
	}
	if d.config.Settled != nil {
		d.config.Settled(run, outcome, d.now)
	}
}

func (d *Dispatcher) shedAs(reason Outcome) func(ringbuf.Run) {
	return func(run ringbuf.Run) { d.settle(run, reason) }
}

func (d *Dispatcher) confirm(source *ringbuf.Ring, batch *ringbuf.Batch) {
	for _, run := range batch.Runs {
		d.settle(run, Processed)
	}
	source.Confirm(batch)
	if source != d.ring && d.spooled() == 0 {
		source.Shrink(0)
	}
}

func (d *Dispatcher) shedBatch(source *ringbuf.Ring, batch *ringbuf.Batch, reason Outcome) {
	for _, run := range batch.Runs {
		d.settle(run, reason)
	}
	source.Release(batch)
}

// ReleaseSpare gives the ring's free segments back to the pool, and reports whether there were any.
func (d *Dispatcher) ReleaseSpare() bool {
	if !d.ring.Shrink(0) {
		return false
	}
	d.gauges.Shrinks++
	d.noteSize()
	return true
}

// Relieve gives memory back under pressure: wasted space and the window zone
// first, then the oldest records or those that the rules choose. It reports whether it had anything to give.
// With KeepLate, but for a dry run or a spool, it gives no records. With History, it leaves the window zone alone.
func (d *Dispatcher) Relieve(now time.Duration) bool {
	d.advance(now)
	usage := d.ring.Usage()
	switch {
	case usage.Window > 0 && !d.config.History:
		d.ring.ClearWindow()
	case usage.Discard > 0:
		d.ring.ShedDiscard(d.shedAs(ShedMemory))
	case d.config.KeepLate && !d.config.DryRun && !d.config.Spool:
		return false
	case d.config.Rules.any() && !d.config.KeepLate && usage.WaitingBytes > 8*ringbuf.SegmentBytes:
		d.thin(usage.Waiting, usage.Waiting*7/8, ShedMemory)
		d.ring.Squeeze()
	case usage.Waiting > 0:
		d.ring.ShedOldest(max(usage.Waiting*ringbuf.SegmentBytes/usage.WaitingBytes, 1), d.shedAs(ShedMemory))
	default:
		return false
	}
	d.ring.Shrink(0)
	d.noteSize()
	return true
}

// Close settles all that is pending: calls that are out as unconfirmed, the rest
// as shutdown. Those calls keep their bytes, and must not be passed to Complete. With a spool, use Suspend.
func (d *Dispatcher) Close(now time.Duration) {
	d.now = now
	d.ring.ShedDiscard(d.shedAs(ShedDeadline))
	var outliving Backlog
	giveUp := func(run ringbuf.Run, reason Outcome) {
		if d.config.Outlives != nil && d.config.Outlives(run) {
			outliving.putRuns(run)
		} else {
			d.settle(run, reason)
		}
	}
	d.retries.held = slices.DeleteFunc(d.retries.held, func(s *suspect) bool {
		return (d.config.Outlives == nil || !d.config.Outlives(s.batch.Runs[0])) && d.refuseIfLikelyBad(s)
	})
	for _, run := range d.aside.runs {
		giveUp(run, ShedRefused)
	}
	d.requeueHeld()
	d.ring.ShedOldest(unlimited, func(run ringbuf.Run) { giveUp(run, ShedShutdown) })
	for _, call := range d.flight.calls {
		for _, run := range call.Batch.Runs {
			giveUp(run, ShedUnconfirmed)
		}
	}
	d.abandonRings(outliving)
}
