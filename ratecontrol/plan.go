package ratecontrol

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	unlimited = math.MaxInt
	minPeriod = 5 * time.Millisecond
)

// planner is a policy: it redraws the zones at each key time point.
type planner interface {
	period() time.Duration
	plan(observation) plan
	setDeadline(time.Duration)
}

// observation is what has happened in the current period.
type observation struct {
	now            time.Duration
	early          bool // the input zone filled before the period was over
	arrivalRate    float64
	processingRate float64
	shed           bool
	peakPending    int
	usage          ringbuf.Usage
	jobRate        float64       // by the model
	peakRate       float64       // the most that the job has lately done
	target         time.Duration // from a record's arrival to its answer, while the job keeps up
}

func (o observation) pending() int { return o.usage.Waiting + o.usage.Discard + o.usage.InFlight }

// plan holds until the next key time point. Sizes are in records.
type plan struct {
	predictedRate float64
	capacityRate  float64
	input         int // this many arrivals bring the next key time point forward
	keep          int // waiting records beyond these are shed at once
	discard       int // waiting records to move to the discard area now
	shedDiscard   bool
	ready         int  // free room to grow to
	retain        int  // free room to shrink to
	capacity      int  // the ring's size, if the policy sets one
	samePeriod    bool // the period goes on
}

// tally counts the current period.
type tally struct {
	start, end  time.Duration
	plannedAt   time.Duration
	at          Ledger // at its start
	peakPending int
}

func (d *Dispatcher) keyTimePointDue(now time.Duration) bool {
	return now >= d.tally.end || d.inputZoneFull() && now >= d.earliestKeyTimePoint()
}

func (d *Dispatcher) inputZoneFull() bool {
	return int(d.ledger.Received-d.tally.at.Received) >= d.plan.input
}

// earliestKeyTimePoint leaves enough time to measure a rate.
func (d *Dispatcher) earliestKeyTimePoint() time.Duration {
	return d.tally.plannedAt + d.planner.period()/8
}

func (d *Dispatcher) keyTimePoint(now time.Duration) {
	elapsed := (now - d.tally.start).Seconds()
	arrived := float64(d.ledger.Received - d.tally.at.Received)
	processed := float64(d.ledger.settled[Processed] - d.tally.at.settled[Processed])
	seen := observation{
		now: now, early: now < d.tally.end,
		arrivalRate: arrived / elapsed, processingRate: processed / elapsed,
		shed:        d.ledger.Shed() > d.tally.at.Shed(),
		peakPending: d.tally.peakPending, usage: d.ring.Usage(),
		jobRate: d.pace.sizing.rate, target: d.pace.allowance(d.batchInUse()) + d.gather(),
	}
	if !seen.early {
		d.pace.load.peakRate = max(d.pace.load.peakRate*math.Exp2(-elapsed/peakRateHalfLife.Seconds()), min(seen.processingRate, seen.jobRate))
	}
	seen.peakRate = d.pace.load.peakRate
	d.plan = d.planner.plan(seen)
	d.pace.load.demand = d.plan.predictedRate
	d.pace.resize()
	d.apply(d.plan)
	d.gauges.KeyTimePoints++
	d.tally.plannedAt = now
	if d.plan.samePeriod {
		return
	}

	d.gauges.ArrivalRate, d.gauges.ProcessingRate = seen.arrivalRate, seen.processingRate
	if arrived > 0 {
		d.periodsWithArrivals++
		inTime := processed - float64(d.ledger.Late-d.tally.at.Late)
		d.gauges.MeanP += (min(inTime/arrived, 1) - d.gauges.MeanP) / float64(d.periodsWithArrivals)
	}
	// Periods keep to a grid despite late timers, or a rhythm in the load would drift against them.
	end := d.tally.end + d.planner.period()
	if seen.early || end < now+d.planner.period()/2 {
		end = now + d.planner.period()
	}
	d.tally = tally{start: now, end: end, plannedAt: now, at: d.ledger, peakPending: seen.pending()}
}

// batchInUse is the size of a call at the predicted rate.
func (d *Dispatcher) batchInUse() int {
	return min(d.pace.sizing.records, whole(d.plan.predictedRate*d.gather().Seconds())+1)
}

func (d *Dispatcher) apply(p plan) {
	if !d.config.KeepLate && !d.coping {
		d.ring.Discard(p.discard)
	}
	if p.shedDiscard {
		d.ring.ShedDiscard(d.shedAs(ShedDeadline))
	}
	d.ring.Compact()
	d.ring.Grow(d.bytesOf(p.ready))
	if p.retain != unlimited && d.ring.Shrink(d.bytesOf(p.retain)+ringbuf.SegmentBytes) {
		d.gauges.Shrinks++
	}
	d.noteSize()
}

// noteSize counts growth, whether the plan or an unforeseen arrival caused it.
func (d *Dispatcher) noteSize() {
	held := d.ring.HeldBytes()
	if held >= d.heldBytes+ringbuf.SegmentBytes {
		d.gauges.Grows++
	}
	d.heldBytes = held
	d.gauges.HighWaterBytes = max(d.gauges.HighWaterBytes, held)
}

func (d *Dispatcher) bytesOf(records int) int {
	return whole(float64(records) * d.pace.load.recordBytes)
}

func whole(x float64) int { return int(math.Round(min(x, 1<<40))) }
