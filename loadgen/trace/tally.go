package trace

import (
	"iter"
	"slices"
	"time"
)

const (
	// grain is the finest time that a trace of events keeps.
	grain = time.Millisecond
	// An entry has a tick above these bits and a count in them, which leaves 278 years either side of 1970.
	countBits = 20
	maxCount  = 1<<countBits - 1
	maxTick   = 1<<(63-countBits) - 1
)

// tally counts events by their tick. Its memory grows with the ticks that have an event, not with the events.
type tally []int64

func (t *tally) add(tick int64) {
	if last := len(*t) - 1; last >= 0 && (*t)[last]>>countBits == tick && (*t)[last]&maxCount < maxCount {
		(*t)[last]++
		return
	}
	if len(*t) == cap(*t) {
		t.settle()
		*t = slices.Grow(*t, len(*t)/2+1)
	}
	*t = append(*t, tick<<countBits|1)
}

// settle sorts the entries, and merges those of one tick.
func (t *tally) settle() {
	slices.Sort(*t)
	merged := (*t)[:0]
	for _, entry := range *t {
		if last := len(merged) - 1; last >= 0 && merged[last]>>countBits == entry>>countBits && merged[last]&maxCount+entry&maxCount <= maxCount {
			merged[last] += entry & maxCount
		} else {
			merged = append(merged, entry)
		}
	}
	*t = merged
}

// all yields each tick of a settled tally once, with its count.
func (t tally) all() iter.Seq2[int64, int64] {
	return func(yield func(tick, count int64) bool) {
		var count int64
		for i, entry := range t {
			count += entry & maxCount
			if i+1 < len(t) && t[i+1]>>countBits == entry>>countBits {
				continue
			}
			if !yield(entry>>countBits, count) {
				return
			}
			count = 0
		}
	}
}

// resolution is the coarsest usual unit of time in which all ticks are whole.
func (t tally) resolution() time.Duration {
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, 100 * grain, 10 * grain, grain}
	if t[0]>>countBits == t[len(t)-1]>>countBits {
		units = units[slices.Index(units, time.Second):]
	}
	for _, entry := range t {
		for (entry>>countBits-t[0]>>countBits)%int64(units[0]/grain) != 0 {
			units = units[1:]
		}
	}
	return units[0]
}
