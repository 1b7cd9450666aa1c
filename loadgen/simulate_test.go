package loadgen

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/loadgen/trace"
)

const ms = time.Millisecond

var testWave = Wave{Low: 1000, High: 9000, Period: 2 * time.Second, Length: 8 * time.Second}

func testScenario(load Load, policy Policy) Scenario {
	return Scenario{Name: "test", Load: load, Job: Job{Capacity: []float64{5000}}, Deadline: 500 * ms, Policy: policy}
}

func simulate(t testing.TB, s Scenario) Result {
	t.Helper()
	result, err := Simulate(s)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func skipSimulationIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
}

func TestShapesHoldTheirRecords(t *testing.T) {
	for name, c := range map[string]struct {
		load    Steps
		records int
	}{
		"constant": {testWave.Constant(), 40_000}, "sine": {testWave.Sine(), 40_000}, "square": {testWave.Square(), 40_000},
		"ramp": {testWave.Ramp(), 40_000}, "flushes": {testWave.Flushes(), 40_000}, "spikes": {testWave.Spikes(), 14_400},
		"random":          {testWave.Random(3).Scaled(100, time.Second), 100},
		"sparse":          {Steps{{time.Hour, 0}, {1000 * time.Hour, 0.001}}, 3600},
		"finer than tick": {testWave.Sine().Scaled(0, 10*ms), 50},
	} {
		records, last := 0, time.Duration(0)
		for at, count := range evenly(c.load.Bins(), finestTick) {
			if at <= last || at > c.load.Length()+finestTick {
				t.Fatalf("%s: an arrival at %v follows one at %v", name, at, last)
			}
			records, last = records+count, at
		}
		if records != c.records {
			t.Errorf("%s holds %d records, want %d", name, records, c.records)
		}
	}
}

func TestBaselinesOnASingleBurst(t *testing.T) {
	// The job does 2,500 of the 10,000 records within T.
	for policy, want := range map[Policy]struct{ onTime, late int }{Optimum: {2500, 0}, Expire: {2500, 1}, DropOldest: {2499, 0}} {
		if r := simulate(t, testScenario(Steps{{ms, 1e7}}, policy)); r.OnTime != want.onTime || r.Late > want.late || r.Offered != 10_000 {
			t.Errorf("%s: %+v", policy, r)
		}
	}
	// CoDel's k-th drop comes about 2√k intervals after its first, so 1.85 s of dropping take about 90.
	if r := simulate(t, testScenario(Steps{{ms, 1e7}}, CoDel)); r.Shed < 85 || r.Shed > 105 {
		t.Errorf("codel: %+v", r)
	}
}

func testLoads(t *testing.T) map[string]Load {
	loads := map[string]Load{"sine": testWave.Sine(), "square": testWave.Square(), "flushes": testWave.Flushes(), "random": testWave.Random(1)}
	root := os.Getenv("TIDEGATE_TEST_DATA")
	if root == "" {
		t.Log("the public traces are skipped: TIDEGATE_TEST_DATA names no folder of public test data")
		return loads
	}
	paths, _ := filepath.Glob(filepath.Join(root, "traces/*.csv"))
	for _, path := range paths {
		load := readTrace(t, path)
		loads[filepath.Base(path)] = load.Scaled(5000/load.Summary().MeanRate, 12/load.Length().Seconds())
	}
	return loads
}

func TestAdaptiveIsCloseToTheOptimum(t *testing.T) {
	skipSimulationIfShort(t)
	for name, load := range testLoads(t) {
		for _, deadline := range []time.Duration{50 * ms, 500 * ms, time.Second} {
			s := testScenario(load, Optimum)
			s.Deadline = deadline
			optimum := simulate(t, s)
			for _, s.Policy = range policies() {
				r := simulate(t, s)
				if r.OnTime > optimum.OnTime || s.Policy == Adaptive && (r.P < optimum.P-0.03 || r.Late > r.OnTime/200) {
					t.Errorf("%s: %s has P %.3f and %d late at %v; the optimum is %.3f", name, s.Policy, r.P, r.Late, deadline, optimum.P)
				}
			}
		}
	}
}

func TestASimulationRepeats(t *testing.T) {
	s := testScenario(testWave.Random(7), Adaptive)
	s.Job = Job{Capacity: []float64{5000, 0, 2000}, Workers: 8, Latency: 20 * ms}
	if !reflect.DeepEqual(simulate(t, s), simulate(t, s)) || reflect.DeepEqual(s.Load, testWave.Random(8)) {
		t.Error("the seed does not decide the result")
	}
}

func TestAdviceIsTight(t *testing.T) {
	skipSimulationIfShort(t)
	// Each period has 4,000 records too many, which the job needs 0.8 s to work off.
	s := testScenario(testWave.Square(), Adaptive)
	s.Deadline = 2 * time.Second
	if advice, err := Advise(s, 1); err != nil || !advice.Reached || advice.DeadlineSeconds < 0.8 || advice.DeadlineSeconds > 0.9 {
		t.Errorf("advice %+v, error %v", advice, err)
	}
	// Within 0.25 s, it has to do 9,000 records in 1.25 s.
	s.Deadline = 250 * ms
	if advice, err := Advise(s, 1); err != nil || advice.Reached || advice.Capacity < 7200 || advice.Capacity > 7700 {
		t.Errorf("advice %+v, error %v", advice, err)
	}
	s.Job.Latency = time.Second
	if _, err := Advise(s, 0.5); err == nil {
		t.Error("a job further away than the deadline got advice")
	}
}

func TestThePapersExperiments(t *testing.T) {
	skipSimulationIfShort(t)
	all := PaperExperiments(5)
	for i, e := range all {
		if strings.HasPrefix(e.Name, "1") && e.PublishedP > 0 && math.Abs(e.P-e.PublishedP) > 0.05 {
			t.Errorf("%+v", e)
		}
		if e.Name == "3" && e.Load == all[i-1].Load && e.P <= all[i-1].P {
			t.Errorf("P does not rise with T: %+v after %+v", e, all[i-1])
		}
	}
}

func TestAReportKeepsANameAsText(t *testing.T) {
	s := testScenario(testWave.Sine(), Adaptive)
	s.Name = "<script>&.csv"
	sweep := Sweep{Job: s.Job, Results: []Result{simulate(t, s)}}
	var page, picture strings.Builder
	if sweep.WriteHTML(&page) != nil || sweep.WriteSVG(&picture) != nil || strings.Count(page.String(), "<svg") != 4 {
		t.Fatalf("the page has %d charts", strings.Count(page.String(), "<svg"))
	}
	for _, text := range []string{page.String(), picture.String()} {
		if strings.Contains(text, "<script") || !strings.Contains(text, "&lt;script&gt;&amp;.csv") {
			t.Errorf("the name is not escaped in %.200s", text)
		}
	}
}

func TestRulesShowInTheResult(t *testing.T) {
	skipSimulationIfShort(t)
	play := func(rules Rules) Result {
		s := testScenario(testWave.Square().Scaled(10_000, 0), Adaptive)
		s.Rules, s.Rules.ImportantShare = rules, 0.05
		return simulate(t, s)
	}
	for _, rules := range []Rules{{Priority: true}, {Fair: true}, {Priority: true, Reject: true}} {
		if r := play(rules); *r.ImportantP < 0.99 || r.P > 0.6 || rules.Reject != (r.Shed == 0) {
			t.Errorf("%+v: %+v, important P %.3f", rules, r, *r.ImportantP)
		}
	}
	if r := play(Rules{Sample: true}); math.Abs(r.WeightRatio-1) > 0.02 || math.Abs(*r.ImportantP-r.P) > 0.05 {
		t.Errorf("sampling: %+v", r)
	}
}

func readTrace(t testing.TB, path string) trace.Trace {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := trace.NewReader(trace.Options{})
	if err := reader.Add(file, path); err != nil {
		t.Fatal(err)
	}
	load, err := reader.Trace()
	if err != nil {
		t.Fatal(err)
	}
	return load
}
