package ratecontrol

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	thinningsPerDeadline = 24
	// sampledRecordBytes is about what a survivor costs in bookkeeping, since it no longer shares a run.
	sampledRecordBytes = 200
	// Of doomed records, the rules spare this share of a batch. Fewer would each carry a great weight.
	sparedShare = 0.5
)

// SetRules changes the rules. Waiting records keep the classes that they came with.
func (d *Dispatcher) SetRules(rules Rules) {
	if rules.MaxKeys == 0 {
		rules.MaxKeys = DefaultMaxKeys
	}
	d.config.Rules, d.pace.load.keepsAll = rules, rules.any() || !d.shedsForDeadline()
	if d.rehearsal != nil {
		d.rehearsal.SetRules(rules)
	}
}

// thinningDue is when the rules next look at the backlog. They leave a young one
// alone: the job's rate may still be a guess, and there is time enough to choose.
func (d *Dispatcher) thinningDue() time.Duration {
	oldest, ok := d.ring.Oldest()
	if !ok || !d.thinsByRules() {
		return Never
	}
	return max(d.thinnedAt+d.config.Deadline/thinningsPerDeadline, oldest+d.config.Deadline/4)
}

func (d *Dispatcher) thinsByRules() bool {
	return d.config.Rules.any() && d.shedsForDeadline() && d.knowsRate()
}

func (d *Dispatcher) knowsRate() bool {
	return d.Health() == Healthy && d.pace.model.Known() && !d.pace.sizing.cautious
}

// usableTime is the part of T that a record can spend waiting.
func (d *Dispatcher) usableTime() time.Duration {
	return d.pace.horizon() - d.pace.allowance(d.pace.sizing.records) - max(d.pace.lead(d.pace.work(d.pace.sizing.records)), 0)
}

// thinBacklog cuts the backlog by the rules to what the job can do in time, so that little is left for the deadline to shed blindly.
func (d *Dispatcher) thinBacklog() {
	d.thinnedAt = d.now
	rate, usable := d.pace.sizing.rate, d.usableTime()
	interval := d.config.Deadline / thinningsPerDeadline

	// The forecast leaves room for what will pile up before the next look, so each look takes about as much.
	piling := min(max(d.plan.predictedRate-rate, 0), 2*rate) * interval.Seconds()
	budget := whole(rate*(usable*7/8).Seconds() - piling)
	if d.config.Rules.Sample {
		budget = min(budget, whole(float64(d.poolBytes)/4/(d.pace.load.recordBytes+sampledRecordBytes)))
	}
	waiting, _ := d.ring.Waiting()
	d.thin(waiting, max(budget, 1), ShedDeadline)

	// After the job has slowed down, the older part can be beyond it although the whole is not.
	var records, worstRecords, worstBudget int
	for run := range d.ring.Runs() {
		records += run.Count
		if left := run.Arrival + usable - d.now; left > interval && records-whole(rate*left.Seconds()) > worstRecords-worstBudget {
			worstRecords, worstBudget = records, whole(rate*left.Seconds())
		}
	}
	d.thin(worstRecords, max(worstBudget, 1), ShedDeadline)
}

// shedDoomed sheds the records that arrived before cutoff. A sudden slowdown can doom many at once; then the rules spare
// some, at the risk of lateness, so that neither the important ones nor their weight is lost. It returns how many.
func (d *Dispatcher) shedDoomed(cutoff time.Duration) (spared int) {
	if !d.thinsByRules() || d.order.mixed { // a thinning takes the front of the backlog, which is then not the oldest part
		d.shedBefore(cutoff)
		return 0
	}
	doomed := 0
	for run := range d.ring.Runs() {
		if run.Arrival >= cutoff {
			break
		}
		doomed += run.Count
	}
	spared = min(doomed, max(whole(sparedShare*float64(d.pace.sizing.records)), 1))
	d.thin(doomed, spared, ShedDeadline)
	return spared
}

// thin cuts the first records of the backlog down to budget.
func (d *Dispatcher) thin(records, budget int, reason Outcome) {
	if records <= budget {
		return
	}
	t := newThinning(d.config.Rules, d.random, d.ring, records, budget)
	judge := func(run ringbuf.Run) (int, float64) {
		records, weight := t.judge(run)
		if weight != 0 && weight != run.Weight && d.config.Reweighted != nil {
			d.config.Reweighted(Span{run.Seq, records, weight})
		}
		return records, weight
	}
	d.ring.Thin(judge, func(run ringbuf.Run) {
		if d.config.Rules.Sample && !math.IsInf(t.groups[t.members[t.next-1].group].threshold, 1) {
			d.settle(run, ShedSampled)
		} else {
			d.settle(run, reason)
		}
	})
}
