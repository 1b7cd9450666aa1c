package loadgen

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
)

// generated is a job with a random mix of traits, under a load that swings around its capacity.
func generated(seed uint64) Scenario {
	r := rand.New(rand.NewPCG(seed, 1))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }
	sometimes := func(oneIn int, value float64) float64 {
		if r.IntN(oneIn) > 0 {
			return 0
		}
		return value
	}
	t, capacity := between(0.2, 2), between(500, 10_000)
	j := Job{Capacity: []float64{capacity}, Atomic: true, Seed: seed, Workers: max(int(min(between(0.7, 24), capacity*t/20)), 1)}
	j.Latency, j.PerRequest, j.Jitter = seconds(sometimes(2, t*between(0.01, 0.4))), seconds(t*between(0.001, 0.15)), sometimes(2, between(0.1, 0.6))
	switch r.IntN(8) {
	case 0:
		j.Capacity = []float64{capacity, capacity * between(0.4, 2), capacity * between(0.4, 2)}
	case 1:
		j.PauseEvery, j.PauseFor = seconds(t*between(4, 12)), seconds(t*between(0.1, 0.3))
	case 2:
		j.RequestRate = float64(j.Workers) * between(4, 12) / t
	case 3:
		j.MaxCalls = j.Workers * (1 + r.IntN(2))
	case 4:
		j.MaxBodyBytes = int(between(20e3, 200e3))
	case 5:
		j.Crowding = between(0.1, 0.3) / float64(j.Workers)
	case 6:
		j.Partitions = int(between(8, 64))
		j.PerPartition = seconds(t * between(0.05, 0.2) / float64(j.Partitions))
	}
	var load Steps
	for range 6 {
		load = append(load, Steps{{seconds(5 * t), capacity * between(0.3, 3)}}...)
	}
	return Scenario{Name: "generated", Load: load, Job: j, Deadline: seconds(t), Policy: Adaptive}
}

// handTuned is the most records in time of a queue with a fixed batch, number of calls and age limit, set by someone who knows the job.
func handTuned(s Scenario) (best int) {
	var arrivals []time.Duration
	for at, count := range evenly(s.Load.Bins(), finestTick) {
		arrivals = append(arrivals, slices.Repeat([]time.Duration{at}, count)...)
	}
	j := s.Job
	for _, calls := range []int{j.Workers, j.Workers * 3 / 2, 2 * j.Workers, 4 * j.Workers} {
		for workShare := 0.03; workShare < 0.8; workShare *= 1.7 {
			batch := max(int(workShare*s.Deadline.Seconds()*j.meanCapacity())/j.Workers, 1)
			if j.MaxBodyBytes > 0 {
				batch = min(batch, j.MaxBodyBytes/simulatedRecordBytes)
			}
			for _, ageShare := range []float64{0.15, 0.3, 0.5, 0.7} {
				best = max(best, playFixed(s, arrivals, calls, batch, seconds(ageShare*s.Deadline.Seconds())))
			}
		}
	}
	return best
}

func playFixed(s Scenario, arrivals []time.Duration, calls, batch int, maxAge time.Duration) (onTime int) {
	before := func(at time.Duration) int {
		return sort.Search(len(arrivals), func(i int) bool { return arrivals[i] >= at })
	}
	job, backAt := newWorkers(s), make([]time.Duration, calls)
	var now time.Duration
	for first := 0; ; {
		call := &backAt[slices.Index(backAt, slices.Min(backAt))]
		now = max(now, *call)
		if first = max(first, before(now-maxAge)); first == len(arrivals) {
			return onTime
		}
		now = max(now, min(arrivals[min(first+batch, len(arrivals))-1], arrivals[first]+maxAge/2))
		end := min(first+batch, before(now+1))
		answer, status := job.book(now, end-first, (end-first)*simulatedRecordBytes)
		if *call = answer + loopback; status != http.StatusOK {
			*call += s.Deadline / 100
			continue
		}
		onTime, first = onTime+end-min(max(before(*call-s.Deadline), first), end), end
		if s.Job.RequestRate > 0 {
			now += seconds(1 / s.Job.RequestRate)
		}
	}
}

func TestGeneratedJobsDoAboutAsWellAsByHand(t *testing.T) {
	skipSimulationIfShort(t)
	const floor, meanFloor, mostLate = 0.6, 0.94, 0.04
	const jobs = 100
	var mean, late float64
	for seed := range uint64(jobs) {
		s := generated(seed)
		r := simulate(t, s)
		share := float64(r.OnTime) / float64(handTuned(s))
		if share < floor {
			t.Errorf("seed %d: %.2f of the hand-tuned result at T = %v, with %+v", seed, share, s.Deadline, s.Job)
		}
		mean, late = mean+min(share, 1)/float64(jobs), late+float64(r.Late)/float64(r.OnTime+r.Late)/float64(jobs)
	}
	if t.Logf("the mean is %.3f, with %.3f late", mean, late); mean < meanFloor || late > mostLate {
		t.Fail()
	}
}

func TestEachTraitShowsInTheJobsAnswers(t *testing.T) {
	type call struct {
		at, answer      time.Duration
		records, status int
	}
	for name, c := range map[string]struct {
		job   Job
		calls []call
	}{
		"partitions": {Job{Partitions: 4, PerPartition: 10 * ms}, []call{{0, 22 * ms, 2, 200}, {100 * ms, 240 * ms, 100, 200}}},
		"pauses":     {Job{PauseEvery: 100 * ms, PauseFor: 30 * ms}, []call{{60 * ms, 110 * ms, 20, 200}, {180 * ms, 205 * ms, 5, 200}}},
		"crowding":   {Job{Crowding: 0.5}, []call{{0, 10 * ms, 10, 200}, {0, 25 * ms, 10, 200}}},
		"quota":      {Job{RequestRate: 2}, []call{{0, ms, 1, 200}, {0, 2 * ms, 1, 200}, {0, 0, 1, 429}, {500 * ms, 501 * ms, 1, 200}}},
		"call cap":   {Job{MaxCalls: 1}, []call{{0, 10 * ms, 10, 200}, {5 * ms, 5 * ms, 1, 503}, {11 * ms, 12 * ms, 1, 200}}},
		"body cap":   {Job{MaxBodyBytes: 500}, []call{{0, 0, 6, 413}, {0, 5 * ms, 5, 200}}},
	} {
		c.job.Capacity = []float64{1000}
		w := newWorkers(Scenario{Load: Steps{{time.Second, 1}}, Job: c.job})
		for _, want := range c.calls {
			if answer, status := w.book(want.at, want.records, 100*want.records); answer.Round(time.Microsecond) != want.answer || status != want.status {
				t.Errorf("%s: %d at %v, want %+v", name, status, answer, want)
			}
		}
	}
}

func TestAtomicRequestsMakeMoreRecordsLate(t *testing.T) {
	skipSimulationIfShort(t)
	s := testScenario(testWave.Square(), Paper)
	streaming := simulate(t, s)
	s.Job.Atomic = true
	if atomic := simulate(t, s); atomic.Late <= streaming.Late || streaming.Late == 0 || atomic.Shed != streaming.Shed {
		t.Errorf("atomic: %+v; record by record: %+v", atomic, streaming)
	}
}

func TestTheForecastIsNeverFarBehindTheSimpleOne(t *testing.T) {
	skipSimulationIfShort(t)
	for name, load := range testLoads(t) {
		for _, job := range []Job{{}, {PerRequest: 50 * ms, Atomic: true}, {Workers: 8, Latency: 50 * ms}} {
			s := testScenario(load, Adaptive)
			job.Capacity = s.Job.Capacity
			s.Job, s.Forecast = job, ratecontrol.ForecastLast
			last := simulate(t, s)
			s.Forecast = ratecontrol.ForecastOn
			if on := simulate(t, s); on.P < 0.99*last.P {
				t.Errorf("%s, %+v: P is %.3f with the forecast, and %.3f with the last period's rate", name, job, on.P, last.P)
			}
		}
	}
}

func TestTheForecastHasRoomReadyForARhythm(t *testing.T) {
	skipSimulationIfShort(t)
	unready := func(forecast ratecontrol.Forecast) int {
		s := testScenario(Wave{Low: 0, High: 2000, Period: 12 * time.Second, Length: 240 * time.Second}.Flushes(), Adaptive)
		s.Deadline, s.Forecast = time.Second, forecast
		return simulate(t, s).Unready
	}
	if on, last := unready(ratecontrol.ForecastOn), unready(ratecontrol.ForecastLast); 3*on > 2*last {
		t.Errorf("arrivals waited for %d allocations with the forecast, and %d with the last period's rate", on, last)
	}
}
