package loadgen

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/loadgen/trace"
)

// burstyCounts has a count for each step, and now and then a burst.
func burstyCounts(t *testing.T, steps int, step time.Duration, mean float64) trace.Trace {
	random, text := rand.New(rand.NewPCG(4, 4)), []byte("t,count\n")
	for i := range steps {
		count := mean * step.Seconds() * (0.5 + random.Float64())
		if random.IntN(100) == 0 {
			count *= 2 + 6*random.Float64()
		}
		text = fmt.Appendf(text, "%v,%.0f\n", float64(i)*step.Seconds(), count)
	}
	path := filepath.Join(t.TempDir(), "counts.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return readTrace(t, path)
}

func TestSkippingAgreesWithPlayingAll(t *testing.T) {
	skipSimulationIfShort(t)
	t.Parallel()
	s := Scenario{Load: burstyCounts(t, 1500, time.Second, 8), Deadline: 500 * ms, Policy: Adaptive}
	for _, c := range []struct {
		job       Job
		random    bool
		estimated bool
	}{{Job{Capacity: []float64{34}}, false, false}, {Job{Capacity: []float64{10}}, true, true}, {Job{Capacity: []float64{20}, PerRequest: 20 * ms, Jitter: 0.3}, false, true}} {
		s.Job, s.RandomArrivals, s.effort = c.job, c.random, math.Inf(1)
		all := simulate(t, s)
		if s.effort = 1_000_000; c.estimated {
			s.effort = 350_000
		}
		part := simulate(t, s)
		last := part.timeline[len(part.timeline)-1]
		if all.P > 0.999 || math.Abs(part.P-all.P) > 0.1*(1-all.P)+0.001 || part.Offered != all.Offered || part.Estimated != c.estimated || int(last.Received) < all.Offered-1 {
			t.Errorf("%+v: played whole %+v, in part %+v", c, all.P, part.P)
		}
	}
}

func TestAMonthNeedsNoSqueezing(t *testing.T) {
	// The burst brings 4,000 records, of which the job does 2,000 during it and 1,000 within T.
	s := Scenario{Load: Steps{{400 * time.Hour, 500}, {2 * time.Second, 2000}, {320 * time.Hour, 500}}, Job: Job{Capacity: []float64{1000}}, Deadline: time.Second, Policy: Adaptive}
	if r := simulate(t, s); r.Offered != 1_296_004_000 || r.Estimated || r.Shed+r.Late < 1000 || r.Shed+r.Late > 1150 {
		t.Errorf("%d offered, %d shed, %d late", r.Offered, r.Shed, r.Late)
	}
}

func TestScatteredRecordsStayInTheirBin(t *testing.T) {
	for _, rate := range []float64{5, 3000, 1e6} {
		bins := Steps{{time.Second, 0}, {20 * time.Second, rate}}.Bins()
		var bySecond [21]float64
		for at, count := range evenly(scattered(bins, 20*time.Second, ms, 1), ms) {
			bySecond[(at-1)/time.Second] += float64(count)
		}
		var sum, variance float64
		for _, count := range bySecond[1:] {
			sum, variance = sum+count, variance+(count-rate)*(count-rate)/19
		}
		if bySecond[0] != 0 || sum != 20*rate || variance < rate/3 || variance > 3*rate {
			t.Errorf("at %v a second: %v", rate, bySecond)
		}
	}
}

func TestAPlanIsTheLeastThatReachesItsTarget(t *testing.T) {
	skipSimulationIfShort(t)
	t.Parallel()
	q := Question{Load: burstyCounts(t, 40, 5*time.Second, 6), TargetP: 0.99, Deadline: time.Second, RecordBytes: 20_000, Deadlines: []time.Duration{time.Second, time.Minute}}
	plan, err := MakePlan(context.Background(), q)
	if err != nil {
		t.Fatal(err)
	}
	a := plan.Answer
	for capacity, enough := range map[float64]bool{a.Capacity: true, 0.9 * a.Capacity: false} {
		if r := simulate(t, Scenario{Load: q.Load, Job: Job{Capacity: []float64{capacity}}, Deadline: q.Deadline, Policy: Adaptive, RandomArrivals: true}); r.P >= q.TargetP != enough {
			t.Errorf("%s But %v gives %v", a.Sentence, capacity, r.P)
		}
	}
	slowest := plan.Rows()[0]
	if a.RandomP >= a.P || !slices.Contains(plan.Table, a.Cell) || slowest[1].MemoryBytes <= slowest[0].MemoryBytes {
		t.Errorf("%+v in %+v", a, plan.Table)
	}
	var page strings.Builder
	if err := plan.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{a.Sentence, `class="good"`, "records are lost", "Real bursts can be worse"} {
		if !strings.Contains(page.String(), part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}

// BenchmarkPlannedCapacity replays public traces through a real gateway, before a job of the planned capacity and one with a fifth less.
// The first plays 25 times as fast, with a T of 5 s shortened alike. The second has its day squeezed into a minute.
func BenchmarkPlannedCapacity(b *testing.B) {
	root := os.Getenv("TIDEGATE_TEST_DATA")
	if root == "" {
		b.Skip("TIDEGATE_TEST_DATA names no folder of public test data")
	}
	for name, q := range map[string]Question{
		"azure_llm_code": {Load: readTrace(b, filepath.Join(root, "traces/azure_llm_code.csv")).Scaled(25, 1.0/25), Deadline: 5 * time.Second / 25, TargetP: 0.95},
		"worldcup98":     {Load: readTrace(b, filepath.Join(root, "traces/worldcup98.csv")).Scaled(1, 1.0/1440), Deadline: 250 * ms, TargetP: 0.99},
	} {
		b.Run(name, func(b *testing.B) {
			q.RecordBytes = 100
			plan, err := MakePlan(b.Context(), q)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(plan.Answer.Capacity, "capacity")
			b.ReportMetric(plan.Answer.P, "P-planned")
			for unit, share := range map[string]float64{"P-live": 1, "P-live-a-fifth-less": 0.8} {
				live, err := Live(b.Context(), Scenario{Load: q.Load, Job: Job{Capacity: []float64{share * plan.Answer.Capacity}}, Deadline: q.Deadline, Policy: Adaptive}, LiveOptions{})
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(live.P, unit)
			}
		})
	}
}
