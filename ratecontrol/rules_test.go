package ratecontrol

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// delivered sums what a lane processed on time, by key: records, and their weights.
type delivered struct{ records, weight map[uint32]float64 }

func newRuledRig(t *testing.T, rules Rules, classOf func(seq uint64) ringbuf.Class) (*rig, delivered) {
	const deadline = 400 * ms
	got := delivered{map[uint32]float64{}, map[uint32]float64{}}
	r := newRig(t, Config{Deadline: deadline, Rules: rules, Settled: func(run ringbuf.Run, outcome Outcome, now time.Duration) {
		if outcome == Processed && now-run.Arrival <= deadline {
			got.records[run.Class.Key] += float64(run.Count)
			got.weight[run.Class.Key] += float64(run.Count) * run.Weight
		}
	}}, job{capacity: 8000})
	r.classOf = classOf
	return r, got
}

func TestHigherRanksAreShedLast(t *testing.T) {
	// Of 20 records, 2 have the top rank and 6 the middle one.
	r, _ := newRuledRig(t, Rules{Ranked: true}, func(seq uint64) ringbuf.Class {
		return ringbuf.Class{Rank: [20]uint8{2, 1, 0, 1, 0, 0, 1, 0, 0, 0, 2, 1, 0, 1, 0, 0, 1}[seq%20]}
	})
	wantNear(t, "records on time", r.run(5*time.Second, 15_000), 40_000, 0.02)
	if ranks := r.Ranks(); ranks[2].Shed+ranks[1].Shed > 0 {
		t.Errorf("with room for the upper two ranks: %+v", ranks)
	}
	r.job.capacity = 2500
	r.run(5*time.Second, 15_000)
	if ranks := r.Ranks(); ranks[2].Shed > 15 || ranks[1].Shed < 15_000 {
		t.Errorf("with room for little more than the top rank: %+v", ranks)
	}
	r.wantFewLate(0.01)
}

func TestRanksHoldUnderMemoryPressure(t *testing.T) {
	r := newRig(t, Config{}, job{capacity: 1000})
	r.Dispatcher = NewDispatcher(Config{Deadline: time.Hour, Rules: Rules{Ranked: true}}, ringbuf.NewPool(2<<20), 0)
	r.classOf = func(seq uint64) ringbuf.Class { return ringbuf.Class{Rank: uint8(1 - min(seq%50, 1))} }
	r.run(5*time.Second, 20_000)
	if r.Ranks()[1].Shed > 0 || r.Ledger().Count(ShedMemory) < 50_000 || r.HeldBytes() > 2<<20+ringbuf.SegmentBytes {
		t.Errorf("ranks %+v in %d bytes", r.Ranks(), r.HeldBytes())
	}
}

func TestKeysShareByMaxMinFairness(t *testing.T) {
	// Keys 0 to 3 send 1,000, 2,000, 5,000 and 12,000 a second to a job that does 8,000.
	for _, sample := range []bool{false, true} {
		r, got := newRuledRig(t, Rules{Fair: true, Sample: sample}, func(seq uint64) ringbuf.Class {
			return ringbuf.Class{Key: [20]uint32{0, 3, 2, 3, 1, 3, 2, 3, 3, 2, 3, 3, 1, 3, 2, 3, 3, 2, 3, 3}[seq%20]}
		})
		r.run(20*time.Second, 20_000)
		r.run(time.Second, 0)
		for key, want := range []struct{ sent, share, tolerance float64 }{{1000, 1000, 0}, {2000, 2000, 0.005}, {5000, 2500, 0.08}, {12_000, 2500, 0.08}} {
			wantNear(t, fmt.Sprint("the share of key ", key), got.records[uint32(key)]/20, want.share, want.tolerance)
			if sample {
				wantNear(t, fmt.Sprint("the weight of key ", key), got.weight[uint32(key)]/20, want.sent, 0.02)
			}
		}
	}
}

func TestAFloodOfDistinctKeysKeepsTheJobBusy(t *testing.T) {
	for _, sample := range []bool{false, true} {
		r, got := newRuledRig(t, Rules{Fair: true, Sample: sample, MaxKeys: 50_000}, func(seq uint64) ringbuf.Class { return ringbuf.Class{Key: uint32(seq)} })
		wantNear(t, "records on time", r.run(3*time.Second, 24_000), 24_000, 0.03)
		r.run(time.Second, 0)
		var total float64
		for _, weight := range got.weight {
			total += weight
		}
		if sample {
			wantNear(t, "the weighted count", total, 72_000, 0.05)
		}
	}
}

func TestWeightedCountsOfPeriodicSubsetsAreTrue(t *testing.T) {
	const subsets, span = 10, 10 * time.Second
	var sent, weighted [3][subsets]float64
	r := newRig(t, Config{Deadline: 500 * ms, Seed: 42, Rules: Rules{Sample: true}, Settled: func(run ringbuf.Run, outcome Outcome, _ time.Duration) {
		for seq := run.Seq; seq < run.Seq+uint64(run.Count); seq++ {
			if sent[run.Arrival/span][seq%subsets]++; outcome == Processed {
				weighted[run.Arrival/span][seq%subsets] += run.Weight
			}
		}
	}}, job{capacity: 20_000})
	for i := range 15 {
		r.job.capacity = []float64{20_000, 20_000, 8000}[i%3]
		r.run(2*time.Second, []float64{10_000, 60_000}[i%2])
	}
	r.run(time.Second, 0)
	for period := range sent {
		for subset := range subsets {
			wantNear(t, fmt.Sprintf("subset %d in period %d", subset, period), weighted[period][subset], sent[period][subset], 0.05)
		}
	}
	if l := r.Ledger(); l.Count(ShedSampled) < l.Received/3 {
		t.Errorf("little was sampled: %+v", l)
	}
}

func TestWhatAnOutageLosesIsReportedApart(t *testing.T) {
	r, got := newRuledRig(t, Rules{Sample: true}, nil)
	r.run(3*time.Second, 20_000)
	r.job.verdict = always(Result{Verdict: Failed})
	r.run(2*time.Second, 20_000)
	r.run(time.Second, 0)
	wantNear(t, "the weight lost", r.Ledger().LostWeight, 47_000, 0.05)
	wantNear(t, "weight delivered and lost", got.weight[0]+r.Ledger().LostWeight, 100_000, 0.02)
}

func TestRefusingUpFrontShedsNothing(t *testing.T) {
	r := newRig(t, Config{Deadline: 400 * ms, KeepLate: true}, job{capacity: 8000})
	r.rejects = true
	wantNear(t, "records on time", r.run(5*time.Second, 24_000), 40_000, 0.02)
	r.wantFewLate(0.005)
	r.job.hangs = true
	r.run(3*time.Second, 24_000)
	r.job.hangs = false
	r.run(2*time.Minute, 0)
	r.offer(50_000) // far more than fits in T, but the lane is idle
	r.run(10*time.Second, 0)
	if l := r.Ledger(); l.Shed() > 0 || l.Pending > 0 || l.Late < 45_000 || int(l.Received)+r.rejected != 8*24_000+50_000 || l.Received > 110_000 {
		t.Errorf("%d rejected, and %+v", r.rejected, l)
	}
}

func TestADryRunForetellsTheRealOne(t *testing.T) {
	play := func(dry bool) *rig {
		r := newRig(t, Config{Deadline: 400 * ms, DryRun: dry, Rules: Rules{Ranked: true}}, job{capacity: 8000})
		r.classOf = func(seq uint64) ringbuf.Class { return ringbuf.Class{Rank: uint8(1 - min(seq%10, 1))} }
		for range 3 {
			r.run(2*time.Second, 3000)
			r.run(2*time.Second, 20_000)
		}
		r.run(20*time.Second, 0)
		return r
	}
	dry := play(true)
	would, ranks := dry.Rehearsed()
	wantNear(t, "what would be shed", float64(would.Shed()), float64(play(false).Ledger().Shed()), 0.05)
	if l := dry.Ledger(); l.Count(Processed) != l.Received || ranks[1].Shed > 0 {
		t.Errorf("ledger %+v, and ranks %+v", l, ranks)
	}
}
