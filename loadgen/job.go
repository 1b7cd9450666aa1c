package loadgen

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// Job describes what stands behind the gateway. A trait that is zero is off.
type Job struct {
	// Capacity is in records per second. Several values each hold for an equal
	// part of the load, and the last goes on. At 0 the job is down.
	Capacity   []float64
	Workers    int           // that share the capacity; each works on one request at a time
	PerRequest time.Duration // work that a request costs besides its records
	Latency    time.Duration // the round trip, during which no worker is busy

	// A request also costs PerPartition for each partition that it touches, and its records go to all in turn.
	Partitions   int
	PerPartition time.Duration

	Jitter   float64 // a request's work is multiplied by a log-normal factor with a mean of 1 and this sigma
	Crowding float64 // each open request beyond the workers adds this share to the work of a new one
	// The workers stand still for the last PauseFor of every PauseEvery.
	PauseEvery, PauseFor time.Duration
	// Atomic makes requests all or nothing, as in a store. Otherwise a record is done as soon as its worker has passed it.
	Atomic bool

	RequestRate  float64 // beyond so many requests a second, with a burst of one second's, it answers 429 and asks for a second's pause
	MaxCalls     int     // beyond so many open requests it answers 503
	MaxBodyBytes int     // beyond this it answers 413

	Seed uint64 // for the jitter
}

func (j Job) validate() error {
	switch {
	case len(j.Capacity) == 0 || slices.Min(j.Capacity) < 0 || !(j.Capacity[len(j.Capacity)-1] > 0):
		return errors.New("the job's capacity cannot be negative, and must end above zero")
	case (j.PauseEvery > 0 || j.PauseFor > 0) && (j.PauseFor <= 0 || j.PauseFor >= j.PauseEvery):
		return errors.New("pauses need --pause-every and a shorter --pause-for")
	case (j.Partitions > 0) != (j.PerPartition > 0):
		return errors.New("--partitions and --per-partition go together; give both")
	case j.Jitter > maxJitter:
		return errors.New("--jitter is the sigma of a logarithm, at most 3; 0.3 is mild and 1 is wild")
	}
	return nil
}

const maxJitter = 3

func (j Job) meanCapacity() (mean float64) {
	for _, rate := range j.Capacity {
		mean += rate / float64(len(j.Capacity))
	}
	return mean
}

// lateRecords counts those of a batch, answered at some time, that the job finished after the deadline. It takes the job to do rate records a second.
func (j Job) lateRecords(batch *ringbuf.Batch, answered, deadline time.Duration, rate float64) (late int) {
	behind := batch.Len() // the records that the worker has yet to pass
	for _, run := range batch.Runs {
		behind -= run.Count
		switch over := answered - run.Arrival - deadline; {
		case over <= 0:
		case j.Atomic || rate == 0:
			late += run.Count
		default:
			lastRecords := int(math.Ceil(over.Seconds() * rate / float64(max(j.Workers, 1))))
			late += min(max(lastRecords-behind, 0), run.Count)
		}
	}
	return late
}

// capacity is a job's rate over time, in seconds.
type capacity struct {
	rates []float64
	width float64
}

func (c capacity) part(t float64) int { return min(int(t/c.width), len(c.rates)-1) }

func (c capacity) at(t time.Duration) float64 { return c.rates[c.part(t.Seconds())] }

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
