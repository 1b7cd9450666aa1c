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
