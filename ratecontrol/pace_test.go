package ratecontrol

import (
	"fmt"
	"math"
	"math/rand/v2"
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
		"long deadline":        {job{capacity: 8000}, 5 * time.Second, 0.97}, // half a second's work is under way at the end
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
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{Deadline: c.deadline}, c.job)
			done := r.run(4*time.Second, 3*c.job.capacity)
			lateAtFirst := r.ledger.Late
			done = (done + r.run(16*time.Second, 3*c.job.capacity)) / (20 * c.job.capacity)
			t.Logf("%s %.3f of capacity, %d late, model %+v", name, done, r.ledger.Late, r.Status().Job)
			if done < c.share {
				t.Errorf("%.3f of capacity was done on time, want %.2f", done, c.share)
			}
			// Only a call that waits shows where the workers end, so a cold start into an overload makes some records late.
			if r.wantFewLate(0.015); float64(r.ledger.Late-lateAtFirst) > 0.005*16*c.job.capacity {
				t.Errorf("%d records were late once the job was known", r.ledger.Late-lateAtFirst)
			}
		})
	}
}

// The model has no term for delays on the way back, so it keeps some calls waiting: see docs/concepts/architecture.md.
func TestAnswersThatAreDelayedAtRandomCostLittle(t *testing.T) {
	const seeds, seconds, capacity = 8, 20, 8000
	var onTime, late float64
	for seed := range uint64(seeds) {
		r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: capacity, jitter: 60 * ms})
		r.random = rand.New(rand.NewPCG(seed, 2))
		onTime, late = onTime+r.run(seconds*time.Second, 3*capacity), late+float64(r.ledger.Late)
	}
	if most := float64(seeds * seconds * capacity); onTime < 0.87*most || late > 0.07*most {
		t.Errorf("%.3f of capacity was done on time, and %.3f late", onTime/most, late/most)
	}
}

func TestAPauseOfAPoolLeavesTheModelAlone(t *testing.T) {
	r := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 6000, workers: 24, perRequest: 80 * ms})
	r.run(4*time.Second, 9000)
	epoch := r.pace.model.Epoch()
	for range 6 {
		r.pause(150 * ms)
		for range 30 {
			r.run(50*ms, 9000)
			if got := r.Status().Job; got.Workers != 24 || r.pace.model.Epoch() != epoch || r.pace.model.InFlux() {
				t.Fatalf("at %v the model is %+v", r.clock, got)
			}
		}
	}
}

func TestACostThatFlattensIsFoundBeforeAnythingIsShed(t *testing.T) {
	r := newRig(t, Config{Deadline: time.Second, Remote: true}, job{capacity: 500_000, partitions: 256, perPartition: 400 * time.Microsecond})
	r.run(3*time.Second, 1000)
	r.run(3*time.Second, 28_000)
	if l := r.Ledger(); l.Shed()+l.Late > 0 {
		t.Errorf("%d records were shed and %d late", l.Shed(), l.Late)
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
				t.Errorf("%d records were shed, and %d before; model %+v", lost, before, r.Status().Job)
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
	r.wantFewLate(0.02) // the two calls that are out at each slowdown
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

// A slow first answer, as when a connection is set up, looks like a costly request.
func TestASlowStartDoesNotCostBatchSizeForGood(t *testing.T) {
	for setUp := ms; setUp <= 12*ms; setUp += ms {
		r := newRig(t, Config{Deadline: 500 * ms}, job{capacity: 8000, perRequest: 2 * ms, distance: setUp})
		r.run(2*ms, 20_000)
		r.job.distance = 0
		r.run(10*time.Second, 20_000)
		if share := r.run(10*time.Second, 20_000) / 80_000; share < 0.95 {
			t.Errorf("after a first answer that took %v longer, %.3f of capacity is used, with the model %+v", setUp, share, r.Status().Job)
		}
	}
}

func TestNoiseDoesNotPileUpCalls(t *testing.T) {
	const moments = 1200
	for _, j := range []job{{capacity: 3500, jitter: 10 * ms}, {capacity: 3500, jitter: 30 * ms, stutter: 10 * ms}} {
		r, crowded := newRig(t, Config{Deadline: 500 * ms}, j), 0
		for i := range moments {
			if r.run(100*ms, 3600+3400*math.Sin(2*math.Pi*float64(i)/100)); r.Status().Concurrency >= 64 {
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

func TestTheModelNamesTheJob(t *testing.T) {
	for _, j := range []job{
		{capacity: 8000, workers: 1, distance: 100 * ms, perRequest: 20 * ms},
		{capacity: 8000, workers: 5, distance: 30 * ms, perRequest: 40 * ms},
		{capacity: 3000, workers: 23, distance: 60 * ms, perRequest: 10 * ms},
	} {
		r := newRig(t, Config{Deadline: time.Second, Remote: true}, j)
		r.run(5*time.Second, j.capacity/4)
		r.run(15*time.Second, 2*j.capacity)
		got := r.Status().Job
		if got.Workers != j.workers || !got.WorkersBounded {
			t.Errorf("%+v is taken for %+v", j, got)
		}
		wantNear(t, "the round trip", got.RoundTripSeconds, j.distance.Seconds(), 0.15)
		wantNear(t, "the cost of a request", got.RequestSeconds, j.perRequest.Seconds(), 0.3)
		wantNear(t, "the cost of a record", got.RecordSeconds, float64(j.workers)/j.capacity, 0.05)
	}
}

func TestACostThatFlattensGetsLargeBatches(t *testing.T) {
	for partitions, each := range map[int]time.Duration{16: 5 * ms, 64: 4 * ms, 300: ms} {
		r := newRig(t, Config{Deadline: time.Second, Remote: true}, job{capacity: 500_000, partitions: partitions, perPartition: each})
		r.run(6*time.Second, 10_000)
		wantNear(t, fmt.Sprint("records on time with ", partitions, " partitions"), r.run(10*time.Second, 10_000), 100_000, 0.05)
	}
}

func TestWorkersThatAreAddedAreFound(t *testing.T) {
	r := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 2000, workers: 2, perRequest: 5 * ms})
	r.run(20*time.Second, 30_000)
	r.job.capacity, r.job.workers = 20_000, 20
	r.run(4*time.Second, 30_000)
	wantNear(t, "records on time", r.run(5*time.Second, 30_000), 100_000, 0.06)
}

func TestAPoolThatShrinksIsNotFlooded(t *testing.T) {
	r := newRig(t, Config{Deadline: 500 * ms, Remote: true}, job{capacity: 20_000, workers: 20})
	r.run(5*time.Second, 30_000)
	r.job.capacity, r.job.workers = 4000, 4
	r.run(3*time.Second, 30_000)
	wantNear(t, "records on time", r.run(5*time.Second, 30_000), 20_000, 0.06)
}

func TestAJobTooSlowForTheDeadlineGetsAllThatIsKept(t *testing.T) {
	for name, config := range map[string]Config{"spool": {Spool: true}, "reject": {KeepLate: true}} {
		config.Deadline, config.Remote = time.Second, true
		r := newRig(t, config, job{capacity: 1e6, workers: 200, perRequest: 1200 * ms})
		r.rejects = config.KeepLate
		r.run(15*time.Second, 500)
		before := r.Ledger().Count(Processed)
		r.run(20*time.Second, 500)
		wantNear(t, name+": records processed", float64(r.Ledger().Count(Processed)-before), 10_000, 0.1)
		if l := r.Ledger(); l.Shed() > 0 || l.Late != l.Count(Processed) || r.Health() != Healthy {
			t.Errorf("%s: health %q, ledger %+v", name, r.Health(), l)
		}
	}
}

func TestRecordsThatArriveAgedMeetTheDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		age  func(tick int) time.Duration
		rate float64
		want float64 // records a second
	}{
		"all lag":               {func(int) time.Duration { return 850 * ms }, 2000, 2000},
		"all lag, overloaded":   {func(int) time.Duration { return 850 * ms }, 20_000, 7000},
		"one partition lags":    {func(tick int) time.Duration { return time.Duration(tick%2) * 880 * ms }, 2000, 2000},
		"some are beyond help":  {func(tick int) time.Duration { return time.Duration(tick%2) * 990 * ms }, 2000, 1000},
		"any age, and too many": {func(tick int) time.Duration { return time.Duration(tick*37%100) * 10 * ms }, 20_000, 7000},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{Deadline: time.Second, Remote: true}, job{capacity: 8000, distance: 40 * ms, perRequest: 2 * ms})
			r.age = c.age
			r.run(2*time.Second, c.rate)
			if got := r.run(10*time.Second, c.rate) / 10; got < 0.97*c.want {
				t.Errorf("%.0f records a second were on time, want %.0f", got, c.want)
			}
			r.wantFewLate(0.01)
		})
	}
}

func TestAJobThatKeepsUpGetsFewRequests(t *testing.T) {
	for _, c := range []struct {
		deadline, gather time.Duration
		perSecond        float64
	}{{time.Second, 0, 10}, {10 * time.Second, 0, 1}, {time.Minute, 0, 1}, {10 * time.Second, 3 * time.Second, 1.0 / 3}, {time.Second, NoGather, 500}} {
		r := newRig(t, Config{Deadline: c.deadline, Gather: c.gather, Remote: true}, job{capacity: 1e6})
		r.run(10*time.Second, 5000)
		before := r.calls
		r.run(time.Minute, 5000)
		wantNear(t, fmt.Sprintf("requests a second with %+v", c), float64(r.calls-before)/60, c.perSecond, 0.15)
		r.run(2*c.deadline+c.gather, 0)
		before = r.calls
		if r.offer(1); r.calls != before+1 || r.Ledger().Shed()+r.Ledger().Late > 0 {
			t.Errorf("%+v: a record after a quiet spell made %d calls; ledger %+v", c, r.calls-before, r.Ledger())
		}
	}
}

func TestGatheringGivesWayToTheDeadline(t *testing.T) {
	r := newRig(t, Config{Deadline: time.Second, Gather: time.Minute, Remote: true}, job{capacity: 10_000, distance: 200 * ms})
	r.run(3*time.Second, 1000)
	wantNear(t, "records on time", r.run(20*time.Second, 1000), 20_000, 0.03)
}

func TestBatchesStayWithinTheirBytes(t *testing.T) {
	for limit, config := range map[int]Config{50_000: {MaxBatchBytes: 50_000}, 200_000: {MaxInFlightBytes: 400_000}, DefaultMaxBatchBytes: {}} {
		config.Deadline, config.Remote = 10*time.Second, true
		r, largest := newRig(t, config, job{capacity: 1e7, perRequest: time.Second}), 0
		r.job.verdict = func(call *Call) Result {
			largest = max(largest, call.Batch.Bytes())
			return Result{}
		}
		r.run(20*time.Second, 200_000)
		if largest > limit || largest < limit*9/10 {
			t.Errorf("the largest batch had %d bytes, with a limit of %d", largest, limit)
		}
	}
}
