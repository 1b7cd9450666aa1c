package ratecontrol

import (
	"testing"
	"time"
)

// limited makes the job refuse the calls that over picks, and returns their count.
func limited(r *rig, refusal Result, over func(*Call) bool) *int {
	refusals := new(int)
	r.job.verdict = func(call *Call) Result {
		if !over(call) {
			return Result{}
		}
		*refusals++
		return refusal
	}
	return refusals
}

// quota is a token bucket that holds a second's requests.
func quota(r *rig, perSecond *float64) func(*Call) bool {
	var fullAt time.Duration
	return func(*Call) bool {
		next := max(fullAt, r.clock) + seconds(1 / *perSecond)
		if next-r.clock > time.Second {
			return true
		}
		fullAt = next
		return false
	}
}

func TestAQuotaIsLearntAndRarelyTested(t *testing.T) {
	for pause, mostRefusals := range map[time.Duration]int{time.Second: 4, 0: 150} {
		r, perSecond := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 6000}), 8.0
		refusals := limited(r, Result{Verdict: Failed, Busy: true, RetryAfter: pause}, quota(r, &perSecond))
		wantNear(t, "records on time", r.run(2*time.Minute, 9000), 720_000, 0.06)
		if got := r.Status().Job; *refusals > mostRefusals || got.MaxRequestRate < 5 || got.MaxRequestRate > 9 || got.MaxCalls != 0 {
			t.Errorf("with pauses of %v: %d refusals, and the model %+v", pause, *refusals, got)
		}
	}
}

func TestAQuotaIsRememberedThroughACalm(t *testing.T) {
	r, perSecond := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 6000}), 8.0
	refusals := limited(r, Result{Verdict: Failed, Busy: true, RetryAfter: time.Second}, quota(r, &perSecond))
	r.run(5*time.Second, 9000)
	r.run(5*time.Minute, 10)
	if r.run(5*time.Second, 9000); *refusals != 1 {
		t.Errorf("%d refusals, want only the first", *refusals)
	}
}

func TestAQuotaThatIsLiftedIsLeftBehind(t *testing.T) {
	r, perSecond := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 2000, workers: 20}), 20.0
	limited(r, Result{Verdict: Failed, Busy: true, RetryAfter: time.Second}, quota(r, &perSecond))
	r.run(10*time.Second, 4000)
	perSecond = 1000
	r.run(2*time.Minute, 4000)
	wantNear(t, "records on time", r.run(10*time.Second, 4000), 20_000, 0.05)
}

func TestACapOnCallsIsLearnt(t *testing.T) {
	for pause, mostRefusals := range map[time.Duration]int{time.Second: 6, 0: 150} {
		r := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 32_000, workers: 16, perRequest: 5 * ms})
		refusals := limited(r, Result{Verdict: Failed, Busy: true, RetryAfter: pause}, func(*Call) bool { return r.inJob() >= 4 })
		wantNear(t, "records on time", r.run(time.Minute, 20_000), 460_000, 0.07)
		if got := r.Status().Job; *refusals > mostRefusals || got.MaxCalls != 4 {
			t.Errorf("with pauses of %v: %d refusals, and the model %+v", pause, *refusals, got)
		}
	}
}

func TestACapOnSizeIsLearnt(t *testing.T) {
	const most = 70_000
	r := newRig(t, Config{Deadline: time.Second, Remote: true}, job{capacity: 1e6, perRequest: 100 * ms})
	refusals := limited(r, Result{Verdict: TooLarge}, func(call *Call) bool { return call.Batch.Bytes() > most })
	wantNear(t, "records on time", r.run(time.Minute, 20_000), 420_000, 0.08)
	if got := r.Status().Job.MaxRequestBytes; *refusals > 20 || got < most*9/10 || got > most*11/10 {
		t.Errorf("%d refusals, and a limit of %d bytes", *refusals, got)
	}
}

func TestAnOutageLeavesNoLimit(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Second} {
		r, down := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 20_000, workers: 8}), false
		limited(r, Result{Verdict: Failed, Busy: true, RetryAfter: pause}, func(*Call) bool { return down })
		r.run(3*time.Second, 15_000)
		down = true
		r.run(5*time.Second, 15_000)
		down = false
		r.run(time.Second+pause, 15_000)
		shed := r.Ledger().Shed()
		r.run(3*time.Second, 15_000)
		if got := r.Status().Job; r.Ledger().Shed() > shed || got.MaxCalls > 0 || got.MaxRequestRate > 0 {
			t.Errorf("with pauses of %v: %d more shed, and the model %+v", pause, r.Ledger().Shed()-shed, got)
		}
	}
}
