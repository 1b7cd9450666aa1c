package loadgen

import (
	"context"
	"errors"
	"math"
	"os"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

func TestCheckpointScoresUseOnlyThePast(t *testing.T) {
	var samples []checkpoint.Sample
	for _, ms := range []time.Duration{10, 10, 10, 10, 10, 10, 10, 10, 20, 40} {
		samples = append(samples, checkpoint.Sample{Duration: ms * time.Millisecond})
	}
	scores := scoreCheckpoints(CPUHeavy, samples, 1)
	if len(scores) != 4 {
		t.Fatalf("got %+v", scores)
	}
	for _, s := range scores {
		want := []float64{30, 20, math.Sqrt(500), 20, 0.375} // misses of 10 and 30
		if s.Model == "last" {
			want = []float64{30, 15, math.Sqrt(250), 15, 0.5} // of 10 and 20
		}
		for i, got := range []float64{s.MeanMillis, s.MAEMillis, s.RMSEMillis, s.MedianErrorMillis, s.Accuracy} {
			if !(math.Abs(got-want[i]) < 1e-6) {
				t.Errorf("got %+v, want %v", s, want)
			}
		}
	}
}

func TestCheckpointBaselinesFitALine(t *testing.T) {
	var seen []checkpoint.Sample
	for i := range 20 {
		features := checkpoint.Features{StateBytes: float64(i), CPUShare: 0.1}
		seen = append(seen, checkpoint.Sample{Features: features, Duration: time.Duration(3+2*i) * time.Millisecond})
	}
	if got := stateLine(seen)(checkpoint.Features{StateBytes: 100}); got != 203 {
		t.Errorf("the line gives %v, want 203", got)
	}
	if got := nearestNeighbours(seen)(checkpoint.Features{StateBytes: 5}); got != 13 {
		t.Errorf("the neighbours give %v, want 13", got)
	}
}

func TestInterruptedCheckpointRunLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dir := t.TempDir()
	_, err := RunCheckpoints(ctx, CheckpointScenario{Workload: NetworkHeavy, Checkpoints: maxCheckpoints, DataDir: dir}, cancel)
	if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
