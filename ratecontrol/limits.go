package ratecontrol

import (
	"math"
	"time"
)

const (
	// A limit holds for this many times what the refusal cost, before the lane feels for it again.
	// Each refusal that comes of that doubles the hold, so many times at most.
	holdPerCost, mostDoublings = 20, 5
	// A refusal is taken to cost at least this share of T.
	leastCostShare = 1.0 / 16
	// If refusals bring pauses, a limit that does no harm is hardly worth a test: time in which the lane keeps up counts for this share.
	calmShare = 1.0 / 32
	// A limit that has been raised this many times over with no refusal is gone.
	forgottenAt = 16
	// The lane stays this far under a quota that it has worked out.
	quotaShare = 0.95
	// Refusals with no pause cost little, so the quota is first taken to be the highest rate over this time, and is then cut to this share.
	cheapBurst, cheapCut = 100 * time.Millisecond, 0.7
	// Such a refusal is not for the number of calls if this share of the accepted ones found as many.
	usualShare = 0.1
	// One refusal spaces requests by no more than this share of T, since it may have been an accident.
	firstSpacingShare = 0.25
	// A limit on size is found by halving the gap, until the sizes accepted and refused are this close.
	sizePrecision = 1.05
)

// limit is a bound that the job has set by refusing a call. It holds for a while, and then rises until the job refuses again.
type limit struct {
	value     float64 // 0 if there is none
	hold, age time.Duration
	doublings int
}

func (l *limit) current() float64 {
	if l.value == 0 {
		return math.Inf(1)
	}
	return l.value * math.Exp2(max(float64(l.age)/float64(l.hold)-1, 0))
}

func (l *limit) most() int { return int(min(l.current(), math.MaxInt32)) }

func (l *limit) set(value float64, cost time.Duration) {
	if l.value > 0 && l.age > l.hold {
		l.doublings = min(l.doublings+1, mostDoublings)
	}
	l.value, l.hold, l.age = value, scaled(cost, holdPerCost)<<l.doublings, 0
}

func (l *limit) pass(elapsed time.Duration) {
	if l.age += elapsed; l.value > 0 && l.current() > forgottenAt*l.value {
		*l = limit{}
	}
}

// limits is what the job's refusals have shown.
type limits struct {
	requests limit // in a second
	calls    limit // in the job at once
	refused  limit // bytes in a request
	accepted int   // the most bytes in an accepted one

	pausing bool          // a refusal comes with a pause, so the lane must not risk one by prediction
	outage  bool          // the latest refusals were of everything, and show no limit
	lowered bool          // the quota has been, since the last call that was accepted
	suspect int           // the calls in the job at the last refusal that may have been for their number
	nextAt  time.Duration // for a request, by the quota
	sent    requestLog
}

func (l *limits) spacing() time.Duration {
	if l.outage {
		return 0
	}
	return seconds(1 / l.requests.current())
}

// openCalls bounds the calls that are out, including those on their way.
func (l *limits) openCalls() int {
	if l.pausing {
		return l.calls.most()
	}
	return unlimited
}

func (l *limits) batchBytes() int {
	refused := l.refused.most()
	if float64(refused) <= sizePrecision*float64(l.accepted) {
		return l.accepted
	}
	return (refused + l.accepted) / 2
}

// request follows every call's start.
func (l *limits) request(now, elapsed time.Duration, behind bool) {
	if l.pausing && !behind {
		elapsed = scaled(elapsed, calmShare)
	}
	for _, each := range [...]*limit{&l.requests, &l.calls, &l.refused} {
		each.pass(elapsed)
	}
	l.sent.add(now)
	l.nextAt = now + l.spacing()
}

func (l *limits) accept(bytes int) { l.lowered, l.accepted = false, max(l.accepted, bytes) }

func (l *limits) tooLarge(bytes int, deadline time.Duration) {
	if bytes <= l.accepted {
		l.accepted = 0
	}
	l.refused.set(min(float64(bytes), l.refused.current()), deadline)
}

// refusal is a call that the job turned away as busy.
type refusal struct {
	now, pause    time.Duration
	found         int     // other calls in the job
	acceptedShare float64 // of the calls that found as many
	extra         bool    // it was an extra call, which adds to the rate as much as to the calls
	first         bool    // it left after the last refusal was known
	again         bool    // and nothing has been accepted since
}

// busy takes a refusal to be for too many calls at once if so many are new, and else for too many in a second.
// One with no pause may be an accident and costs little, so it takes two of those to set a limit.
func (l *limits) busy(r refusal, deadline time.Duration) (forCalls bool) {
	if l.pausing = r.pause > 0; l.pausing && !r.first {
		return false
	}
	cost := max(r.pause, scaled(deadline, leastCostShare))
	if l.tooMany(r) {
		if r.found < l.calls.most() && (l.pausing || r.found == l.suspect || l.calls.value > 0) {
			l.calls.set(float64(r.found), cost)
		}
		l.suspect = r.found
		return true
	}
	if r.first && (l.pausing || !l.lowered && (r.again || l.outage && l.requests.value > 0)) {
		l.lowerQuota(r, deadline, cost)
	}
	l.nextAt = r.now + l.spacing()/2 // a refused request uses none of the quota
	return false
}

func (l *limits) tooMany(r refusal) bool {
	switch {
	case r.found == 0:
		return false
	case !l.pausing:
		return r.acceptedShare < usualShare || r.found >= l.calls.most()
	case l.requests.value == 0 && (r.found == 1 || r.extra): // a pause is the mark of a quota, so that gets the first chance
		return false
	}
	return r.acceptedShare == 0 || r.found >= l.calls.most()
}

func (l *limits) lowerQuota(r refusal, deadline, cost time.Duration) {
	// A quota commonly allows a burst of what it grants in one pause, or in a second.
	burst, cut := max(r.pause, time.Second), quotaShare
	if !l.pausing {
		burst, cut = cheapBurst, cheapCut
	}
	if rate := quotaShare * l.sent.highestRate(r.now, burst); rate > 0 {
		least := min(1/(firstSpacingShare*deadline.Seconds()), l.requests.current()/2)
		l.requests.set(min(max(rate, least), cut*l.requests.current()), cost)
		l.lowered, l.outage = true, false
	}
}

// failing is told that the job refuses every call. The quota stays in mind, in case it is so low that it looks like that.
func (l *limits) failing() { l.outage, l.calls = true, limit{} }
