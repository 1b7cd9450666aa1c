package ratecontrol

import (
	"cmp"
	"math"
	"time"

	"github.com/tidegate/tidegate/ratecontrol/internal/jobmodel"
)

// DefaultMaxBatchBytes is the MaxBatchBytes of a [Config] that has none.
const DefaultMaxBatchBytes = 16 << 20

const (
	// MaxCalls bounds the connections and goroutines of one lane.
	MaxCalls = 512
	// Records in flight cannot be shed, so they may hold only this part of the memory.
	flightMemoryPart = 8
	// timerSlack is how late a timer or a woken goroutine commonly runs.
	timerSlack = time.Millisecond
	// Errors under this share of T, or of a second if T is longer, are noise to the model.
	noiseShare = 0.01
	// A fit can take a millisecond, so fits are this many times the noise apart.
	noisesPerFit = 3
	// A call is a surprise, which makes for a fit at once, if it misses its prediction by this many spreads.
	surpriseSpreads = 3
	// A job whose quickest call takes this share of T cannot be on time. If records are kept however
	// late, the lane plans for so many times that call, which leaves room for full batches.
	hopelessShare, lateHorizon = 0.9, 4
)

// pace is what a lane knows of its job, and what follows: how large a call should be, and when it should leave.
type pace struct {
	deadline    time.Duration
	keepsLate   bool
	maxCalls    int
	maxRecords  int // in a batch
	maxBytes    int // likewise
	flightBytes int // in all calls together
	load        load

	model         *jobmodel.Model
	fittedAt      time.Duration
	surprised     bool          // since then
	lastBounded   int           // the workers, when the model last saw calls wait
	nextPauseFrom time.Duration // a call that starts earlier and is slow again shows a change, not a pause
	blamedShare   float64
	overruns      overruns
	limits        limits
	trials        trials
	reach         reach

	sizing sizing
}

// load is what the lane tells its pace.
type load struct {
	demand      float64 // records per second that are expected to arrive
	peakRate    float64 // the most that the job has lately done
	recordBytes float64
	keepsAll    bool // a batch is drawn from all that came since the last, and not from the newest
}

func newPace(config Config, poolBytes int, now time.Duration) *pace {
	p := &pace{
		deadline: config.Deadline, keepsLate: config.KeepLate || config.Spool || config.DryRun,
		maxCalls: min(cmp.Or(config.MaxInFlight, MaxCalls), MaxCalls), maxRecords: cmp.Or(config.MaxBatchRecords, unlimited),
		maxBytes: cmp.Or(config.MaxBatchBytes, DefaultMaxBatchBytes), flightBytes: cmp.Or(config.MaxInFlightBytes, poolBytes/flightMemoryPart),
		fittedAt: now, trials: trials{extraAt: now}, reach: reach{batch: 1, load: 1},
	}
	p.model = jobmodel.New(p.noise().Seconds())
	p.resize()
	return p
}

func (p *pace) noise() time.Duration {
	return max(scaled(min(p.deadline, time.Second), noiseShare), 2*timerSlack)
}

// horizon is the time within which the lane plans to finish a record.
func (p *pace) horizon() time.Duration {
	if !p.keepsLate {
		return p.deadline
	}
	if quickest := p.roundTrip() + p.work(1); quickest > scaled(p.deadline, hopelessShare) {
		return lateHorizon * quickest
	}
	return p.deadline
}

func (p *pace) roundTrip() time.Duration { return seconds(p.model.RoundTrip()) }

// work is the mean time for which a call occupies a worker.
func (p *pace) work(records int) time.Duration {
	return seconds(p.model.Work(records) * p.sizing.meanOverMedian)
}

// workers is how many calls the job is known to work on at once.
func (p *pace) workers() int {
	workers, _ := p.model.Workers()
	return min(workers, p.limits.calls.most(), p.maxCalls)
}

// observe learns from an answered call.
func (p *pace) observe(now time.Duration, call *Call) {
	latency, noise := now-call.start, p.noise()
	if p.model.Known() && !call.exploring && call.epoch == p.model.Epoch() {
		p.overruns.add(latency-call.expected, call.work, noise)
	}
	miss := math.Log(float64(max(latency-p.roundTrip(), 0)+noise) / float64(max(call.expected-p.roundTrip(), 0)+noise))
	p.surprised = p.surprised || math.Abs(miss) > surpriseSpreads*p.model.Spread()

	reach, bytes := p.reach.batch, p.limits.batchBytes()
	p.limits.accept(call.bytes)
	// An extra call ends just after the one that it waited for, whose answer may still be on its way.
	refitted := (call.trial != extraCall || call.load == 1) && p.refit(now)
	p.reach.observe(call, latency, p.horizon())
	if refitted || p.reach.batch != reach || p.limits.batchBytes() != bytes {
		p.resize()
	}
}

func (p *pace) refit(now time.Duration) bool {
	changes, epoch := p.model.Changes(), p.model.Epoch()
	if !p.model.Learning() && now-p.fittedAt < noisesPerFit*p.noise() || !p.model.Refit(p.surprised) {
		return false
	}
	p.fittedAt, p.surprised = now, false
	if workers, bounded := p.model.Workers(); bounded {
		p.lastBounded = workers
	}
	switch {
	case p.model.Changes() != changes:
		p.trials.restart()
		p.overruns = overruns{}
	case p.model.Epoch() != epoch:
		p.overruns.fade()
	}
	return true
}

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }

func scaled(d time.Duration, factor float64) time.Duration { return seconds(d.Seconds() * factor) }
