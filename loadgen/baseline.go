package loadgen

import (
	"math"
)

// rounding keeps a record that is done exactly at its deadline on time.
const rounding = 1e-9

// queue is a plain FIFO in front of a job that takes one record at a time. Times are in seconds.
type queue struct {
	capacity capacity
	limit    float64 // the age at which the job must have finished a record
	runs     []queuedRun
	length   int
	freeAt   float64

	processed, late int
}

type queuedRun struct {
	arrival float64
	count   int
}

// dropRule decides whether the oldest record is dropped when its turn comes.
type dropRule func(arrival, start, finish float64) bool

func playBaseline(s Scenario, arrivals schedule) Result {
	q := &queue{capacity: s.capacity(), limit: (s.Deadline - s.Job.Latency).Seconds() + rounding}
	size, drop := math.MaxInt, dropRule(func(_, _, _ float64) bool { return false })
	switch deadline := s.Deadline.Seconds(); s.Policy {
	case DropOldest:
		if size = s.RingRecords; size == 0 {
			size = s.HandSizedRing()
		}
	case Expire:
		drop = func(arrival, start, _ float64) bool { return start-arrival > deadline }
	case CoDel:
		drop = (&codel{target: deadline / 10, interval: 0.1}).drop
	default:
		// Equal records with equal deadlines are best served in order, skipping each that cannot make it.
		drop = func(arrival, _, finish float64) bool { return finish-arrival > q.limit }
	}

	offered := 0
	for at, count := range arrivals {
		q.serveUntil(at.Seconds(), drop)
		q.runs, q.length, offered = append(q.runs, queuedRun{at.Seconds(), count}), q.length+count, offered+count
		q.pop(q.length - size)
	}
	q.serveUntil(math.Inf(1), drop)
	return s.result(offered, q.processed, q.late)
}

// HandSizedRing is the largest ring from which no record leaves late, for someone who knows the job's mean capacity.
func (s Scenario) HandSizedRing() int {
	return max(int(s.Job.meanCapacity()*(s.Deadline-s.Job.Latency).Seconds())-1, 1)
}

func (q *queue) serveUntil(end float64, drop dropRule) {
	for q.length > 0 && q.freeAt < end {
		arrival := q.runs[0].arrival
		start := max(q.freeAt, arrival)
		finish := q.capacity.finish(start, 1)
		if q.pop(1); drop(arrival, start, finish) {
			continue
		}
		q.freeAt = finish
		if q.processed++; finish-arrival > q.limit {
			q.late++
		}
	}
}

func (q *queue) pop(records int) {
	for records > 0 {
		n := min(records, q.runs[0].count)
		records, q.length = records-n, q.length-n
		if q.runs[0].count -= n; q.runs[0].count == 0 {
			q.runs = q.runs[1:]
		}
	}
}

// codel is the controlled-delay rule: once records have waited over target for
// a whole interval, it drops one at a pace that rises with the square root of the drops.
type codel struct {
	target, interval float64

	overSince          float64 // 0 while the wait is under target
	dropping           bool
	nextDrop           float64
	drops, dropsBefore int
}

func (c *codel) drop(arrival, now, _ float64) bool {
	switch {
	case now-arrival < c.target:
		c.overSince, c.dropping = 0, false
		return false
	case c.overSince == 0:
		c.overSince = now
		return false
	case now-c.overSince < c.interval, c.dropping && now < c.nextDrop:
		return false
	case c.dropping:
		c.drops++
	default:
		// Soon after the last spell, it resumes at the pace that ended that one.
		resumed := c.drops - c.dropsBefore
		if resumed < 1 || now-c.nextDrop > 16*c.interval {
			resumed = 1
		}
		c.dropping, c.drops, c.dropsBefore, c.nextDrop = true, resumed, resumed, now
	}
	c.nextDrop += c.interval / math.Sqrt(float64(c.drops))
	return true
}
