package checkpoint

import (
	"slices"
	"time"
)

const (
	fixedCostBytes        = 1 << 20 // creating and syncing a file costs about as much as writing this
	assumedBytesPerSecond = 100e6   // until a checkpoint has been timed
	simpleSamples         = 5
)

// simpleEstimate applies the median speed of the last few checkpoints to the present state.
func simpleEstimate(history []Sample, now Features) time.Duration {
	size := func(f Features) float64 { return usable(f.StateBytes) + fixedCostBytes }
	if len(history) == 0 {
		return bounded(size(now) / assumedBytesPerSecond)
	}
	var seconds []float64
	for _, s := range keepLast(history, simpleSamples) {
		seconds = append(seconds, s.Duration.Seconds()*size(now)/size(s.Features))
	}
	slices.Sort(seconds)
	return bounded(seconds[len(seconds)/2])
}
