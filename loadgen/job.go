package loadgen

import (
	"math"
	"slices"
	"time"
)

// Job describes what stands behind the gateway.
type Job struct {
	// Capacity is in records per second. Several values each hold for an equal
	// part of the load, and the last goes on. At 0 the job is down.
	Capacity   []float64
	Workers    int           // that share the capacity; each works on one request at a time
	PerRequest time.Duration // work that a request costs besides its records
	Latency    time.Duration // the round trip, during which no worker is busy
}

func (j Job) meanCapacity() (mean float64) {
	for _, rate := range j.Capacity {
		mean += rate / float64(len(j.Capacity))
	}
	return mean
}

// capacity is a job's rate over time, in seconds.
type capacity struct {
	rates []float64
	width float64
}

func (c capacity) part(t float64) int { return min(int(t/c.width), len(c.rates)-1) }

// finish is when work that begins at t is done, in records.
func (c capacity) finish(t, work float64) float64 {
	for i := c.part(t); i < len(c.rates)-1; i++ {
		end := float64(i+1) * c.width
		if done := c.rates[i] * (end - t); done < work {
			t, work = end, work-done
			continue
		}
		return t + work/c.rates[i]
	}
	if last := c.rates[len(c.rates)-1]; last > 0 {
		return t + work/last
	}
	return math.MaxInt32 // never, yet a valid time
}

// workers plays a Job, for the simulator and the live job alike.
type workers struct {
	job       Job
	capacity  capacity
	busyUntil []float64
}

func newWorkers(s Scenario) *workers {
	return &workers{s.Job, s.capacity(), make([]float64, max(s.Job.Workers, 1))}
}

// book queues a request on the worker that is free first, and returns when its answer is back.
func (w *workers) book(now time.Duration, records int) (answer time.Duration, up bool) {
	if w.capacity.rates[w.capacity.part(now.Seconds())] == 0 {
		return now + w.job.Latency, false
	}
	free := &w.busyUntil[slices.Index(w.busyUntil, slices.Min(w.busyUntil))]
	*free = w.capacity.finish(max(*free, now.Seconds())+w.job.PerRequest.Seconds(), float64(records*len(w.busyUntil)))
	return seconds(*free) + w.job.Latency, true
}
