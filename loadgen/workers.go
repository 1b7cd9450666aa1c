package loadgen

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// quotaPause is the Retry-After of a job that is over its RequestRate.
const quotaPause = time.Second

// workers plays a Job, for the simulator and the live job alike.
type workers struct {
	job       Job
	capacity  capacity
	random    *rand.Rand
	busyUntil []float64
	openUntil []float64 // of each request that has been taken
	// quotaFullAt is when the job will again allow a whole burst of requests.
	quotaFullAt float64
}

func newWorkers(s Scenario) *workers {
	return &workers{job: s.Job, capacity: s.capacity(), random: rand.New(rand.NewPCG(s.Job.Seed, 0)), busyUntil: make([]float64, max(s.Job.Workers, 1))}
}

// book queues a request on the worker that is free first. It returns the answer's status, and when that is back.
func (w *workers) book(at time.Duration, records, bytes int) (answer time.Duration, status int) {
	j, now := &w.job, at.Seconds()
	w.openUntil = slices.DeleteFunc(w.openUntil, func(until float64) bool { return until <= now })
	switch {
	case w.capacity.at(at) == 0 || j.MaxCalls > 0 && len(w.openUntil) >= j.MaxCalls:
		return at + j.Latency, http.StatusServiceUnavailable
	case j.MaxBodyBytes > 0 && bytes > j.MaxBodyBytes:
		return at + j.Latency, http.StatusRequestEntityTooLarge
	case !w.withinQuota(now):
		return at + j.Latency, http.StatusTooManyRequests
	}

	slowdown := 1 + j.Crowding*float64(max(len(w.openUntil)+1-len(w.busyUntil), 0))
	if j.Jitter > 0 {
		slowdown *= math.Exp(j.Jitter * (w.random.NormFloat64() - j.Jitter/2))
	}
	fixed := j.PerRequest + j.PerPartition*time.Duration(min(records, j.Partitions))
	free := &w.busyUntil[slices.Index(w.busyUntil, slices.Min(w.busyUntil))]
	begin := max(*free, now)
	*free = w.afterPauses(begin, w.capacity.finish(begin+slowdown*fixed.Seconds(), slowdown*float64(records*len(w.busyUntil)))-begin)
	w.openUntil = append(w.openUntil, *free)
	return seconds(*free) + j.Latency, http.StatusOK
}

func (w *workers) withinQuota(now float64) bool {
	if w.job.RequestRate == 0 {
		return true
	}
	spacing := 1 / w.job.RequestRate
	fullAt := max(w.quotaFullAt, now) + spacing
	if fullAt-now > max(1, spacing)+rounding {
		return false
	}
	w.quotaFullAt = fullAt
	return true
}

// afterPauses is when work that begins at some time is done.
func (w *workers) afterPauses(begin, work float64) float64 {
	if w.job.PauseEvery == 0 {
		return begin + work
	}
	period, running := w.job.PauseEvery.Seconds(), (w.job.PauseEvery - w.job.PauseFor).Seconds()
	into := math.Mod(begin, period)
	done := min(into, running) + work // since the start of this period
	return begin - into + done + math.Floor(done/running)*w.job.PauseFor.Seconds()
}
