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
	leastTimeShare = 0.1
	// leastShare of its records is what a query always keeps.
	leastShare = 0.002
	// Costs are averaged over about this many records.
	costMemory = 4096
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

func (a *average) value() float64 { return a.sum / max(a.weight, math.SmallestNonzeroFloat64) }

func (j *job) cost() (cost time.Duration) {
	for _, n := range j.nodes {
		cost += n.cost
	}
	return cost
}

// balance shares the CPU among the queries, so that only those over an even share are thinned.
type balance struct {
	call     sinks.Call
	shared   average // nanoseconds for each record that belong to no query
	all      average // likewise, with those of the queries
	stretch  average // the time that passes for each nanosecond of work: under 1 with several cores
	draining time.Duration
}

func (b *balance) expected(rows int) time.Duration {
	return time.Duration(b.all.value() * float64(rows))
}

// measure follows a wave.
func (b *balance) measure(jobs []*job, rows int, shared, took time.Duration) {
	fading, work := math.Exp(-float64(rows)/costMemory), shared
	for _, j := range jobs {
		cost := j.cost() - j.booked
		j.perRecord.add(float64(cost), j.share*float64(rows), fading)
		j.booked, work = j.booked+cost, work+cost
	}
	b.shared.add(float64(shared), float64(rows), fading)
	b.all.add(float64(max(work, took)), float64(rows), fading)
	b.stretch.add(float64(took), float64(work), fading)
	if b.call.Backlog > 0 {
		b.call.Backlog = max(b.call.Backlog-rows, 1)
	}
}

// share comes before a wave. It finds the cost for each record up to which all queries can be served in time, and thins the dearer ones to that.
// Queries that cost alike are left to the lane, which knows the user's priorities. A join is not, since the lane would split its pairs.
func (b *balance) share(jobs []*job) {
	if b.call.Backlog == 0 || len(jobs) == 0 {
		b.rest(jobs)
		return
	}
	deadline := float64(b.call.Deadline)
	span := max(float64(time.Until(b.call.Due))-spareShare*deadline, leastTimeShare*deadline)
	left := span/float64(b.call.Backlog)/b.stretch.value() - b.shared.value()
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
	level = max(level, b.shared.value()/2) // thinning below this would gain little
	for _, j := range jobs {
		own := level
		if !j.thinsByKey {
			own = max(level, 2*costs[0])
		}
		if j.share = 1; j.perRecord.value() > own && slices.ContainsFunc(j.nodes, (*node).thins) {
			j.share = max(own/j.perRecord.value(), leastShare)
		}
	}
}

func (n *node) thins() bool { return n.ports[0].thins }

// rest is for when nothing waits.
func (*balance) rest(jobs []*job) {
	for _, j := range jobs {
		j.share = 1
	}
}
