package jobmodel

import "math"

const (
	// Calls that start this close together can reach the job in either order.
	raceSeconds = 0.002
	// The log-odds against a call passing an earlier one in the queue: about 1 in 3 in a race, and 1 in 50 otherwise.
	racedPenalty, overtakenPenalty = 1.0, 4.0
)

// shape is a guess at how the job handles calls that overlap.
type shape struct {
	workers   int
	roundTrip float64
	sliced    bool    // calls beyond the workers share them, as threads share cores, and do not queue
	crowding  float64 // by what share the work grows at twice as many calls as workers
}

// visit is a call's stay in the job, under some shape.
type visit struct {
	arrived, began float64
	running        bool
	ahead          int     // calls in the job when it arrived
	work           float64 // as if it had had a worker to itself
	// penalty is what the stay adds to the negative log-likelihood, besides the density of its work.
	penalty float64
}

// replay works out each answered call's visit. Times in the job are shifted
// by the way back, so that a call arrives at its start plus the round trip.
func (l *callLog) replay(s shape, visits []visit) {
	clear(visits)
	var (
		next, queue   int // the first call that has not arrived, and the first that may be waiting
		present       int
		now, progress float64 // progress is the work that a call has had, had it been there all along
	)
	speed := func() float64 { return min(float64(s.workers)/float64(max(present, 1)), 1) }
	advance := func(to float64) {
		to = max(to, now)
		if present > 0 {
			progress += (to - now) * speed()
		}
		now = to
	}
	arrive := func(until float64, through int) {
		for ; next < len(l.entries) && (next <= through || l.entries[next].start+s.roundTrip < until); next++ {
			if !l.entries[next].absent {
				advance(min(l.entries[next].start+s.roundTrip, until))
				visits[next] = visit{arrived: now, began: now, running: present < s.workers, ahead: present, work: -progress}
				present++
			}
		}
		advance(until)
	}
	for _, id := range l.ended {
		i := int(id - l.first)
		end := l.entries[i].end
		arrive(end, i)
		v := &visits[i]
		if s.sliced {
			v.work, v.penalty = v.work+progress, -math.Log(speed())
		} else {
			queue = l.leaveQueue(visits, i, queue, next)
			v.work = end - v.began
		}
		v.uncrowd(s)
		present--
	}
	for i := range l.entries[:next] { // the open calls have had this much work so far
		if v := &visits[i]; l.entries[i].isOpen() {
			switch {
			case s.sliced:
				v.work += progress
			case v.running:
				v.work = now - v.began
			default:
				v.work = 0
			}
			v.uncrowd(s)
		}
	}
}

func (v *visit) uncrowd(s shape) {
	if excess := v.ahead + 1 - s.workers; excess > 0 && s.crowding > 0 {
		slowdown := 1 + s.crowding*float64(excess)/float64(s.workers)
		v.work, v.penalty = v.work/slowdown, v.penalty+math.Log(slowdown)
	}
}

// leaveQueue hands the worker of call i, which ends, to the first call that waits. It returns where the queue then begins.
func (l *callLog) leaveQueue(visits []visit, i, queue, arrived int) int {
	v, end := &visits[i], l.entries[i].end
	if !v.running {
		// It never got a worker, so it must have had that of the last call that did.
		passed := i
		for j := i - 1; j >= 0 && passed == i; j-- {
			if visits[j].running && l.entries[j].end >= end && !l.entries[j].absent {
				passed = j
			}
		}
		v.running, v.began, v.penalty = true, max(v.arrived, visits[passed].began), overtakenPenalty
		if l.entries[i].start-l.entries[passed].start < raceSeconds {
			v.penalty = racedPenalty
		}
		if passed != i && l.entries[passed].end > end {
			visits[passed].began = end
		}
		return queue
	}
	for queue < arrived && (visits[queue].running || l.entries[queue].absent) {
		queue++
	}
	if queue < arrived {
		visits[queue].running, visits[queue].began = true, end
	}
	return queue
}
