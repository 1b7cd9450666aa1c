package lane

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

// countAge takes a whole run. The metrics library's histograms take one value a call.
func countAge(ages *stats.Ages, age time.Duration, records int) {
	bucket, _ := slices.BinarySearch(stats.AgeBoundsSeconds[:], age.Seconds())
	ages.Counts[bucket] += uint64(records)
	ages.SumSeconds += age.Seconds() * float64(records)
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
