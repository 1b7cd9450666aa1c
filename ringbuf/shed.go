package ringbuf

import (
	"math"
	"time"
)

// The functions here pass each run that they drop to shed. Its bytes are valid only during that call.

// ShedOldest drops the oldest waiting records.
func (r *Ring) ShedOldest(records int, shed func(Run)) {
	for records > 0 && r.waiting.length > 0 {
		run := r.waiting.popFront(records)
		records -= run.Count
		r.drop(run, shed)
	}
}

// ShedBefore drops the waiting records that arrived before cutoff.
func (r *Ring) ShedBefore(cutoff time.Duration, shed func(Run)) {
	for r.waiting.length > 0 && r.waiting.at(0).Arrival < cutoff {
		r.drop(r.waiting.popFront(math.MaxInt), shed)
	}
}

// Thin drops waiting records from anywhere. It shows judge each run, oldest
// first. The verdict covers the first records of that run, at least one, and
// judge is asked again about the rest: they stay with the given weight, or go if that is 0.
func (r *Ring) Thin(judge func(Run) (records int, weight float64), shed func(Run)) {
	// Survivors are rotated to the back, so one turn restores the order.
	for left := r.waiting.records; left > 0; {
		records, weight := judge(*r.waiting.at(0))
		run := r.waiting.popFront(max(records, 1))
		left -= run.Count
		if weight == 0 {
			r.drop(run, shed)
			continue
		}
		run.Weight = weight
		r.waiting.pushBack(run)
	}
}

// Discard moves the oldest waiting records to the discard area, where they
// keep their memory but are never taken.
func (r *Ring) Discard(records int) {
	for records > 0 && r.waiting.length > 0 {
		run := r.waiting.popFront(records)
		records -= run.Count
		r.discard.insertFromBack(run)
	}
}

// ShedDiscard drops the discard area.
func (r *Ring) ShedDiscard(shed func(Run)) {
	for r.discard.length > 0 {
		r.drop(r.discard.popFront(math.MaxInt), shed)
	}
}

func (r *Ring) drop(run Run, shed func(Run)) {
	shed(run)
	r.store.release(run)
}
