package loadgen

import (
	"context"
	"flag"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
)

var remedySeeds = flag.Int("remedy-seeds", 12, "how many drawn overloads have their remedies tried")

// playedJob is a scenario's job as the processor of a real gateway, on a test's virtual clock.
type playedJob struct {
	mu      sync.Mutex
	workers *workers
	began   time.Time
}

func (j *playedJob) Concurrent() bool { return true }

func (j *playedJob) Process(_ context.Context, batch *ringbuf.Batch) error {
	j.mu.Lock()
	at, _ := j.workers.book(time.Since(j.began), batch.Len(), batch.Bytes())
	j.mu.Unlock()
	time.Sleep(time.Until(j.began.Add(at + loopback)))
	return nil
}

func diagnose(t *testing.T, s Scenario) (findings []stats.Finding) {
	synctest.Test(t, func(t *testing.T) {
		job := &playedJob{workers: newWorkers(s), began: time.Now()}
		g, err := gateway.Start(gateway.Config{Deadline: s.Deadline, Lanes: []gateway.Lane{{Name: "job", Processor: job}}, Log: zerolog.Nop()})
		if err != nil {
			t.Fatal(err)
		}
		for at, count := range evenly(s.Load.Bins(), 10*time.Millisecond) {
			time.Sleep(time.Until(job.began.Add(at)))
			if _, err := g.Ingest(strings.NewReader(strings.Repeat("{}\n", count))); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(15 * time.Second)
		findings = g.Diagnosis().Findings
		_ = g.Close()
	})
	return findings
}

func drawOverload(random *rand.Rand) Scenario {
	capacity, high := 200+2000*random.Float64(), 1.8+3*random.Float64()
	period, busyShare := time.Duration(4+random.IntN(5))*time.Second, []float64{0.15, 0.25, 0.6}[random.IntN(3)]
	load := Steps{{Length: 3 * time.Second, Rate: capacity / 4}}
	for range 3 {
		busy := time.Duration(busyShare * float64(period))
		load = append(load, Step{Length: busy, Rate: high * capacity}, Step{Length: period - busy, Rate: capacity / 10})
	}
	job := Job{Capacity: []float64{capacity}, Workers: 1 + 3*random.IntN(2), Latency: time.Duration(random.IntN(3)) * 15 * time.Millisecond, Atomic: true}
	job.PerRequest = time.Duration(random.IntN(2)) * 5 * time.Millisecond
	return Scenario{Name: "drawn", Load: load, Job: job, Policy: Adaptive, Deadline: time.Duration(1+random.IntN(4)) * 250 * time.Millisecond}
}

func TestFollowingARemedyEndsTheLoss(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation")
	}
	lost := func(s Scenario) int {
		result, err := Simulate(s)
		if err != nil {
			t.Fatal(err)
		}
		return result.Shed + result.Late
	}
	faster := func(s Scenario, factor float64) Scenario {
		s.Job.Capacity, s.Job.PerRequest = []float64{factor * s.Job.Capacity[0]}, time.Duration(float64(s.Job.PerRequest)/factor)
		return s
	}
	codes := map[string]int{}
	for seed := range uint64(*remedySeeds) {
		s := drawOverload(rand.New(rand.NewPCG(seed, 0)))
		findings := diagnose(t, s)
		if len(findings) == 0 {
			continue
		}
		f := findings[0]
		codes[f.Code]++
		if factor := f.Suggested.CapacityFactor; factor > 0 && (lost(faster(s, factor)) > 0 || lost(faster(s, factor/1.6)) == 0) {
			t.Errorf("seed %d: %d are lost with the capacity, and %d with far less, of: %s", seed, lost(faster(s, factor)), lost(faster(s, factor/1.6)), f.Text)
		}
		if s.Deadline = seconds(f.Suggested.DeadlineSeconds); s.Deadline > 0 && lost(s) > 0 {
			t.Errorf("seed %d: %d are lost with the deadline of: %s", seed, lost(s), f.Text)
		}
	}
	if codes["bursts"] < 3 || codes["overloaded"] < 3 {
		t.Errorf("the findings were %v", codes)
	}
	t.Log(codes)
}
