package gateway

import (
	"slices"
	"time"
)

var ageBoundsSeconds = [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}

// ageHistogram counts processed records by age. The metrics library's histograms take one value a call; this takes a whole run.
type ageHistogram struct {
	counts     [len(ageBoundsSeconds) + 1]uint64
	sumSeconds float64
}

func (h *ageHistogram) add(age time.Duration, records int) {
	bucket, _ := slices.BinarySearch(ageBoundsSeconds[:], age.Seconds())
	h.counts[bucket] += uint64(records)
	h.sumSeconds += age.Seconds() * float64(records)
}

// oldestAge is the greatest age among the records processed in this half second and the one before.
type oldestAge struct {
	halfSecond        int64
	current, previous time.Duration
}

func (o *oldestAge) add(now, age time.Duration) {
	o.advance(now)
	o.current = max(o.current, age)
}

func (o *oldestAge) read(now time.Duration) time.Duration {
	o.advance(now)
	return max(o.current, o.previous)
}

func (o *oldestAge) advance(now time.Duration) {
	switch halfSecond := int64(now / (time.Second / 2)); {
	case halfSecond == o.halfSecond+1:
		*o = oldestAge{halfSecond: halfSecond, previous: o.current}
	case halfSecond > o.halfSecond:
		*o = oldestAge{halfSecond: halfSecond}
	}
}
