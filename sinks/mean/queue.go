package mean

import (
	"math"
	"slices"
)

// overflowScale keeps the sum of any count of finite values finite. Being a power of two, it costs large values no precision.
const overflowScale = 0x1p-64

// total sums up some records. The zero total stands for records with no number.
type total struct {
	sum       float64
	scaledSum float64 // stands in for a sum that overflowed
	count     int
}

func totalOf(value float64) total { return total{value, value * overflowScale, 1} }

func (t total) plus(other total) total {
	return total{t.sum + other.sum, t.scaledSum + other.scaledSum, t.count + other.count}
}

func (t total) mean() float64 {
	if !math.IsInf(t.sum, 0) && !math.IsNaN(t.sum) {
		return t.sum / float64(t.count)
	}
	mean := t.scaledSum / float64(t.count) / overflowScale
	return max(-math.MaxFloat64, min(mean, math.MaxFloat64)) // rounding may pass the largest value
}

// queue totals a sliding window with two stacks. It only ever adds, so a value
// that has left leaves no rounding error behind.
type queue struct {
	older      []total // oldest last; each is the total of one record and all below it
	newer      []total // newest last; one record each
	newerTotal total
}

func (q *queue) length() int { return len(q.older) + len(q.newer) }

func (q *queue) push(record total) {
	q.newer = append(q.newer, record)
	q.newerTotal = q.newerTotal.plus(record)
}

// keepLast drops the oldest records until at most that many are left.
func (q *queue) keepLast(records int) {
	for q.length() > records {
		if len(q.older) == 0 {
			q.flip()
		}
		q.older = q.older[:len(q.older)-1]
	}
}

func (q *queue) flip() {
	q.older, q.newer, q.newerTotal = q.newer, q.older, total{}
	slices.Reverse(q.older)
	for i := 1; i < len(q.older); i++ {
		q.older[i] = q.older[i].plus(q.older[i-1])
	}
}

func (q *queue) total() total {
	if len(q.older) == 0 {
		return q.newerTotal
	}
	return q.older[len(q.older)-1].plus(q.newerTotal)
}
