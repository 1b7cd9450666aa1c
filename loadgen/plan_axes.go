package loadgen

import (
	"math"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// usualDeadlines are those that people choose.
var usualDeadlines = []time.Duration{
	10 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute,
}

// fittingCapacities run from a little over the mean to the peak, around the answer.
func (p *Plan) fittingCapacities() []float64 {
	answer := p.Answer.Capacity
	low := min(max(1.25*p.Load.MeanRate, answer/8), 0.6*answer)
	high := max(min(p.Load.PeakRate, 4*answer), 1.25*answer)
	capacities := []float64{answer}
	for _, capacity := range []float64{low, math.Sqrt(low * 0.8 * answer), 0.8 * answer, high} {
		capacities = append(capacities, toDigits(capacity, 2, math.Round))
	}
	if p.Job != nil {
		capacities = append(capacities, p.Job.Capacity)
	}
	return capacities
}

// fittingDeadlines run from below the one that was asked about to one with which the least capacity would do.
func (q Question) fittingDeadlines(leastCapacity float64) []time.Duration {
	const shorter, longer = 2, 3 // steps away from it, at least
	at, found := slices.BinarySearch(usualDeadlines, q.Deadline)
	deadlines := []time.Duration{q.Deadline, usualDeadlines[max(at-shorter, 0)]}
	if !found {
		at--
	}
	last := len(usualDeadlines) - 1
	top := min(at+longer, last)
	for top < last && usualDeadlines[top+1] < q.Load.Length() && !q.idealReaches(leastCapacity, usualDeadlines[top]) {
		top++
	}
	for i := 1; i <= longer; i++ {
		deadlines = append(deadlines, usualDeadlines[max(at+(top-at)*i/longer, 0)])
	}
	return deadlines
}

// memoryFor is the size of a ring with so many records: whole segments, and one that is filling.
func memoryFor(records, recordBytes int) int {
	return (records*recordBytes/ringbuf.SegmentBytes + 2) * ringbuf.SegmentBytes
}
