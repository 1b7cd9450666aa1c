package ratecontrol

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A smaller batch may be sent to save old records if it has this share of the best one's throughput, and
	// this share of its size unless the backlog is down to so many batches. Many tiny calls would upset the job.
	savingThroughput, savingSize, lastBatches = 0.88, 0.3, 3
	// It must also do this many times the arrivals of the latest part of T, or the backlog would never get younger.
	drainFactor, latestShare = 1.2, 1.0 / 8
	// A large call would never fit with the usual margin for a job with much jitter, and has this one.
	largeMargin = 0.1
	// Arrivals this close, as a share of T, are kept or shed together.
	cohortShare = 1.0 / 256
	// A model that lets nothing leave cannot be corrected, so a record goes anyway after this many T.
	starvedDeadlines = 4
)

// cohort is waiting records of about one age.
type cohort struct {
	arrival time.Duration // of the oldest
	records int
	batch   int // the call that could begin with them
}

// chooseBatch sheds what is too old for the next call, and returns that call's size.
func (d *Dispatcher) chooseBatch(most int, wait time.Duration, kind trial) (records int) {
	p := d.pace
	waiting, _ := d.ring.Waiting()
	oldest, _ := d.oldestWaiting()
	most = min(most, waiting)
	left := p.horizon() - wait - d.now // plus its arrival, is what a record has
	if kind == boldCall || oldest+left >= p.allowance(most) {
		return most
	}
	if c, ok := d.firstCohort(most, left, kind); ok {
		return max(d.shedDoomed(c.arrival), c.batch)
	}
	stuck := p.allowance(1) > scaled(p.horizon(), hopelessShare) || d.now-d.lastLaunch > starvedDeadlines*p.horizon()
	switch {
	case kind != noTrial:
		return 0
	case stuck && d.flight.active() == 0 || d.Health() != Healthy:
		return max(d.shedDoomed(d.cohorts[len(d.cohorts)-1].arrival), 1)
	}
	return max(d.shedDoomed(Never), 1)
}

// firstCohort is where the next call should begin. Old records allow only a small call, so it weighs their loss against the job's throughput.
func (d *Dispatcher) firstCohort(most int, left time.Duration, kind trial) (_ cohort, ok bool) {
	p, cohorts := d.pace, d.listCohorts()
	latest, span := 0, scaled(d.config.Deadline, latestShare)
	for i := len(cohorts) - 1; i >= 0 && cohorts[i].arrival > d.now-span; i-- {
		latest += cohorts[i].records
	}
	safety := p.sizing.margin
	if kind == largeCall {
		safety = margin{spread: min(safety.spread, largeMargin)}
	}
	waiting, _ := d.ring.Waiting()
	best, largest, rest := 0.0, 0, waiting
	for i := range cohorts {
		c := &cohorts[i]
		c.batch = p.fitting(c.arrival+left, min(most, rest), safety)
		if best, largest = max(best, p.throughput(c.batch)), max(largest, c.batch); c.batch == min(most, rest) {
			break
		}
		rest -= c.records
	}

	enough, least := min(max(drainFactor*float64(latest)/span.Seconds(), savingThroughput*best), best), max(savingSize*float64(largest), 1)
	switch {
	case d.config.Rules.any(): // they choose what goes, and age must not do it for them
		enough, least = savingSize*best, 1
	case kind == largeCall:
		enough = best
	case waiting <= lastBatches*most:
		least = 1
	}
	i := slices.IndexFunc(cohorts, func(c cohort) bool { return float64(c.batch) >= least && p.throughput(c.batch) >= enough })
	return cohorts[max(i, 0)], i >= 0
}

// listCohorts returns them oldest first.
func (d *Dispatcher) listCohorts() []cohort {
	width := scaled(d.config.Deadline, cohortShare)
	d.cohorts = d.cohorts[:0]
	for run := range d.ring.Runs() {
		if last := len(d.cohorts) - 1; last >= 0 && run.Arrival >= d.cohorts[last].arrival && run.Arrival < d.cohorts[last].arrival+width {
			d.cohorts[last].records += run.Count
		} else {
			d.cohorts = append(d.cohorts, cohort{arrival: run.Arrival, records: run.Count})
		}
	}
	if d.order.mixed {
		slices.SortFunc(d.cohorts, func(a, b cohort) int { return cmp.Compare(a.arrival, b.arrival) })
	}
	return d.cohorts
}
