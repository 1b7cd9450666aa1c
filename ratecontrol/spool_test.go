package ratecontrol

import (
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func TestTheSpoolUsesOnlySpareCapacity(t *testing.T) {
	play := func(spool bool) *rig {
		r := newRig(t, Config{Deadline: 400 * ms, Spool: spool}, job{capacity: 8000})
		for range 3 {
			r.run(2*time.Second, 4000)
			r.run(2*time.Second, 24_000)
		}
		return r
	}
	spooling := play(true)
	wantNear(t, "records on time", spooling.onTime(), play(false).onTime(), 0.03)
	wantNear(t, "all records processed", float64(spooling.Ledger().Count(Processed)), 4000*2+8000*10, 0.03)
	if spooling.run(15*time.Second, 0); spooling.Ledger().Count(Processed) != 168_000 {
		t.Errorf("ledger %+v", spooling.Ledger())
	}
}

func TestSpoolFirstKeepsTheOrderUnderMemoryPressure(t *testing.T) {
	var next uint64
	r := newRig(t, Config{}, job{capacity: 5000})
	r.Dispatcher = NewDispatcher(Config{
		Deadline: 400 * ms, Spool: true, SpoolFirst: true, KeepLate: true, MaxInFlight: 1,
		Settled: func(run ringbuf.Run, outcome Outcome, _ time.Duration) {
			if run.Seq != next || outcome != Processed {
				t.Fatalf("record %d was settled as %v when %d was due", run.Seq, outcome, next)
			}
			next += uint64(run.Count)
		},
	}, ringbuf.NewPool(1<<20), 0)
	r.run(3*time.Second, 20_000)
	spooled := r.spooled()
	if r.run(15*time.Second, 0); next != 60_000 || spooled < 30_000 {
		t.Errorf("%d were spooled and %d delivered", spooled, next)
	}
}
