package ratecontrol

import (
	"math"
	"testing"
	"time"
)

func TestOverloadedJobsRunNearTheirCapacity(t *testing.T) {
	for name, c := range map[string]struct {
		job      job
		deadline time.Duration
		share    float64
	}{
		"one worker":           {job{capacity: 8000}, 400 * ms, 0.99},
		"tight deadline":       {job{capacity: 8000}, 20 * ms, 0.98},
		"long deadline":        {job{capacity: 8000}, 5 * time.Second, 0.99},
		"slow":                 {job{capacity: 30}, time.Second, 0.98},
		"distant":              {job{capacity: 8000, distance: 80 * ms}, 400 * ms, 0.96},
		"very distant":         {job{capacity: 8000, distance: 250 * ms}, 400 * ms, 0.85},
		"small pool":           {job{capacity: 8000, workers: 6}, 400 * ms, 0.96},
		"large pool":           {job{capacity: 8000, workers: 100}, 400 * ms, 0.94},
		"pool of slow workers": {job{capacity: 400, workers: 32}, time.Second, 0.9},
		"distant pool":         {job{capacity: 8000, workers: 12, distance: 30 * ms}, 400 * ms, 0.92},
		"cost per request":     {job{capacity: 8000, perRequest: 2 * ms}, time.Second, 0.95},
		"mostly fixed cost":    {job{capacity: 8000, perRequest: 50 * ms}, time.Second, 0.6},
		"costly pool":          {job{capacity: 8000, workers: 8, perRequest: 3 * ms}, time.Second, 0.88},
		"uneven":               {job{capacity: 8000, jitter: 60 * ms}, 500 * ms, 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{Deadline: c.deadline}, c.job)
			done := r.run(20*time.Second, 3*c.job.capacity) / (20 * c.job.capacity)
			t.Logf("%s %.3f of capacity, %d late, shape %+v", name, done, r.ledger.Late, r.pace.shape)
			if done < c.share {
				t.Errorf("%.3f of capacity was done on time, want %.2f", done, c.share)
			}
			r.wantFewLate(0.005)
		})
	}
}

func TestLightLoadLosesNothing(t *testing.T) {
	for name, j := range map[string]job{
		"near":         {capacity: 8000},
		"very distant": {capacity: 8000, distance: 250 * ms},
		"fixed cost":   {capacity: 1e6, perRequest: 100 * ms},
		"pool":         {capacity: 8000, workers: 16},
		"uneven":       {capacity: 8000, jitter: 100 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{Deadline: 500 * ms}, j)
			r.run(5*time.Second, 2000)
			before := r.ledger.Shed()
			r.run(20*time.Second, 2000)
			if lost := r.ledger.Shed() - before; lost > 0 {
				t.Errorf("%d records were shed, and %d before; shape %+v", lost, before, r.pace.shape)
			}
			r.wantFewLate(0.005)
		})
	}
}

func TestCapacityIsFollowedBothWays(t *testing.T) {
	r := newRig(t, Config{Deadline: 400 * ms}, job{})
	for _, capacity := range []float64{20_000, 4000, 25_000, 9000} {
		r.job.capacity = capacity
		wantNear(t, "records on time", r.run(4*time.Second, 30_000), 4*capacity, 0.07)
		wantNear(t, "measured capacity", r.Status().CapacityRate, capacity, 0.1)
	}
	r.wantFewLate(0.006)
}

func TestALongerWayToTheJobIsNoticed(t *testing.T) {
	r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 8000})
	r.run(2*time.Second, 20_000)
	r.job.distance = 70 * ms
	r.run(2*time.Second, 20_000)
	wantNear(t, "records on time", r.run(4*time.Second, 20_000), 32_000, 0.06)
}

func TestAQuietStreamDoesNotLookLikeASlowJob(t *testing.T) {
	for _, distance := range []time.Duration{0, 30 * ms} {
		r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 10_000, distance: distance})
		r.run(30*time.Second, 5)
		r.offer(2500)
		r.run(time.Second, 5)
		if shed := r.ledger.Shed(); shed > 0 {
			t.Errorf("%v away: %d records of a burst that fits were shed", distance, shed)
		}
	}
}

func TestAJobThatTakesSingleRecordsGetsManyAtOnce(t *testing.T) {
	r := newRig(t, Config{Deadline: time.Second, MaxBatchRecords: 1}, job{capacity: 3000, workers: 30})
	r.run(3*time.Second, 2000)
	wantNear(t, "records on time", r.run(5*time.Second, 5000), 15_000, 0.05)
	if r.calls < int(r.onTime()) {
		t.Errorf("%v records went in %d calls", r.onTime(), r.calls)
	}
}

// A slow first answer, as when a connection is set up, looks like distance and asks for a third call.
func TestASlowStartDoesNotCostBatchSizeForGood(t *testing.T) {
	for setUp := ms; setUp <= 12*ms; setUp += ms {
		r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 8000, perRequest: 2 * ms, distance: setUp})
		r.run(2*ms, 20_000)
		r.job.distance = 0
		r.run(10*time.Second, 20_000)
		if share := r.run(10*time.Second, 20_000) / 80_000; share < 0.95 {
			t.Errorf("after a first answer that took %v longer, %.3f of capacity is used, with the shape %+v", setUp, share, r.pace.shape)
		}
	}
}

// Under noise, many trials are judged wrongly. The mistakes must cancel, not add up.
func TestNoiseDoesNotPileUpCalls(t *testing.T) {
	const moments = 12_000
	for _, j := range []job{{capacity: 3500, jitter: 10 * ms}, {capacity: 3500, jitter: 30 * ms, stutter: 10 * ms}} {
		r, crowded := newRig(t, Config{Deadline: 500 * ms}, j), 0
		for i := range moments {
			if r.run(100*ms, 3600+3400*math.Sin(2*math.Pi*float64(i)/100)); r.pace.shape.calls >= 64 {
				crowded++
			}
		}
		if crowded > moments/10 {
			t.Errorf("%+v: one worker had 64 calls or more for %d%% of the time", j, 100*crowded/moments)
		}
	}
}

func TestAColdStartIsNotTakenForDistance(t *testing.T) {
	r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 8000, workers: 8, distance: 100 * ms})
	r.run(2*ms, 20_000)
	r.job.distance = 0
	r.run(time.Second, 20_000)
	if got := r.Status().RoundTrip; got > 5*ms {
		t.Errorf("the round trip is taken to be %v", got)
	}
}
