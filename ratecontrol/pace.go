package ratecontrol

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	maxBatchBytes    = 1 << 20 // what web servers take by default
	maxCalls         = 512
	maxWindowRecords = 1 << 24
)

// pace keeps the job busy without building a queue inside it, where records
// are beyond shedding. It lets rate × target records be in flight, where target
// is the round trip of a single record plus a little slack. While the job has
// room, calls come back sooner than target, so the window probes upward by itself.
type pace struct {
	deadline   time.Duration
	shape      shape
	maxCalls   int
	maxRecords int // in a batch

	rate      meter
	usualRate float64 // the rate, smoothed over about a second
	usualAt   time.Duration
	peakRate  float64 // since base was measured
	latency   time.Duration
	base      time.Duration // the round trip of a single record
	baseAt    time.Duration
	needsBase bool
	bridging  bool // base is distance, which overlapping calls can bridge
	ramp      ramp

	overrun   time.Duration // by how much calls have lately outlasted their expected time
	overrunAt time.Duration

	batchBytes int
	search     search
}

// shape is how the window is cut into calls. The search changes it.
type shape struct {
	calls   int // at once
	stretch int // multiplies the slack
}

// sample is one confirmed call.
type sample struct {
	*Call
	now       time.Duration
	latency   time.Duration
	delivered float64 // records that the job finished meanwhile
}

// meter is a rate as a ratio of two sums, which unlike a mean of ratios is not biased by short calls.
type meter struct{ records, seconds float64 }

func (m meter) perSecond() float64 {
	if m.seconds == 0 {
		return 0
	}
	return m.records / m.seconds
}

func newPace(config Config) pace {
	p := pace{deadline: config.Deadline, maxCalls: maxCalls, maxRecords: cmp.Or(config.MaxBatchRecords, unlimited), batchBytes: maxBatchBytes}
	if config.MaxInFlight > 0 {
		p.maxCalls = min(config.MaxInFlight, maxCalls)
	}
	p.shape = shape{calls: min(2, p.maxCalls), stretch: 1}
	p.restart()
	return p
}

// restart forgets how fast the job was.
func (p *pace) restart() {
	p.rate, p.needsBase, p.ramp = meter{}, true, ramp{}
	p.search.interrupt(p)
}

// slackUnit is small against T, yet well above timer noise. It exceeds the round
// trip, so that two calls fit even when the job works on one at a time. And it grows
// with the calls, or many would mean tiny ones whose handling costs more than their records.
func (p *pace) slackUnit() time.Duration {
	small := max(min(p.deadline/32, 50*time.Millisecond), min(p.deadline/8, 4*time.Millisecond))
	if p.shape.calls > 2 { // a pool that stutters needs work queued, or its workers stand idle
		small = max(small, time.Duration(p.shape.calls)*time.Millisecond, min(p.overrun*3/2, p.deadline/6))
	}
	return max(small, p.base+p.base/4)
}

func (p *pace) maxSlack() time.Duration {
	return max(min(max(p.deadline/4, 2*p.base), (p.deadline-p.base)/2), p.deadline/64)
}

func (p *pace) slack() time.Duration {
	return min(p.slackUnit()*time.Duration(p.shape.stretch), p.maxSlack())
}

func (p *pace) target() time.Duration { return p.base + p.slack() }

func (p *pace) leastCalls() int {
	if !p.bridging {
		return 1
	}
	return min(int(math.Round(2*float64(p.target())/float64(p.slack()))), p.maxCalls, 64)
}

// spacing spreads calls over the round trip. Sent in a bunch, they would queue in the job and then leave it idle.
func (p *pace) spacing() time.Duration {
	if p.shape.calls == 1 || p.base < p.slack()/4 {
		return 0
	}
	return p.base / time.Duration(max(p.shape.calls, 3))
}

// window is how many records may be in flight.
func (p *pace) window() int {
	// A job that stutters seems slower. Cutting its window at once would idle it between stutters, and slow it further.
	rate := min(max(p.usualRate, p.rate.perSecond()), 2.5*p.rate.perSecond())
	records := max(rate*p.target().Seconds(), p.ramp.window)
	return int(math.Ceil(min(max(records, 1), maxWindowRecords)))
}

func (p *pace) batchRecords() int {
	records := (p.window() + p.shape.calls - 1) / p.shape.calls
	if !p.ramp.over { // single records say nothing about larger batches
		records = max(records, min(p.window(), 4))
	}
	return min(records, p.maxRecords)
}

// expected is how long a call of this many records is likely to take behind the active ones.
func (p *pace) expected(now time.Duration, records int, active []*Call) time.Duration {
	rate := p.rate.perSecond()
	if rate == 0 {
		return p.base
	}
	// In a pool, a call gets only its share of the rate. In a queue, it
	// waits for what was sent since the job last had nothing to do.
	expected := max(seconds(float64(records*p.shape.calls)/rate), p.base+seconds(float64(records-1)/rate))
	for _, call := range slices.Backward(active) {
		records += call.records
		expected = max(expected, call.start-now+p.base+seconds(float64(records-1)/rate))
	}
	if !p.ramp.over { // the rate is still far below the truth
		return min(expected, p.base+p.slack()*time.Duration(min(records, p.window()))/time.Duration(p.window()))
	}
	return max(expected, seconds(float64(records)/rate))
}

// fitting is how many records can join load and be done in the time left.
func (p *pace) fitting(now, left time.Duration, load int) int {
	spare := left - p.allowance(now, p.base)
	if spare < 0 {
		return 0
	}
	records := whole(math.Floor(spare.Seconds()*p.rate.perSecond())) + 1
	return min(records-load, records/p.shape.calls)
}

// allowance is the time that a record must have left to be worth sending. Fresh records always have it.
func (p *pace) allowance(now, expected time.Duration) time.Duration {
	margin := p.recentOverrun(now)
	if p.shape.calls > 2 { // which worker is free next is a matter of luck
		margin += (expected - p.base) / 4
	}
	margin += min(p.deadline/64, 6*time.Millisecond) + min(time.Millisecond, p.deadline/16)
	base := min(p.base, p.deadline*7/8)
	return min(expected+margin, base+(p.deadline-base)*3/4)
}

func (p *pace) recentOverrun(now time.Duration) time.Duration {
	halfLife := max(p.deadline, 500*time.Millisecond, 30*p.target())
	return time.Duration(float64(p.overrun) * math.Exp2(-float64(now-p.overrunAt)/float64(halfLife)))
}

func (p *pace) observe(s sample) {
	p.observeLatency(s)
	p.observeRate(s)
	p.ramp.observe(p, s)
	p.search.observe(p, s)
}

func (p *pace) observeLatency(s sample) {
	// One hiccup raises the margin a little; repeated ones raise it fast.
	recent := p.recentOverrun(s.now)
	p.overrun, p.overrunAt = recent, s.now
	if !p.needsBase {
		p.overrun = max(recent, min(s.latency-s.expected, 2*recent+p.deadline/16, p.deadline/4))
	}

	// The smoothed latency lowers base, because the luckiest call of an uneven job says little.
	p.latency += (s.latency - p.latency) / 32
	switch alone := s.load == 1 && !s.Probe; {
	case alone && p.base == 0 && s.latency > p.deadline/32 && s.latency < p.deadline/4:
		p.base, p.latency = s.latency, s.latency // the first call may have paid for a connection or a cold job, so ask again
	case alone && p.needsBase && (!p.ramp.over || s.latency > p.base):
		p.base, p.latency, p.needsBase, p.peakRate = s.latency, s.latency, false, 0
	case alone:
		p.base += (s.latency - p.base) / 4
		p.needsBase, p.peakRate = false, 0
	default:
		p.base = min(p.base, p.latency)
	}
	if s.overlapped && s.latency < p.base+p.base/4 {
		p.bridging = true
	}
	p.shape.calls = max(p.shape.calls, p.leastCalls())
	if s.latency <= p.base+p.slack()/4 {
		p.baseAt = s.now
	}
	if p.base > p.deadline/32 && s.now-p.baseAt > max(20*p.deadline, 200*p.base) {
		p.needsBase = true
	}
}

func (p *pace) observeRate(s sample) {
	seen := meter{s.delivered, s.latency.Seconds()}
	if !s.saturated { // a small call behind a large one that is nearly done must not get the credit for both
		seen.seconds = max(s.now-s.workSince, s.latency).Seconds()
	}
	busy := s.saturated || s.latency > p.target()
	switch known := p.rate.perSecond(); {
	case seen.perSecond() > known && (!busy && !s.backlogged || !p.ramp.over || s.latency < p.target()/2 && s.load <= 4*s.records):
		p.rate = seen
	case busy || seen.perSecond() > known: // a lightly loaded job tells nothing about its limit, so it cannot lower the rate
		share := min(float64(s.records)/float64(s.load), 0.5)
		p.rate.records += share * (seen.records - p.rate.records)
		p.rate.seconds += share * (seen.seconds - p.rate.seconds)
	}
	p.usualRate += (p.rate.perSecond() - p.usualRate) * min((s.now-p.usualAt).Seconds(), 1)
	p.usualAt = s.now
	// A fall may mean a slower job or a longer way to it. Only a record sent alone tells which.
	if s.saturated && !p.search.trying() {
		p.peakRate = max(p.peakRate, p.rate.perSecond())
		p.needsBase = p.needsBase || p.rate.perSecond() < p.peakRate/2
	}
}

// tooLarge takes note of a batch that the job refused for its size.
func (p *pace) tooLarge(call *Call) {
	if call.records == 1 {
		p.batchBytes = min(call.bytes-1, maxBatchBytes) // the limit may be anywhere below this record
		return
	}
	p.batchBytes = min(p.batchBytes, call.bytes/2)
}

// relax lets a batch limit that the job once imposed wear off.
func (p *pace) relax() { p.batchBytes = min(p.batchBytes+p.batchBytes/16+1, maxBatchBytes) }

func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }
