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
	pace      *pace
	monitor   monitor
	flight    flight
	retries   retries
	spool     spool
	aside     aside
	nextSeq   uint64
	ledger    Ledger
	plan      plan
	tally     tally
	gauges    Gauges
	arrivals  arrivals
	ranks     []RankLedger
	random    *rand.Rand
	rehearsal *Dispatcher // in a dry run

	now                 time.Duration
	lastLaunch          time.Duration
	slotAt              time.Duration // no worker is predicted to be free for a call that leaves earlier
	behindUntil         time.Duration
	order               arrivalOrder
	cohorts             []cohort
	pacedUntil          time.Duration // calls that leave earlier would be a bunch
	sheddingUntil       time.Duration
	thinnedAt           time.Duration
	poolBytes           int
	heldBytes           int
	periodsWithArrivals int
	coping              bool
}

// NewDispatcher returns a dispatcher, at time now, whose ring takes its memory from pool.
func NewDispatcher(config Config, pool *ringbuf.Pool, now time.Duration) *Dispatcher {
	d := &Dispatcher{
		config: config, now: now, behindUntil: now - burstSpacing*config.Deadline, lastLaunch: now - max(config.Deadline, config.Gather),
		ring:    ringbuf.New(pool, config.windowLimit()),
		spool:   spool{loaded: ringbuf.New(pool, ringbuf.WindowLimit{})},
		pace:    newPace(config, pool.LimitBytes(), now),
		planner: &adaptivePlanner{deadline: config.Deadline, predictor: config.Forecast.predictor()},
		plan:    plan{input: minInputRecords, keep: unlimited},
		retries: newRetries(),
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
	d.pace.model.SetFloor(d.pace.noise().Seconds())
	d.pace.resize()
	d.tally.end = min(d.tally.end, now+d.planner.period())
	if d.rehearsal != nil {
		d.rehearsal.SetDeadline(now, deadline)
	}
}

// Offer receives records, and returns those that the memory budget had no room
// for. They are not in the ledger: offer them again after making room, or Drop them.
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
	d.pace.load.recordBytes += share * (float64(len(run.Lines))/float64(run.Count) - d.pace.load.recordBytes)

	d.noteArrival(run.Arrival)
	run.Seq = d.nextSeq
	rest = d.ring.Append(run)
	run.Count -= rest.Count
	d.receive(run.Count, run.Class.Rank)
	if d.rehearsal != nil {
		d.rehearseArrival(run)
	}
	waiting, _ := d.ring.Waiting()
	d.tally.peakPending = max(d.tally.peakPending, waiting+d.flight.load)
	d.noteSize()
	return rest
}

// Drop receives records and settles them at once. As [Processed], they are no load on the job.
func (d *Dispatcher) Drop(now time.Duration, run ringbuf.Run, reason Outcome) {
	d.advance(now)
	run.Seq = d.nextSeq
	if reason == Processed {
		d.book(run.Count, run.Class.Rank)
	} else {
		d.receive(run.Count, run.Class.Rank)
	}
	d.settle(run, reason)
}

func (d *Dispatcher) accountOf(rank uint8) *RankLedger {
	for int(rank) >= len(d.ranks) {
		d.ranks = append(d.ranks, RankLedger{})
	}
	return &d.ranks[rank]
}

func (d *Dispatcher) receive(records int, rank uint8) {
	d.book(records, rank)
	d.countArrivals(records)
}

func (d *Dispatcher) book(records int, rank uint8) {
	d.ledger.Received, d.nextSeq = d.ledger.Received+uint64(records), d.nextSeq+uint64(records)
	d.accountOf(rank).Received += uint64(records)
}

// Wake is when to call Next again if nothing else happens first.
func (d *Dispatcher) Wake() time.Duration {
	if d.atRest() {
		return Never
	}
	wake := min(d.tally.end, d.nextLaunch(), d.thinningDue())
	for _, s := range d.retries.held {
		wake = min(wake, d.expiresAt(s))
	}
	if d.inputZoneFull() {
		wake = min(wake, d.earliestKeyTimePoint())
	}
	if call := d.flight.oldestActive(); call != nil {
		wake = min(wake, d.overdueAt(call)+1)
	}
	if oldest, ok := d.oldestWaiting(); ok && d.shedsForDeadline() && !d.thinsByRules() {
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
	d.noteSilence()
	d.expireHeld()
	if oldest, ok := d.oldestWaiting(); ok && oldest < now-d.config.Deadline && d.shedsForDeadline() && !d.thinsByRules() {
		d.shedBefore(now - d.config.Deadline)
		d.findOldest()
	}
	if d.keyTimePointDue(now) {
		d.keyTimePoint(now)
	}
	if waiting, _ := d.ring.Waiting(); waiting > d.plan.keep && d.shedsForDeadline() && !d.config.Rules.any() {
		d.ring.ShedOldest(waiting-d.plan.keep, d.shedAs(ShedDeadline))
	}
}

// shedsForDeadline is false under the paper's policy too, which sheds only at key time points.
func (d *Dispatcher) shedsForDeadline() bool {
	return d.config.Policy != Paper && !d.config.KeepLate && !d.coping
}

// SetCoping says whether the job can speed up as far as its backlog demands. While it can, its past speed is no reason to shed.
func (d *Dispatcher) SetCoping(coping bool) {
	if coping != d.coping {
		d.coping = coping
		d.SetRules(d.config.Rules)
	}
}

func (d *Dispatcher) pending() int {
	usage := d.ring.Usage()
	loaded := d.spool.loaded.Usage()
	return usage.Waiting + usage.Discard + usage.InFlight + d.spool.unloaded.Len() + loaded.Waiting + loaded.InFlight + d.aside.records
}
