package checkpoint

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// drawSamples makes checkpoints whose time depends on state and CPU, with 5% of noise. The other features mean nothing.
func drawSamples(seed uint64, count int) (samples []Sample) {
	r := rand.New(rand.NewPCG(seed, 9))
	for range count {
		f := Features{CPUShare: r.Float64(), HeapBytes: r.Float64(), GCShare: r.Float64(), StateBytes: 1e6 + 9e6*r.Float64(), InRate: r.Float64(), SyncSeconds: r.Float64()}
		seconds := (0.005 + f.StateBytes/200e6) * (1 + 3*f.CPUShare) * (0.95 + 0.1*r.Float64())
		samples = append(samples, Sample{f, bounded(seconds)})
	}
	return samples
}

func TestForestPredictsUnseenSamples(t *testing.T) {
	for seed := range uint64(3) {
		forest, unseen, total := Train(drawSamples(seed, historyLength), seed), drawSamples(seed+100, 100), 0.0
		for _, s := range unseen {
			total += miss(forest.Predict(s.Features), s.Duration)
		}
		if mean := total / float64(len(unseen)); mean > 0.12 { // a constant misses by about 0.5
			t.Errorf("seed %d: mean miss %.3f", seed, mean)
		}
	}
}

func TestForestCarriesOnPastTheSizesThatItHasSeen(t *testing.T) {
	forest := Train(drawSamples(1, historyLength), 1)
	if got, want := forest.Predict(Features{StateBytes: 100e6, CPUShare: 0.5}), bounded(0.505*2.5); miss(got, want) > 0.25 {
		t.Errorf("ten times the largest state: %v, want about %v", got, want)
	}
}

func TestTrainingDependsOnTheSeedAlone(t *testing.T) {
	samples := drawSamples(1, 50)
	if !reflect.DeepEqual(Train(samples, 1), Train(samples, 1)) || reflect.DeepEqual(Train(samples, 1), Train(samples, 2)) {
		t.Error("one seed must give one forest, and another seed another")
	}
	if !reflect.DeepEqual(samples, drawSamples(1, 50)) {
		t.Error("Train changed its samples")
	}
}

func TestImportancesNameWhatMatters(t *testing.T) {
	timer := NewTimer(time.Second)
	if got := timer.Importances(); len(got) != featureCount || got["state_bytes"] != 0 {
		t.Errorf("before a forest: %v", got)
	}
	timer.Adopt(Train(drawSamples(1, historyLength), 1))
	total := 0.0
	for name, share := range timer.Importances() {
		total += share
		if matters := name == "state_bytes" || name == "cpu_share"; matters && share < 0.2 || !matters && share > 0.05 {
			t.Errorf("%s has %.3f", name, share)
		}
	}
	if math.Abs(total-1) > 1e-9 {
		t.Errorf("the shares add up to %v", total)
	}
}

func TestTrainOnNextToNothing(t *testing.T) {
	if Train(nil, 1) != nil {
		t.Error("a forest grew from no samples")
	}
	if got := Train([]Sample{{Duration: time.Second}}, 1).Predict(Features{StateBytes: 5}); got != time.Second {
		t.Errorf("one sample of 1s predicts %v", got)
	}
}

func BenchmarkTrain(b *testing.B) {
	samples := drawSamples(1, historyLength)
	for b.Loop() {
		Train(samples, 1)
	}
}
