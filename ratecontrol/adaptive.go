package ratecontrol

import "time"

const (
	maxAdaptivePeriod = time.Second // memory has to follow the load even when T is long
	shrinkPatience    = 5 * time.Second
	peakRateHalfLife  = 30 * time.Second
	minInputRecords   = 16
)

// adaptivePlanner turns a forecast of arrivals into backlog to keep and room to have ready.
type adaptivePlanner struct {
	deadline  time.Duration
	predictor predictor

	highNeed   int // the most room that was lately needed
	highNeedAt time.Duration
}

func (a *adaptivePlanner) period() time.Duration {
	return min(max(a.deadline, minPeriod), maxAdaptivePeriod)
}

func (a *adaptivePlanner) setDeadline(deadline time.Duration) { a.deadline = deadline }

func (a *adaptivePlanner) plan(o observation) plan {
	predicted := o.arrivalRate // an early key time point has just proved the forecast too low
	if !o.early {
		a.predictor.observe(o.arrivalRate)
		predicted = a.predictor.predict()
	}

	next := plan{predictedRate: predicted, capacityRate: o.jobRate, samePeriod: o.early, keep: a.keep(o, predicted)}
	next.input = whole(1.25*predicted*a.period().Seconds()) + minInputRecords

	// What the job takes at once passes through; only the excess piles up, and for T at most.
	passing := predicted * min(o.target, a.period()).Seconds()
	piling := max(predicted-o.jobRate, 0) * a.period().Seconds()
	mostBacklog := min(predicted*a.deadline.Seconds(), float64(next.keep))
	next.ready = whole(min(passing, predicted*a.deadline.Seconds()) + min(piling, max(mostBacklog-float64(o.usage.Waiting), 0)))
	next.retain = a.retain(o, next.ready)
	return next
}

// keep bounds the backlog of a lane that is shedding already. The job can do
// C·T of it; more is held in case it speeds up, as far as arrivals can supply it.
func (a *adaptivePlanner) keep(o observation, predicted float64) int {
	if !o.shed || o.processingRate == 0 {
		return unlimited
	}
	peak := max(o.peakRate, o.jobRate)
	return whole(min(max(predicted, 2*peak), 4*peak)*a.deadline.Seconds()) + minInputRecords
}

// retain shrinks lazily: only after a calm period, and not below what a recent burst needed.
func (a *adaptivePlanner) retain(o observation, ready int) int {
	need := max(o.peakPending, o.pending()+ready)
	if need >= a.highNeed || o.now-a.highNeedAt > shrinkPatience {
		a.highNeed, a.highNeedAt = need, o.now
	}
	if o.early || o.shed {
		return unlimited
	}
	return a.highNeed - o.pending()
}
