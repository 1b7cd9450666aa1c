package ratecontrol

import (
	"testing"
	"time"
)

func TestEachWorkerKeepsASpareCall(t *testing.T) {
	for _, workers := range []int{4, 8, 16} {
		r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 8000, workers: workers})
		r.run(2*time.Second, 20_000)
		for range 200 {
			if r.run(100*ms, 20_000); !r.pace.search.trying() && r.pace.shape.calls != 2*workers {
				t.Fatalf("%d workers have %d calls at %v", workers, r.pace.shape.calls, r.clock)
			}
		}
	}
}

func TestAStutterDoesNotHideIdleWorkers(t *testing.T) {
	r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 8000, workers: 24})
	for r.pace.shape.calls < 8 {
		if r.run(sendTick, 20_000); r.clock > time.Second {
			t.Fatal("eight calls were never tried")
		}
	}
	// The job freezes twice while the trial of eight calls is measured.
	for range 2 {
		r.run(r.pace.target()+10*ms, 20_000)
		for i := range r.busyUntil {
			r.busyUntil[i] = r.clock + 40*ms
		}
		r.run(20*ms, 20_000)
	}
	r.run(300*ms, 20_000)
	if calls := r.pace.shape.calls; calls < 24 {
		t.Errorf("24 workers have %d calls at %v", calls, r.clock)
	}
}
