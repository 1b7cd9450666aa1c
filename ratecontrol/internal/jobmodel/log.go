package jobmodel

import (
	"math"
	"slices"
)

const (
	// The log holds this many calls, or so many for each one that is out at once if that is more.
	loggedCalls, loggedRounds = 128, 8
	// Answers within this share of the noise floor may have swapped places on their way back.
	raceShare = 0.25
)

// ID names a call in the log.
type ID int

// entry is one call. Its end is +Inf until it is answered.
type entry struct {
	start, end float64
	records    float64
	absent     bool // it failed or is taken to hang, and so holds no worker
	paused     bool // it held a worker, but its time says nothing of its size
}

func (e *entry) latency() float64 { return e.end - e.start }

func (e *entry) isOpen() bool { return !e.absent && math.IsInf(e.end, 1) }

// callLog is the latest calls.
type callLog struct {
	entries        []entry // in the order of their starts
	first          ID      // of entries[0]
	ended          []ID    // the answered ones, in the order of their ends
	open, mostOpen int
	// Calls that started before this may have waited for others that the log no longer has.
	completeFrom float64
}

func (l *callLog) length() int { return max(loggedCalls, loggedRounds*l.mostOpen) }

func (l *callLog) add(now float64, records int) ID {
	if len(l.entries) >= 2*l.length() { // calls that all fail lead to no fit, and so to no trimming
		l.trim()
	}
	l.entries, l.open = append(l.entries, entry{start: now, end: math.Inf(1), records: float64(records)}), l.open+1
	l.mostOpen = max(l.mostOpen, l.open)
	return l.first + ID(len(l.entries)-1)
}

// find returns nil for a call that has left the log.
func (l *callLog) find(id ID) *entry {
	if id < l.first {
		return nil
	}
	return &l.entries[id-l.first]
}

// finish logs an answer. Of answers within race of each other, the earlier call's is taken to have left the job first.
func (l *callLog) finish(id ID, now, race float64) {
	at, end := len(l.ended), now
	for ; at > 0 && l.ended[at-1] > id; at-- {
		later := l.find(l.ended[at-1])
		if later.end <= now-race || later.latency() <= 2*race {
			break
		}
		end = later.end
	}
	e := l.find(id)
	e.end, e.absent, l.ended = end, false, slices.Insert(l.ended, at, id)
}

// trim drops the calls beyond the log's length.
func (l *callLog) trim() {
	excess := max(len(l.entries)-l.length(), 0)
	for _, e := range l.entries[:excess] {
		if !math.IsInf(e.end, 1) {
			l.completeFrom = max(l.completeFrom, e.end)
		}
	}
	l.entries, l.first, l.mostOpen = slices.Delete(l.entries, 0, excess), l.first+ID(excess), max(l.open, l.mostOpen-1)
	l.ended = slices.DeleteFunc(l.ended, func(id ID) bool { return id < l.first })
}

// stillIn counts the calls before the i-th that ended after a time.
func (l *callLog) stillIn(i int, at float64) (calls int) {
	for _, e := range l.entries[:i] {
		if !e.absent && e.end > at {
			calls++
		}
	}
	return calls
}
