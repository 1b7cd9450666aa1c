package checkpoint

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func learn(timer *Timer, samples ...Sample) {
	for _, s := range samples {
		timer.Observe(s)
		if due := timer.Training(); due != nil {
			timer.Adopt(Train(due, 1))
		}
	}
}

func TestPlansMeetBothGoalsOrSaySo(t *testing.T) {
	random, conflicts := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 500
	for range rounds {
		recoveryTime, took := bounded(60*random.Float64()), bounded(math.Exp(-7*random.Float64())*5)
		timer := NewTimer(recoveryTime)
		timer.Observe(Sample{Duration: took})
		plan := timer.Plan(Features{})
		recovery := 3*took + 2*(plan.Interval+took)
		if plan.Predicted != took || 20*took > took+plan.Interval || plan.Timeout < 2*took {
			t.Fatalf("after %v: %+v", took, plan)
		}
		if atRisk := recovery > recoveryTime*8/10+time.Microsecond; atRisk != plan.Conflict {
			t.Fatalf("recovery takes %v of %v: %+v", recovery, recoveryTime, plan)
		}
		if plan.Conflict {
			conflicts++
		}
	}
	if conflicts == 0 || conflicts == rounds {
		t.Errorf("%d conflicts: one case was never tried", conflicts)
	}
}

func TestTimeoutCatchesUpWithASlowDisk(t *testing.T) {
	timer, samples := NewTimer(10*time.Second), drawSamples(1, 60)
	learn(timer, samples...)
	now, needed := samples[0].Features, 4*time.Minute
	for failures := 0; timer.Plan(now).Timeout < needed; failures++ {
		if failures == 3 {
			t.Fatalf("still too short: %+v", timer.Plan(now))
		}
		took := timer.Plan(now).Timeout
		learn(timer, Sample{now, took})
		if plan := timer.Plan(now); plan.Interval < 19*took || !plan.Conflict {
			t.Fatalf("after %v: %+v", took, plan)
		}
	}
}

func TestForestIsUsedOnlyWhileItWins(t *testing.T) {
	timer, samples := NewTimer(10*time.Second), drawSamples(2, 80)
	now := samples[0].Features
	wantModel := func(when string, now Features, want string) {
		t.Helper()
		if got := timer.Plan(now).Model; got != want {
			t.Errorf("%s: the model is %s, want %s", when, got, want)
		}
	}
	learn(timer, samples[:firstTraining+scoresNeeded-1]...)
	wantModel("before enough scores", now, "simple")
	learn(timer, samples[firstTraining+scoresNeeded-1:]...)
	wantModel("after learning", now, "forest")
	for range scoresKept {
		timer.Observe(Sample{now, time.Second})
	}
	wantModel("after the disk slowed down", now, "simple")
}

func TestSimpleEstimateFollowsStateAndIgnoresOneStall(t *testing.T) {
	timer := NewTimer(time.Minute)
	for _, took := range []time.Duration{time.Second, time.Second, time.Minute} {
		timer.Observe(Sample{Features{StateBytes: 1e9}, took})
	}
	if got := timer.Plan(Features{StateBytes: 2e9}).Predicted; got.Round(10*time.Millisecond) != 2*time.Second {
		t.Errorf("twice the state takes %v, want 2s", got)
	}
}

func TestTrainingIsABoundedCopyThatIsDueOnce(t *testing.T) {
	timer, samples := NewTimer(time.Second), drawSamples(1, 3*historyLength)
	for _, s := range samples {
		timer.Observe(s)
	}
	due := timer.Training()
	if len(due) != historyLength || due[historyLength-1] != samples[len(samples)-1] || timer.Training() != nil {
		t.Fatalf("want the newest %d samples, once; got %d", historyLength, len(due))
	}
	if clear(due); timer.history[0] == (Sample{}) {
		t.Error("the copy shares memory with the history")
	}
}

func TestOddReadingsGiveUsablePlans(t *testing.T) {
	timer, readings := NewTimer(0), []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1, 0, 1e300}
	for i := range 60 {
		now := Features{StateBytes: readings[i%len(readings)], InRate: readings[i/3%len(readings)]}
		if plan := timer.Plan(now); plan.Predicted <= 0 || plan.Interval <= 0 || plan.Timeout <= plan.Predicted {
			t.Fatalf("%+v gives %+v", now, plan)
		}
		learn(timer, Sample{now, []time.Duration{0, -1, time.Second, math.MaxInt64}[i%4]})
	}
}
