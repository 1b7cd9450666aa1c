package ratecontrol

import (
	"math"
	"time"
)

const (
	// Extra calls are this many T apart while the lane is behind. While it keeps up, the pause doubles up to the second figure.
	extraPause, longestExtraPause = 1.5, 64
	// One that comes back this share, and twice so many spreads, sooner than predicted seems to have found a new worker, and the next follows after this pause.
	passingShare, passingSpreads, passingPause = 0.6, 2.5, 0.25
	// They may take one part in so many of the job's time, or of its quota.
	extraBudget = 60
	// A large call is at least this many times any before it. A smaller step would show nothing.
	leastStep = 1.5
	// It is predicted to take this share of T. The rest is for its records to arrive.
	largeShare = 0.8
	// Trials of size lose records, so they wait until many more have been lost anyway, counted with the cube of the overload.
	// A large call loses the backlog, and a bold one its own records. So under three times the capacity, a bold call
	// makes one record in a thousand late; under twelve times, which is likelier to be the model's fault, it comes at once.
	largeBudget, boldBudget, mostOverload = 200, 25_000, 12
	// A bold call that shows nothing makes the next wait this many times as long, so many times over.
	// So does a large call that the model predicted to within this share.
	boldBackoff, mostBackoffs, exactShare = 4, 4, 0.02
	// A trial of size that ends this share, and this many spreads, sooner than predicted is followed by one that would take T at its rate.
	promisingShare, promisingSpreads = 0.25, 1.3
)

// trial is a call that the model does not ask for. The model can only be corrected by calls that it would not make itself.
type trial uint8

const (
	noTrial trial = iota
	// extraCall is a single record, sent while all workers are busy. It shows whether there are more, and what a request costs.
	extraCall
	// largeCall is as large as can be on time. It shows whether the cost flattens.
	largeCall
	// boldCall is larger than that, and late unless the cost flattens.
	boldCall
)

// trials times them.
type trials struct {
	extraAt     time.Duration
	calmPause   float64 // in T
	passedQueue bool    // the last extra call did

	largest      int // records in a call since the last bold one
	lost, done   int // records since then
	lostAtLarge  int
	bolds        int
	promisedRate float64 // records per second of the last trial of size, if it was promising
}

// restart follows a change of the job.
func (t *trials) restart() { t.calmPause, t.largest, t.bolds, t.promisedRate = 0, 0, 0, 0 }

func (t *trials) made(now time.Duration, kind trial) {
	switch kind {
	case extraCall:
		t.extraAt, t.calmPause = now, min(2*max(t.calmPause, extraPause), longestExtraPause)
	case largeCall:
		t.lostAtLarge, t.promisedRate = t.lost, 0
	case boldCall:
		*t = trials{extraAt: t.extraAt, calmPause: t.calmPause, bolds: t.bolds + 1}
	}
}

func (t *trials) answered(call *Call, latency time.Duration, spread float64) {
	t.done += call.records
	switch early := call.expected - latency; {
	case call.trial == extraCall:
		t.passedQueue = early > scaled(call.expected, max(2*(1-math.Exp(-passingSpreads*spread)), passingShare))
	case call.trial != noTrial && early > scaled(call.work, max(promisingShare, 1-math.Exp(-promisingSpreads*spread))):
		t.promisedRate = float64(call.records) / max(latency, timerSlack).Seconds()
	case call.trial == largeCall && early.Abs() < scaled(call.work, exactShare):
		t.bolds++
	}
}

func (d *Dispatcher) mayTry() bool {
	return d.pace.model.Known() && !d.pace.sizing.cautious && !d.pace.model.InFlux() && d.Health() == Healthy
}

// sizeTrial is the large or bold call that is due, if any.
func (d *Dispatcher) sizeTrial() (kind trial, records int) {
	p, t := d.pace, &d.pace.trials
	waiting, _ := d.source().Waiting()
	most := min(waiting, p.mostRecords())
	if !d.mayTry() || float64(most) < leastStep*float64(p.sizing.records) || d.flight.hasSizeTrial() {
		return noTrial, 0
	}
	next := whole(math.Ceil(leastStep * float64(max(t.largest, p.sizing.records))))
	onTime := p.fitting(p.fixedTime()+scaled(p.horizon()-p.fixedTime(), largeShare), p.mostRecords(), margin{})
	large, bold := min(onTime, p.reach.batch, most), min(2*max(onTime, p.sizing.records)<<(2*(t.bolds%2)), most)
	weight := math.Pow(min(1+float64(t.lost)/float64(t.done+1), mostOverload), 3)
	// A lane that may not shed its backlog by age would make all of it late for a large call.
	affordable := d.shedsForDeadline() && !d.config.Rules.any() || d.source() != d.ring
	oldest, _ := d.oldestWaiting()
	free := p.fitting(scaled(oldest+p.horizon()-d.now, largeShare), large, p.sizing.margin)
	if d.config.KeepLate && !d.config.DryRun && d.now-oldest > p.horizon() { // they are late whatever is sent
		free = large
	}
	switch {
	case (1-promisingShare)*t.promisedRate*p.work(next).Seconds() > float64(next): // and the model has not taken it in
		return boldCall, min(max(next, whole(t.promisedRate*p.horizon().Seconds())), most)
	case free >= next: // the trial loses nothing
		return largeCall, free
	case !d.behind() || t.done < onTime: // the loss so far may be a backlog that was old when it came
		return noTrial, 0
	case affordable && large >= next && weight*float64(t.lost-t.lostAtLarge) >= largeBudget*float64(waiting):
		return largeCall, large
	case weight*float64(t.lost) >= boldBudget*float64(bold)*math.Pow(boldBackoff, float64(min(t.bolds, mostBackoffs))):
		return boldCall, bold
	}
	return noTrial, 0
}

// extraDue reports whether to send an extra call now. It is made in troughs too, so that the job's shape is known before a burst.
func (d *Dispatcher) extraDue() bool {
	p, t, f := d.pace, &d.pace.trials, &d.flight
	pause := extraPause
	switch {
	case !d.behind():
		pause = max(pause, t.calmPause)
	case t.passedQueue:
		pause = passingPause
	}
	waited := d.now - t.extraAt
	if waited < scaled(p.scale(), pause) || !d.mayTry() || waited < extraBudget*max(p.work(1)/time.Duration(p.workers()), p.limits.spacing()) {
		return false
	}
	if min(p.limits.calls.most(), p.maxCalls) <= p.workers() { // there is no room for more, but it still shows the cost of a request
		return d.behind() && f.active() < p.workers() && waited >= scaled(p.scale(), pause*burstSpacing/2)
	}
	if f.active() == 0 {
		return false
	}
	// Where the workers are known, any moment at which all are busy will do. Otherwise it must find the last call at work on its records.
	last := f.calls[len(f.calls)-1]
	_, bounded := p.model.Workers()
	allBusy := d.behind() && f.active() >= p.workers() && (bounded || last.records <= firstCalls[1])
	return d.now-last.start >= timerSlack && (allBusy || d.now-last.start < (last.work-p.work(1))/2)
}
