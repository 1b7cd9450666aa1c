package loadgen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// The set-up of the RCSW paper's experiments.
const (
	paperRecords       = 2000
	paperRecordSeconds = 0.0046
	paperDeadline      = 500 * time.Millisecond
	// paperDraws is how many series each random load is averaged over, since the paper's own are unpublished.
	paperDraws = 20
)

// Experiment is one of the RCSW paper's runs, repeated. P counts every processed record, late or not, as the paper does.
type Experiment struct {
	Name             string  `json:"experiment"`
	Load             string  `json:"load"`
	DeadlineSeconds  float64 `json:"deadline_seconds"`
	P                float64 `json:"p"`
	PublishedP       float64 `json:"published_p,omitzero"`
	Seconds          float64 `json:"seconds"`
	PublishedSeconds float64 `json:"published_seconds,omitzero"`
	OnTimeP          float64 `json:"on_time_p"`          // counting only records done within the deadline
	AdaptiveP        float64 `json:"adaptive_on_time_p"` // likewise, under the adaptive policy
}

// PaperExperiments simulates the paper's three experiments.
func PaperExperiments(seed uint64) []Experiment {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high, mean float64) func() Steps {
		return func() Steps { return skewedLoad(random, low, high, mean) }
	}
	ramp := func(from, to float64) func() Steps {
		return Wave{Low: from, High: to, Length: seconds(2 * paperRecords / (from + to))}.Ramp
	}
	all := []Experiment{
		repeat(Experiment{Name: "1A", Load: "random 150–420, mean 240.6", PublishedP: 0.925, PublishedSeconds: 8.52}, paperDeadline, between(150, 420, 240.6)),
		repeat(Experiment{Name: "1B", Load: "random 220–390", PublishedSeconds: 6.71}, paperDeadline, between(220, 390, 305)),
		repeat(Experiment{Name: "1C", Load: "random 300–420, mean 399.2", PublishedP: 0.603, PublishedSeconds: 5.68}, paperDeadline, between(300, 420, 399.2)),
		repeat(Experiment{Name: "2", Load: "rising 150 to 420", PublishedP: 0.918, PublishedSeconds: 8.66}, paperDeadline, ramp(150, 420)),
		repeat(Experiment{Name: "2", Load: "falling 420 to 150", PublishedP: 0.906, PublishedSeconds: 8.54}, paperDeadline, ramp(420, 150)),
	}
	for _, mean := range []float64{230, 300, 500} {
		for _, deadline := range []time.Duration{50 * time.Millisecond, 500 * time.Millisecond, time.Second} {
			e := Experiment{Name: "3", Load: fmt.Sprint("random, mean ", mean)}
			if mean == 230 {
				e.PublishedP = 1
			}
			all = append(all, repeat(e, deadline, between(0.7*mean, 1.3*mean, mean)))
		}
	}
	return all
}

// skewedLoad draws a rate between low and high for each half second, leaning so that the mean is as given.
func skewedLoad(random *rand.Rand, low, high, mean float64) Steps {
	wave := Wave{Low: low, High: high, Length: seconds(paperRecords / mean)}
	lean := (high - mean) / (mean - low)
	steps := wave.sampled(paperDeadline, func(time.Duration) float64 { return wave.between(math.Pow(random.Float64(), lean)) })
	return steps.Scaled(mean, 0)
}

func repeat(e Experiment, deadline time.Duration, load func() Steps) Experiment {
	e.DeadlineSeconds = deadline.Seconds()
	for range paperDraws {
		s := Scenario{Load: load(), Job: Job{Capacity: []float64{1 / paperRecordSeconds}}, Deadline: deadline, Policy: Paper, MaxInFlight: 1}
		paper, _ := Simulate(s) // these scenarios are valid
		s.Policy = Adaptive
		adaptive, _ := Simulate(s)
		e.P += float64(paper.OnTime+paper.Late) / float64(paper.Offered) / paperDraws
		e.Seconds += paper.length.Seconds() / paperDraws
		e.OnTimeP += paper.P / paperDraws
		e.AdaptiveP += adaptive.P / paperDraws
	}
	return e
}
