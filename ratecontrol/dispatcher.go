package ratecontrol

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// Never is the wake time of a dispatcher with nothing to do.
const Never = time.Duration(math.MaxInt64)

// Dispatcher runs one lane: it takes records in, hands out calls and settles each record.
type Dispatcher struct {
	config    Config
	ring      *ringbuf.Ring
	planner   planner
	pace      pace
	monitor   monitor
	flight    flight
	spool     spool
	nextSeq   uint64
	ledger    Ledger
	plan      plan
	tally     tally
	gauges    Gauges
	ranks     []RankLedger
	random    *rand.Rand
	rehearsal *Dispatcher // in a dry run

	now                 time.Duration
	lastLaunch          time.Duration
	sheddingUntil       time.Duration
	meanRecordBytes     float64
	thinnedAt           time.Duration
	poolBytes           int
	heldBytes           int
	periodsWithArrivals int
}

// NewDispatcher returns a dispatcher, at time now, whose ring takes its memory from pool.
func NewDispatcher(config Config, pool *ringbuf.Pool, now time.Duration) *Dispatcher {
	d := &Dispatcher{
		config: config, now: now, lastLaunch: now - config.Deadline,
		ring:    ringbuf.New(pool, config.windowLimit()),
		spool:   spool{loaded: ringbuf.New(pool, ringbuf.WindowLimit{})},
		pace:    newPace(config),
		planner: &adaptivePlanner{deadline: config.Deadline, predictor: new(panel)},
		plan:    plan{input: minInputRecords, keep: unlimited},
		gauges:  Gauges{MeanP: 1},
		random:  rand.New(rand.NewPCG(config.Seed, 0)), poolBytes: pool.LimitBytes(),
	}
	if config.DryRun {
		d.config.KeepLate, d.rehearsal = true, NewDispatcher(Config{Deadline: config.Deadline, Seed: config.Seed}, pool, now)
	}
	d.SetRules(config.Rules)
	if config.Policy == Paper {
		capacity := paperFirstBuffer + config.Window.Records
		d.planner = &paperPlanner{deadline: config.Deadline, window: config.Window.Records, capacity: capacity}
		d.plan = plan{input: paperFirstBuffer, keep: unlimited, capacity: capacity}
	}
	d.tally = tally{start: now, plannedAt: now, end: now + d.planner.period()}
	return d
}

// SetDeadline changes T, for the waiting records too.
func (d *Dispatcher) SetDeadline(now, deadline time.Duration) {
	d.advance(now)
	d.config.Deadline, d.pace.deadline, d.plan.keep = deadline, deadline, unlimited
	d.planner.setDeadline(deadline)
	d.tally.end = min(d.tally.end, now+d.planner.period())
	if d.rehearsal != nil {
		d.rehearsal.SetDeadline(now, deadline)
	}
}

// Offer receives records, and returns those that the memory budget had no room
// for. They are not in the ledger: offer them again after making room, or Drop them.
// Arrival times should not go back: a record behind younger ones may leave too late.
func (d *Dispatcher) Offer(now time.Duration, run ringbuf.Run) (rest ringbuf.Run) {
	if now != d.now { // many runs come at one time
		d.advance(now)
	}
	if run.Count == 0 {
		return run
	}
	if now-run.Arrival > d.config.Deadline && d.shedsForDeadline() {
		d.Drop(now, run, ShedDeadline)
		return ringbuf.Run{}
	}
	share := max(float64(run.Count)/float64(d.ledger.Received+uint64(run.Count)), min(float64(run.Count)/4096, 1))
	d.meanRecordBytes += share * (float64(len(run.Lines))/float64(run.Count) - d.meanRecordBytes)

	run.Seq = d.nextSeq
	rest = d.ring.Append(run)
	run.Count -= rest.Count
	if d.receive(run); d.rehearsal != nil {
		d.rehearseArrival(run)
	}
	waiting, _ := d.ring.Waiting()
	d.tally.peakPending = max(d.tally.peakPending, waiting+d.flight.load)
	d.noteSize()
	return rest
}

// Drop receives records and sheds them at once.
func (d *Dispatcher) Drop(now time.Duration, run ringbuf.Run, reason Outcome) {
	d.advance(now)
	run.Seq = d.nextSeq
	d.receive(run)
	d.settle(run, reason)
}

func (d *Dispatcher) receive(run ringbuf.Run) {
	for int(run.Class.Rank) >= len(d.ranks) {
		d.ranks = append(d.ranks, RankLedger{})
	}
	d.ledger.Received, d.nextSeq = d.ledger.Received+uint64(run.Count), d.nextSeq+uint64(run.Count)
	d.ranks[run.Class.Rank].Received += uint64(run.Count)
}

// Next returns a call to make now, or nil.
func (d *Dispatcher) Next(now time.Duration) *Call {
	d.advance(now)
	if d.rehearsal != nil {
		d.rehearse(0)
	}
	if now >= d.thinningDue() {
		d.thinBacklog()
	}
	if now < d.nextLaunch() {
		return nil
	}
	probe, records, source := d.monitor.health() != Healthy, d.nextBatchRecords(), d.source()
	waiting, _ := source.Waiting()
	expected := d.pace.expected(now, min(records, waiting), d.flight.calls[d.flight.overdue:])
	d.shedDoomed(d.pace.allowance(now, expected), records/4)
	waiting, _ = source.Waiting()
	if waiting == 0 {
		return nil
	}

	call := d.flight.newCall()
	call.source = source
	source.Take(&call.Batch, records, d.batchBytes())
	d.flight.launch(call, now)
	call.Probe, call.expected = probe, expected
	waiting, _ = source.Waiting()
	call.backlogged = waiting > 0
	call.sizeBound = call.backlogged && (call.records < records || call.records == d.pace.maxRecords)
	call.saturated = call.backlogged && !probe && !d.pace.needsBase && !d.hasRoom() &&
		(call.sizeBound || 4*call.load >= 3*min(d.pace.window(), d.pace.batchRecords()*d.pace.shape.calls))
	call.overlapped = d.flight.active() > 1 && now-d.lastLaunch < d.pace.base/2
	d.lastLaunch = now
	return call
}

func (d *Dispatcher) nextBatchRecords() int {
	if d.monitor.health() != Healthy || d.pace.needsBase {
		return 1
	}
	records := d.pace.batchRecords()
	// At the end of a backlog, a smaller batch can save records that a full one would make late.
	if waiting, _ := d.ring.Waiting(); waiting < 2*records && d.shedsForDeadline() && d.source() == d.ring {
		oldest, _ := d.ring.Oldest()
		if fitting := d.pace.fitting(d.now, oldest+d.config.Deadline-d.now, d.flight.load); 4*fitting >= records {
			return min(records, fitting)
		}
	}
	return records
}

// Complete takes a call back. The caller must not touch it afterwards.
func (d *Dispatcher) Complete(now time.Duration, call *Call, result Result) {
	d.advance(now)
	d.flight.land(call)
	switch result.Verdict {
	case Confirmed:
		d.confirm(call)
	case Failed:
		d.monitor.fail(now, d.config.Deadline, result.RetryAfter)
		d.pace.search.interrupt(&d.pace)
		call.source.Requeue(&call.Batch)
	case TooLarge:
		d.monitor.answer(call)
		d.pace.tooLarge(call)
		if call.records == 1 {
			d.shedCall(call, ShedRefused)
		}
		call.source.Requeue(&call.Batch)
	case Refused:
		d.learn(call)
		d.shedCall(call, ShedRefused)
	case Unanswered:
		if !d.config.KeepLate && !d.config.Spool && call.source == d.ring {
			d.shedCall(call, ShedUnconfirmed)
		}
		call.source.Requeue(&call.Batch)
	}
}

// Wake is when to call Next again if nothing else happens first.
func (d *Dispatcher) Wake() time.Duration {
	if d.atRest() {
		return Never
	}
	wake := min(d.tally.end, d.nextLaunch(), d.thinningDue())
	if d.inputZoneFull() {
		wake = min(wake, d.earliestKeyTimePoint())
	}
	if call := d.flight.oldestActive(); call != nil {
		wake = min(wake, call.start+d.config.Deadline+1)
	}
	if oldest, ok := d.ring.Oldest(); ok && d.shedsForDeadline() && !d.thinsByRules() {
		wake = min(wake, max(oldest+d.config.Deadline+1, d.now+d.config.Deadline/16))
	}
	return max(wake, d.now+1)
}

func (d *Dispatcher) atRest() bool {
	usage := d.ring.Usage()
	hasSpare := usage.SpareBytes > ringbuf.SegmentBytes && d.config.Policy != Paper
	return d.pending() == 0 && !hasSpare && !d.Shedding() && d.ledger.Received == d.tally.at.Received &&
		d.gauges.ArrivalRate == 0 && d.gauges.ProcessingRate == 0 && d.plan.predictedRate < 0.01
}

// advance does what the passing of time alone brings about.
func (d *Dispatcher) advance(now time.Duration) {
	d.now = now
	for call := d.flight.oldestActive(); call != nil && now-call.start > d.config.Deadline; call = d.flight.oldestActive() {
		d.flight.markOverdue(call)
		if d.monitor.miss(call); d.monitor.stalled {
			d.pace.restart()
		}
	}
	if !d.thinsByRules() {
		d.expire(0)
	}
	if d.keyTimePointDue(now) {
		d.keyTimePoint(now)
	}
	if waiting, _ := d.ring.Waiting(); waiting > d.plan.keep && d.shedsForDeadline() && !d.config.Rules.any() {
		d.ring.ShedOldest(waiting-d.plan.keep, d.shedAs(ShedDeadline))
	}
}

// shedsForDeadline is false under the paper's policy too, which sheds only at key time points.
func (d *Dispatcher) shedsForDeadline() bool { return d.config.Policy != Paper && !d.config.KeepLate }

// expire sheds the waiting records that have less than allowance left.
func (d *Dispatcher) expire(allowance time.Duration) {
	cutoff := d.now + allowance - d.config.Deadline
	if oldest, ok := d.ring.Oldest(); ok && oldest < cutoff && d.shedsForDeadline() {
		d.ring.ShedBefore(cutoff, d.shedAs(ShedDeadline))
	}
}

// nextLaunch is the earliest time for another call, as things stand.
func (d *Dispatcher) nextLaunch() time.Duration {
	const worthACallBytes = 256 << 10
	records, bytes := d.source().Waiting()
	switch {
	case records == 0 || !d.hasRoom():
		return Never
	case d.pace.needsBase || records >= d.pace.batchRecords() || bytes >= min(worthACallBytes, d.batchBytes()):
		return max(d.monitor.pausedUntil, d.lastLaunch+d.pace.spacing())
	}
	// A trickle is gathered for a moment: a call for each record would cost both sides more than the record.
	return max(d.monitor.pausedUntil, d.lastLaunch+max(d.pace.spacing(), min(d.config.Deadline/40, 25*time.Millisecond)))
}

func (d *Dispatcher) hasRoom() bool {
	if limit := d.config.MaxInFlight; limit > 0 && len(d.flight.calls) >= limit {
		return false
	}
	if d.pace.needsBase || d.monitor.health() != Healthy {
		return d.flight.active() == 0
	}
	if limit := d.config.MaxInFlightBytes; limit > 0 && d.flight.bytes >= limit {
		return false
	}
	return d.flight.active() < d.pace.shape.calls && d.flight.load < d.pace.window()
}

func (d *Dispatcher) batchBytes() int {
	if limit := d.config.MaxInFlightBytes; limit > 0 {
		return min(d.pace.batchBytes, limit/d.pace.shape.calls)
	}
	return d.pace.batchBytes
}

func (d *Dispatcher) pending() int {
	usage := d.ring.Usage()
	loaded := d.spool.loaded.Usage()
	return usage.Waiting + usage.Discard + usage.InFlight + d.spool.unloaded + loaded.Waiting + loaded.InFlight
}

// learn feeds an answered call to the pace. An overdue one would only mislead it.
func (d *Dispatcher) learn(call *Call) {
	d.flight.delivered, d.flight.deliveredAt = d.flight.delivered+uint64(call.records), d.now
	d.monitor.answer(call)
	if d.rehearsal != nil {
		d.rehearse(call.records)
	}
	if !call.overdue {
		delivered := min(int(d.flight.delivered-call.deliveredAtStart), call.load)
		d.pace.observe(sample{Call: call, now: d.now, latency: max(d.now-call.start, time.Microsecond), delivered: float64(delivered)})
	}
}
