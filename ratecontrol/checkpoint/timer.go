package checkpoint

import (
	"math"
	"slices"
	"time"
)

const (
	historyLength = 256
	firstTraining = 16 // samples before the first forest
	retrainEvery  = 8
	scoresKept    = 20
	scoresNeeded  = 8

	restPerWork    = 19  // keeps checkpoints to 5% of the time
	loadPerWrite   = 3   // loading a checkpoint, against writing it
	cyclesReplayed = 2   // when the newest checkpoint is damaged
	recoveryShare  = 0.8 // the rest of the recovery time is margin

	minTimeout          = 5 * time.Second
	timeoutPerPredicted = 10
	timeoutPerLast      = 4
)

// Timer plans checkpoints from those that it has seen. It is not safe for concurrent use.
type Timer struct {
	recoveryTime time.Duration
	history      []Sample
	untrained    int // samples since Training last gave the history
	forest       *Forest
	leads        []float64 // for recent samples, the simple estimate's miss less the forest's
}

// Plan is when to take the next checkpoint, and how long to let it run.
type Plan struct {
	Predicted time.Duration
	Interval  time.Duration // from the end of one checkpoint to the start of the next
	Timeout   time.Duration
	Model     string // "simple" or "forest"
	Conflict  bool   // keeping checkpoints to 5% of the time puts the recovery time at risk
}

// NewTimer returns a timer that aims at recovery from a crash within recoveryTime.
func NewTimer(recoveryTime time.Duration) *Timer { return &Timer{recoveryTime: recoveryTime} }

// Observe scores both models on s, and then learns from it. Report a checkpoint that timed out too, with the time it took.
func (t *Timer) Observe(s Sample) {
	s.Duration = min(max(s.Duration, shortestDuration), longestDuration)
	if t.forest != nil {
		lead := miss(simpleEstimate(t.history, s.Features), s.Duration) - miss(t.forest.Predict(s.Features), s.Duration)
		t.leads = keepLast(append(t.leads, lead), scoresKept)
	}
	t.history = keepLast(append(t.history, s), historyLength)
	t.untrained++
}

// miss counts half and double as equally wrong.
func miss(predicted, actual time.Duration) float64 {
	return math.Abs(math.Log(float64(predicted) / float64(actual)))
}

func keepLast[T any](values []T, count int) []T { return values[max(len(values)-count, 0):] }

// Training returns a copy of the history for [Train] when a new forest is due, and otherwise nil.
// Once it has, none is due until more samples have come.
func (t *Timer) Training() []Sample {
	if len(t.history) < firstTraining || t.untrained < retrainEvery {
		return nil
	}
	t.untrained = 0
	return slices.Clone(t.history)
}

// Adopt replaces the forest. The new one takes over the scores of those before it, since it is grown the same way.
func (t *Timer) Adopt(f *Forest) { t.forest = f }

// Plan gives the longest interval that meets the recovery time, unless checkpoints would then take over 5% of the time.
func (t *Timer) Plan(now Features) Plan {
	plan := Plan{Predicted: simpleEstimate(t.history, now), Model: "simple"}
	if t.forest != nil && t.forestLeads() {
		plan.Predicted, plan.Model = t.forest.Predict(now), "forest"
	}
	var last time.Duration
	if len(t.history) > 0 {
		last = t.history[len(t.history)-1].Duration
	}
	// The rest also pays for the last checkpoint, so the 5% does not depend on the prediction.
	shortest := restPerWork * max(plan.Predicted, last)
	replayTime := time.Duration(recoveryShare*float64(t.recoveryTime)) - loadPerWrite*plan.Predicted
	longest := replayTime/cyclesReplayed - plan.Predicted // a cycle is an interval and a checkpoint
	plan.Interval, plan.Conflict = max(shortest, longest), shortest > longest
	plan.Timeout = max(minTimeout, timeoutPerPredicted*plan.Predicted, timeoutPerLast*last)
	return plan
}

func (t *Timer) forestLeads() bool {
	total := 0.0
	for _, lead := range t.leads {
		total += lead
	}
	return len(t.leads) >= scoresNeeded && total > 0
}

// Importances gives each feature's share of the squared error that the forest removed. All are 0 until there is a split.
func (t *Timer) Importances() map[string]float64 {
	var gains vector
	if t.forest != nil {
		gains = t.forest.gains
	}
	total := 0.0
	for _, gain := range gains {
		total += gain
	}
	shares := make(map[string]float64, featureCount)
	for i, name := range featureNames {
		shares[name] = usable(gains[i] / total)
	}
	return shares
}
