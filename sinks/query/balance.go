package query

import (
	"math"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks"
)

const (
	// The backlog is to be done with this share of the deadline to spare, so that the lane sees no need to shed.
	spareShare = 0.5
	// However late it is, the backlog gets this share of the deadline.
	leastTimeShare   = 0.1
	longestCallShare = 0.3
	// A query always keeps this share of its records, and a join that of its keys, of which there are fewer.
	leastShare, leastKeyShare = 0.002, 0.03
	// Costs are averaged over about this many records.
	costMemory = 4096
	tolerance  = 1.001
)

// load is what a query costs for each record that it is given.
type load struct {
	share      float64 // of the records that it keeps
	thinsByKey bool
	perRecord  average
	booked     time.Duration
}

// average is a ratio of two sums that forget.
type average struct{ sum, weight float64 }

func (a *average) add(sum, weight, fading float64) {
	a.sum, a.weight = a.sum*fading+sum, a.weight*fading+weight
}

func (a *average) value() float64 { return a.sum / max(a.weight, 1) }

func (j *job) cost() (cost time.Duration) {
	for _, n := range j.nodes {
		cost += n.cost
	}
	return cost
}

// balance shares the CPU among the queries, so that only those over an even share are thinned.
type balance struct {
	call    sinks.Call
	pausing bool // it sets no more held records free in this call
	copes   bool // thinning alone gets the backlog done in time

	shared  average // nanoseconds for each record that belong to no query
	all     average // likewise, with those of the queries
	stretch average // the time that passes for each nanosecond of work: under 1 with several cores

	entered time.Time

	// Since the last measurement:
	began, ordering time.Time // the latter is the start of the current stretch of shared work
	unbooked        time.Duration
}

func (b *balance) expected(rows int) time.Duration {
	return time.Duration(b.all.value() * float64(rows))
}

func (b *balance) begin(call sinks.Call) {
	b.call, b.pausing, b.entered = call, false, time.Now()
	b.began, b.ordering = b.entered, b.entered
}

// pauseIfLate keeps a flood of held records from making one call so long that the lane takes the engine for hung.
func (b *balance) pauseIfLate() {
	b.pausing = b.call.Backlog > 0 && float64(time.Since(b.entered)) > longestCallShare*float64(b.call.Deadline)
}

// beginTick is for records that time alone sets free. They too must not hold the lane up for long.
func (b *balance) beginTick(jobs []*job) {
	b.begin(sinks.Call{Deadline: b.call.Deadline, Due: time.Now().Add(b.call.Deadline), Backlog: min(b.call.Backlog, 1)})
	b.share(jobs, 0)
}

// measure follows a wave of so many rows for the timed queries and for the others, and returns how long that took.
func (b *balance) measure(jobs []*job, timed, untimed int) (took time.Duration) {
	work, rows := b.unbooked, float64(max(timed, untimed))
	for _, j := range jobs {
		cost, given := j.cost()-j.booked, float64(untimed)
		if j.timed {
			given = float64(timed)
		}
		if given > 0 || b.call.Copes != nil { // what ticks cost an idle query is no record's
			j.perRecord.add(float64(cost), j.share*given, math.Exp(-given/costMemory))
		}
		j.booked, work = j.booked+cost, work+cost
	}
	took, fading := time.Since(b.began), math.Exp(-rows/costMemory)
	if rows > 0 {
		b.shared.add(float64(b.unbooked), float64(untimed), fading)
		b.all.add(float64(max(work, took)), rows, fading)
		b.stretch.add(float64(took), float64(work), fading)
	}
	b.unbooked, b.call.Backlog = 0, max(b.call.Backlog-untimed, min(b.call.Backlog, 1))
	b.began, b.ordering = time.Now(), time.Now()
	return took
}

// share comes before a wave; held records may follow it besides the backlog. It finds the cost for each record up to which all queries can be served in time, and thins the dearer ones to that.
// Queries that cost alike are left to the lane, which knows the user's priorities. A join is not, since the lane would split its pairs.
func (b *balance) share(jobs []*job, held int) {
	if b.call.Backlog == 0 || b.stretch.weight == 0 || len(jobs) == 0 {
		for _, j := range jobs {
			j.share = 1
		}
		b.copes = false
		return
	}
	deadline := float64(b.call.Deadline)
	span := max(float64(time.Until(b.call.Due))-spareShare*deadline, leastTimeShare*deadline)
	left := span/float64(b.call.Backlog+held)/b.stretch.value() - b.shared.value()
	costs := each(jobs, func(j *job) float64 { return j.perRecord.value() })
	slices.Sort(costs)
	level := math.Inf(1)
	for i, cost := range costs {
		if even := left / float64(len(costs)-i); cost > even {
			level = even
			break
		}
		left -= cost
	}
	canThin, suffices := false, true
	for _, j := range jobs {
		floor, least := b.shared.value()/2, leastKeyShare // thinning below this would gain little
		if !j.thinsByKey {
			floor, least = max(floor, 2*costs[0]), leastShare
		}
		cost := j.perRecord.value()
		if j.share = 1; cost > floor && slices.ContainsFunc(j.nodes, (*node).thins) {
			j.share, canThin = min(max(max(level, floor)/cost, least), 1), true
		}
		suffices = suffices && cost*j.share <= level*tolerance
	}
	b.copes = canThin && suffices
}

// report follows a batch.
func (b *balance) report() {
	if b.call.Copes != nil {
		b.call.Copes(b.copes)
	}
}

func (n *node) thins() bool { return n.ports[0].thins }
