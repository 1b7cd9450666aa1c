package loadgen

import (
	"math"
	"testing"
)

func TestDemandIsTheLeastCapacityThatShedsNothing(t *testing.T) {
	skipSimulationIfShort(t)
	for name, load := range map[string]Steps{"sine": testWave.Sine(), "square": testWave.Square(), "spikes": testWave.Spikes()} {
		at := func(capacity float64) Result {
			s := testScenario(load, Adaptive)
			s.Job.Capacity = []float64{capacity}
			return simulate(t, s)
		}
		sheds, enough := 500.0, 16_000.0
		for enough/sheds > 1.02 {
			if middle := math.Sqrt(sheds * enough); at(middle).Shed > 0 {
				sheds = middle
			} else {
				enough = middle
			}
		}
		for _, share := range []float64{0.5, 1, 2} {
			ratio := at(share*enough).demand.Peak * share
			if t.Logf("%s at %v times the least capacity: %.3f of the truth", name, share, ratio); math.Abs(ratio-1) > 0.15 {
				t.Fail()
			}
		}
	}
}
