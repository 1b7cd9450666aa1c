package ratecontrol

import (
	"math"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func ringSize(z Zones) float64 {
	return float64(z.Idle + z.Input + z.Waiting + z.Discard + z.InFlight + z.Window)
}

func TestPaperSteadyStates(t *testing.T) {
	const c, r, deadline, w = 2000, 6000, 500 * ms, 200
	lane := newRig(t, Config{Deadline: deadline, Policy: Paper, Window: ringbuf.WindowLimit{Records: w, Bytes: 1 << 20}}, job{capacity: c})

	lane.run(20*time.Second, r)
	wantNear(t, "the size under overload", ringSize(lane.Status().Zones), 3*r*deadline.Seconds()+w, 0.1)
	wantNear(t, "the paper's P, which counts late records", float64(lane.Ledger().Count(Processed))/float64(lane.Ledger().Received), float64(c)/r, 0.05)
	if !lane.Shedding() {
		t.Error("an overloaded lane is not shedding")
	}

	lane.run(3*time.Second, c/2)
	shed := lane.ledger.Shed()
	lane.run(10*time.Second, c/2)
	wantNear(t, "the size under light load", ringSize(lane.Status().Zones), 3*c*deadline.Seconds()+w, 0.1)
	if lane.ledger.Shed() != shed || lane.Shedding() {
		t.Error("a lightly loaded lane sheds")
	}
}

type constant float64

func (constant) observe(float64)    {}
func (c constant) predict() float64 { return float64(c) }

// roomAhead plays a load that alternates between calm and busy periods, and
// returns the input zone just after the start of a period of each kind.
func roomAhead(t *testing.T, p predictor) (calm, busy int) {
	const deadline = 500 * ms
	r := newRig(t, Config{Deadline: deadline}, job{capacity: 20_000})
	r.planner = &adaptivePlanner{deadline: deadline, predictor: p}
	for range 20 {
		calm = r.Status().Zones.Input
		r.run(deadline, 500)
		busy = r.Status().Zones.Input
		r.run(deadline, 30_000)
	}
	return calm, busy
}

func TestPredictionReadiesRoomBeforeABurst(t *testing.T) {
	steers := func(p predictor) bool {
		calm, busy := roomAhead(t, p)
		t.Logf("the input zone is %d before a calm period and %d before a busy one", calm, busy)
		return busy >= 5000 && calm < 100
	}
	if !steers(new(panel)) {
		t.Error("the input zone does not anticipate the rhythm of the load")
	}
	for _, rate := range []constant{0, 15_000, 30_000} {
		if steers(rate) {
			t.Errorf("a constant forecast of %v passes too", rate)
		}
	}
}

func TestPredictionSetsTheBacklog(t *testing.T) {
	backlog := func(p predictor) float64 {
		r := newRig(t, Config{Deadline: time.Second}, job{capacity: 1000})
		r.planner = &adaptivePlanner{deadline: time.Second, predictor: p}
		r.run(3*time.Second, 50_000)
		least := math.MaxInt // a period that a trial fills has no rate to bound the backlog by
		for range 3 {
			r.run(time.Second, 50_000)
			least = min(least, r.Status().Zones.Waiting)
		}
		return float64(least)
	}
	wantNear(t, "the backlog when a flood is predicted", backlog(new(panel)), 4000, 0.1)
	wantNear(t, "the backlog when nothing is predicted", backlog(constant(0)), 2000, 0.1)
}

func TestShrinkingIsLazyAndEndsAtRest(t *testing.T) {
	r := newRig(t, Config{Deadline: 30 * time.Second}, job{capacity: 100_000})
	r.offer(200_000)
	peak := r.HeldBytes()
	if r.run(4*time.Second, 0); r.Ledger().Pending > 0 || r.HeldBytes() < peak*9/10 {
		t.Fatalf("just after the burst, %d of %d bytes are held", r.HeldBytes(), peak)
	}
	if r.run(15*time.Second, 0); r.HeldBytes() > peak/20 {
		t.Fatalf("long after the burst, %d of %d bytes are held", r.HeldBytes(), peak)
	}
	if r.wait(r.clock + 10*time.Minute); r.Wake() != Never {
		t.Fatal("an idle lane still wants to be woken")
	}
}
