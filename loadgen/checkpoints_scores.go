package loadgen

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

const (
	publishedForestAccuracy = 0.97
	neighbourCount          = 5
)

// CheckpointScore is how well one model predicted checkpoints that came after all those that it had learnt from.
type CheckpointScore struct {
	Workload          Workload `json:"workload"`
	Model             string   `json:"model"`
	Unseen            int      `json:"unseen"`
	MeanMillis        float64  `json:"mean_ms"` // of the unseen checkpoints
	MAEMillis         float64  `json:"mae_ms"`
	RMSEMillis        float64  `json:"rmse_ms"`
	MedianErrorMillis float64  `json:"median_error_ms"`
	Accuracy          float64  `json:"accuracy"` // the mean of 1 − |error| ÷ actual, which can be negative
	PublishedAccuracy float64  `json:"published_accuracy,omitempty"`
}

// predictor gives the milliseconds that a checkpoint will take.
type predictor func(now checkpoint.Features) float64

func scoreCheckpoints(workload Workload, samples []checkpoint.Sample, seed uint64) []CheckpointScore {
	cut := len(samples) * 4 / 5
	seen, unseen := samples[:cut], samples[cut:]
	score := func(model string, predict func(i int) float64) CheckpointScore {
		s, count := CheckpointScore{Workload: workload, Model: model, Unseen: len(unseen)}, float64(len(unseen))
		var misses []float64
		for i, sample := range unseen {
			actual := millis(max(sample.Duration, time.Microsecond)) // a coarse clock can measure no time at all
			miss := math.Abs(predict(i) - actual)
			misses = append(misses, miss)
			s.MeanMillis += actual / count
			s.MAEMillis += miss / count
			s.RMSEMillis = math.Hypot(s.RMSEMillis, miss/math.Sqrt(count))
			s.Accuracy += (1 - miss/actual) / count
		}
		slices.Sort(misses)
		s.MedianErrorMillis = (misses[(len(misses)-1)/2] + misses[len(misses)/2]) / 2
		return s
	}
	forest, neighbours, line := checkpoint.Train(seen, seed), nearestNeighbours(seen), stateLine(seen)
	scores := []CheckpointScore{
		score("forest", func(i int) float64 { return millis(forest.Predict(unseen[i].Features)) }),
		score("neighbours", func(i int) float64 { return neighbours(unseen[i].Features) }),
		score("line", func(i int) float64 { return line(unseen[i].Features) }),
		score("last", func(i int) float64 { return millis(samples[cut+i-1].Duration) }),
	}
	scores[0].PublishedAccuracy = publishedForestAccuracy
	return scores
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func coordinates(f checkpoint.Features) []float64 {
	return []float64{
		f.CPUShare, f.HeapBytes, f.GCShare, f.NetworkBufferBytes, f.StateBytes, f.InFlightRecords, f.InRate, f.OutRate,
		f.HeapRoom, f.ProbeSeconds, f.SyncSeconds, f.LastSecondsPerByte,
	}
}

func meanOf(samples []checkpoint.Sample, value func(checkpoint.Sample) float64) float64 {
	sum := 0.0
	for _, s := range samples {
		sum += value(s)
	}
	return sum / float64(len(samples))
}

func sampleMillis(s checkpoint.Sample) float64 { return millis(s.Duration) }

// nearestNeighbours averages the closest samples, with each feature measured in its standard deviations.
func nearestNeighbours(seen []checkpoint.Sample) predictor {
	var variances []float64
	for d, first := range coordinates(seen[0].Features) {
		offset := func(s checkpoint.Sample) float64 { return coordinates(s.Features)[d] - first } // exactly 0 for a constant
		mean := meanOf(seen, offset)
		variances = append(variances, meanOf(seen, func(s checkpoint.Sample) float64 { return square(offset(s) - mean) }))
	}
	return func(now checkpoint.Features) float64 {
		distance := func(s checkpoint.Sample) (squared float64) {
			from, to := coordinates(now), coordinates(s.Features)
			for d, variance := range variances {
				if variance > 0 {
					squared += square(to[d]-from[d]) / variance
				}
			}
			return squared
		}
		nearest := slices.SortedStableFunc(slices.Values(seen), func(a, b checkpoint.Sample) int { return cmp.Compare(distance(a), distance(b)) })
		return meanOf(nearest[:min(neighbourCount, len(nearest))], sampleMillis)
	}
}

// stateLine is the least-squares line through state size. It is level if that never changed.
func stateLine(seen []checkpoint.Sample) predictor {
	meanState, meanMillis := meanOf(seen, func(s checkpoint.Sample) float64 { return s.Features.StateBytes }), meanOf(seen, sampleMillis)
	var covariance, variance, slope float64
	for _, s := range seen {
		covariance += (s.Features.StateBytes - meanState) * (sampleMillis(s) - meanMillis)
		variance += square(s.Features.StateBytes - meanState)
	}
	if variance > 0 {
		slope = covariance / variance
	}
	return func(now checkpoint.Features) float64 { return max(meanMillis+slope*(now.StateBytes-meanState), 0) }
}

func square(x float64) float64 { return x * x }
