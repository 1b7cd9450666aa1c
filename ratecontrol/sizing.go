package ratecontrol

import (
	"math"
	"sort"
	"time"
)

const (
	// A late record counts as this many lost. It takes the place of another, breaks the promise, and is likelier than a young model thinks.
	lateCost = 4.3
	// Time that a record spends in a call is time for which it cannot wait out a burst. That loses
	// as much of the job's work once in each burst, and bursts are taken to be this many T apart.
	burstSpacing = 7
	// If the job is far slower than it lately was, it may speed up, and the loss counts up to this many times.
	mostRecoveryGain = 6
	// Stores want few requests, so each is charged this share of T besides its measured cost. A free request then takes about T/15.
	// The charge is for each worker up to so many, which makes a pool's calls twice as long.
	requestCharge, chargedWorkers = 0.0003, 4
	// The cost of a request is hard to see through jitter. The charge grows by this many times the spread, up to the second figure.
	chargePerSpread, chargedSpread = 22, 0.3
	// Outside this range, T says nothing of how long a call should be: shorter ones drown in noise, and longer ones only hold memory.
	shortestScale, longestScale = 200 * time.Millisecond, 5 * time.Second
	// Calls under a quota are planned this much larger, since some will be smaller than planned.
	quotaRoom = 1.15
	// Sizes are tried in steps of this factor.
	sizeStep = 1.1
	// Every margin has this share of T, or of a second, for the way from the sender, which the lane does not see.
	unseenShare = 0.008
)

// sizing is the call that gets most records done in time when there are more than enough.
type sizing struct {
	records        int
	margin         margin
	rate           float64 // records per second that such calls get done
	cautious       bool    // the reach held it down, so the job may do far more
	meanOverMedian float64 // of the work
}

// margin is how much longer than its mean work a call takes, at some risk.
type margin struct {
	spread  float64 // as a share of the work, by the model
	overrun float64 // as a share of overrunScale, by experience
}

func (p *pace) withMargin(work time.Duration, m margin) time.Duration {
	return work + seconds(max(m.spread*work.Seconds(), m.overrun*overrunScale(work, p.noise())))
}

// fixedTime is what every call needs besides its work and its wait.
func (p *pace) fixedTime() time.Duration {
	return p.roundTrip() + min(timerSlack, p.deadline/16) + scaled(min(p.deadline, time.Second), unseenShare)
}

// allowance is the time that a record must have left to leave in a call of this size, besides any wait for a worker.
func (p *pace) allowance(records int) time.Duration {
	return p.fixedTime() + p.withMargin(p.work(records), p.sizing.margin)
}

// fitting is the largest call, up to most records, that is done in the time left.
func (p *pace) fitting(left time.Duration, most int, m margin) int {
	left -= p.fixedTime()
	return sort.Search(most, func(n int) bool { return p.withMargin(p.work(n+1), m) > left })
}

// period is the time from one call to the next when they follow as closely as they can.
func (p *pace) period(work time.Duration) time.Duration {
	busy := work
	if !p.overlaps(work) {
		busy += p.roundTrip()
	}
	calls := min(p.maxCalls, p.limits.openCalls())
	return max(busy/time.Duration(p.workers()), (work+p.roundTrip())/time.Duration(calls), scaled(p.limits.spacing(), quotaRoom), time.Microsecond)
}

// scale is the T by which calls and trials are measured.
func (p *pace) scale() time.Duration { return min(max(p.horizon(), shortestScale), longestScale) }

// throughput is the records per second of such calls, less the charge for each request.
func (p *pace) throughput(records int) float64 {
	workers := float64(p.workers())
	charge := requestCharge * p.scale().Seconds() * min(workers, chargedWorkers) * (1 + chargePerSpread*min(p.model.Spread(), chargedSpread))
	return float64(records) / (p.period(p.work(records)).Seconds() + charge/workers)
}

// batchBytes leaves each of the calls that the job needs its share of the memory.
func (p *pace) batchBytes() int {
	return max(min(p.maxBytes, p.limits.batchBytes(), p.flightBytes/min(p.workers()+1, p.maxCalls)), 1)
}

// mostRecords is the largest call that the settings and the job's limits allow.
func (p *pace) mostRecords() int {
	return max(min(p.maxRecords, int(float64(p.batchBytes())/max(p.load.recordBytes, 1))), 1)
}

// resize chooses the size of a call and the risk that it runs.
func (p *pace) resize() {
	var margins [len(risks)]margin
	spread := p.model.Spread()
	p.sizing.meanOverMedian = math.Exp(spread * spread / 2)
	for i, share := range p.overruns.shares() {
		margins[i] = margin{spread: max(math.Exp(risks[i].score*p.model.PredictionSpread())/p.sizing.meanOverMedian-1, 0), overrun: share}
	}
	best, bestValue, most := sizing{records: 1, meanOverMedian: p.sizing.meanOverMedian}, 0.0, min(p.mostRecords(), p.reach.batch)
	for records := 1; ; records = min(whole(math.Ceil(float64(records)*sizeStep)), most) {
		value, risk, fits := p.valueOf(records, &margins)
		if value > bestValue {
			best.records, best.margin, bestValue = records, margins[risk], value
		}
		if !fits || records == most {
			break
		}
	}
	if best.cautious = best.records == p.reach.batch; p.model.Known() {
		best.rate = float64(best.records) / p.period(p.work(best.records)).Seconds()
	}
	p.sizing = best
}

// valueOf is about the records per second that calls of one size get done in time, at the best risk.
func (p *pace) valueOf(records int, margins *[len(risks)]margin) (best float64, risk int, fits bool) {
	work, horizon := p.work(records), p.horizon()
	span := p.period(work) // from the arrival of a batch's first record to that of its last
	switch {
	case records == 1:
		span = 0
	case !p.load.keepsAll && p.load.demand > 0:
		span = min(span, seconds(float64(records)/p.load.demand))
	}
	room := horizon - p.fixedTime() - max(p.lead(work), 0) - span
	if p.slots() > p.workers() { // the call may have to wait for another
		room -= work - p.work(1)
	}
	var needs [len(risks)]time.Duration
	for i, m := range margins {
		needs[i] = p.withMargin(work, m)
	}
	recovery := min(max(2*(p.load.peakRate/(p.sizing.rate+1)-1), 1), mostRecoveryGain)
	throughput, middle := p.throughput(records), 0
	for i, need := range needs {
		if need > room {
			break
		}
		for middle < len(needs)-1 && needs[middle+1] <= need+span/2 {
			middle++
		}
		late := (risks[i].chance + 3*risks[middle].chance) / 4 // the risk is that of the oldest record; the others have longer
		held := recovery * (need - work/2).Seconds() / (burstSpacing * min(horizon, longestScale).Seconds())
		// For a job that is often late whatever is sent, a call is still worth more than none.
		worth := max(1-lateCost*late, (1-late)/lateCost/lateCost)
		if value := throughput * worth / (1 + held); value > best {
			best, risk = value, i
		}
	}
	return best, risk, needs[0] <= room
}
