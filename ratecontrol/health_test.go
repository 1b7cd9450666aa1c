package ratecontrol

import (
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func always(result Result) func(*Call) Result { return func(*Call) Result { return result } }

func TestFullFlowIsBackWithinTwoDeadlines(t *testing.T) {
	const deadline = 400 * ms
	healthy := job{capacity: 20_000, distance: 10 * ms}
	for name, c := range map[string]struct {
		broken job
		health Health
	}{
		"hang":     {job{hangs: true}, Stalled},
		"errors":   {job{verdict: always(Result{Verdict: Failed})}, Failing},
		"too slow": {job{capacity: 20_000, distance: 3 * deadline}, Stalled},
	} {
		t.Run(name, func(t *testing.T) {
			for outage := 3 * time.Second; outage < 3*time.Second+deadline; outage += deadline / 8 {
				r := newRig(t, Config{Deadline: deadline}, healthy)
				r.run(time.Second, 10_000)
				r.job = c.broken
				r.run(time.Second, 10_000)
				calls := r.calls
				r.run(outage, 10_000)
				if probes := r.calls - calls; r.Health() != c.health || probes < 5 || probes > 100 {
					t.Fatalf("health %q after %d probes, want %q", r.Health(), probes, c.health)
				}
				r.job = healthy
				r.run(2*deadline, 10_000)
				shed := r.ledger.Shed()
				r.run(2*time.Second, 10_000)
				if lost := r.ledger.Shed() - shed; lost > 0 || r.Health() != Healthy {
					t.Errorf("after an outage of %v: %d more shed, health %q", outage, lost, r.Health())
				}
			}
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	r := newRig(t, Config{Deadline: 5 * time.Second}, job{capacity: 1000})
	r.job.verdict = always(Result{Verdict: Failed, RetryAfter: 2 * time.Second})
	r.run(100*ms, 100)
	r.job.verdict = nil
	if r.run(1800*ms, 100); r.calls != 1 {
		t.Fatalf("%d calls were made during the pause", r.calls-1)
	}
	if done := r.run(time.Second, 0); done != 190 {
		t.Fatalf("%v records were delivered after it, want all 190", done)
	}
}

func TestSporadicFailuresLoseNothingAndKeepOrder(t *testing.T) {
	var next uint64
	config := Config{Deadline: time.Second, MaxInFlight: 1, Settled: func(run ringbuf.Run, outcome Outcome, _ time.Duration) {
		if run.Seq != next || outcome != Processed {
			t.Fatalf("record %d was settled as %v when %d was due", run.Seq, outcome, next)
		}
		next += uint64(run.Count)
	}}
	r := newRig(t, config, job{capacity: 10_000})
	r.job.verdict = func(*Call) Result {
		if r.random.IntN(10) == 0 {
			return Result{Verdict: Failed}
		}
		return Result{}
	}
	r.run(5*time.Second, 5000)
	if r.run(time.Second, 0); next != 25_000 {
		t.Fatalf("%d records were delivered", next)
	}
}

func TestBatchesAreHalvedUntilTheyFit(t *testing.T) {
	r := newRig(t, Config{Deadline: time.Second}, job{capacity: 100_000})
	limit := 7 * len(testRecord)
	r.job.verdict = func(call *Call) Result {
		if call.Batch.Bytes() > limit {
			return Result{Verdict: TooLarge}
		}
		return Result{}
	}
	r.offer(5000)
	if done := r.run(time.Second, 0); done != 5000 {
		t.Fatalf("%v of 5000 records were delivered", done)
	}
	limit = 0
	r.offer(3)
	if r.run(time.Second, 0); r.Ledger().Count(ShedRefused) != 3 {
		t.Fatalf("single records that are too large were not refused: %+v", r.Ledger())
	}
}

func TestCloseSettlesEverything(t *testing.T) {
	r := newRig(t, Config{Deadline: time.Second}, job{hangs: true})
	r.offer(10)
	r.Close(r.clock)
	if l := r.Ledger(); l.Count(ShedUnconfirmed) != 1 || l.Count(ShedShutdown) != 9 || l.Pending != 0 {
		t.Fatalf("ledger %+v, want 1 unconfirmed and 9 shutdown", l)
	}
}
