package loadgen

import (
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
)

const timelineMoments = 120

// Moment is a lane at one time. Rates and age cover the time since the moment before.
type Moment struct {
	At                                        time.Duration
	OfferedRate, PredictedRate, ProcessedRate float64
	Zones                                     ratecontrol.Zones
	OldestAge                                 time.Duration // of the records processed
	Received, Processed, Late, Shed           uint64        // since the start
}

type timeline []Moment

// add fills in the rates of m from its counts, and appends it.
func (t *timeline) add(m Moment) Moment {
	var last Moment
	if len(*t) > 0 {
		last = (*t)[len(*t)-1]
	}
	elapsed := (m.At - last.At).Seconds()
	m.OfferedRate, m.ProcessedRate = float64(m.Received-last.Received)/elapsed, float64(m.Processed-last.Processed)/elapsed
	*t = append(*t, m)
	return m
}
