package loadgen

import (
	"fmt"
	"math"
	"time"
)

// Advice is what it takes to reach a target P.
type Advice struct {
	Load            string  `json:"load"`
	TargetP         float64 `json:"target_p"`
	Reached         bool    `json:"reached"` // by the job as it is
	DeadlineSeconds float64 `json:"deadline_seconds"`
	Capacity        float64 `json:"capacity"` // the job's mean, or what it would need
	P               float64 `json:"p"`
}

// String is the advice as a sentence.
func (a Advice) String() string {
	sentence := "P = %v needs a deadline of %v, with a job that does %.0f records/s."
	if !a.Reached {
		sentence = "P = %v is out of reach with deadlines up to %v. At that deadline the job would have to do %.0f records/s."
	}
	return fmt.Sprintf(sentence, a.TargetP, seconds(a.DeadlineSeconds).Round(time.Microsecond), a.Capacity)
}

// Advise finds by simulation the smallest deadline, up to the scenario's, at
// which P reaches target. If none does, it finds the capacity that would at the scenario's deadline.
// Where the load is coarser than a deadline, the target must hold with random arrivals.
func Advise(s Scenario, target float64) (Advice, error) {
	s.RandomArrivals = s.Coarse()
	result, err := Simulate(s)
	if err != nil {
		return Advice{}, err
	}
	advice := Advice{Load: s.Name, TargetP: target, Reached: result.P >= target}
	best, bestP := s, result.P
	reaches := func(trial Scenario) bool {
		trial.RandomArrivals = trial.Coarse()
		result, _ := Simulate(trial) // it differs from a valid scenario only in a valid number
		if result.P >= target {
			best, bestP = trial, result.P
		}
		return result.P >= target
	}

	const mostTimes = 1024
	faster := func(times float64) bool { return reaches(s.withCapacityTimes(times)) }
	switch {
	case advice.Reached:
		bisect(0.001, s.Deadline.Seconds(), func(deadline float64) bool {
			trial := s
			trial.Deadline = min(seconds(deadline).Round(100*time.Microsecond), s.Deadline)
			return reaches(trial)
		})
	case faster(mostTimes):
		bisect(1, mostTimes, faster)
	default:
		return Advice{}, fmt.Errorf("on %s, not even %d times the capacity reaches P = %v within %v; allow a longer deadline",
			s.Name, mostTimes, target, s.Deadline)
	}
	advice.DeadlineSeconds, advice.Capacity, advice.P = best.Deadline.Seconds(), math.Ceil(best.Job.meanCapacity()), bestP
	return advice, nil
}

const searchPrecision = 1.01

// bisect closes in on the least value that is enough. high is known to be.
func bisect(low, high float64, enough func(float64) bool) float64 {
	for high > searchPrecision*low {
		if middle := math.Sqrt(low * high); enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

func (s Scenario) withCapacityTimes(times float64) Scenario {
	rates := make([]float64, len(s.Job.Capacity))
	for i, rate := range s.Job.Capacity {
		rates[i] = rate * times
	}
	s.Job.Capacity = rates
	return s
}
