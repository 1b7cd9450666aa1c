package skyline

import (
	"slices"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// Each step, the processor takes only so many records, and those of the lowest ranks are shed.
func TestAScreenedSkylineIsRightWheneverItSaysExact(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
	const rate, steps = 600, 8
	for capacity, wantExact := range map[int]bool{rate / 3: true, rate / 20: false} {
		s := newSource(0)
		s.dimensions = 4
		spec := specOf(t, "v.d0 min, v.d1 max, v.d2 min, v.d3 max", 3*time.Second)
		p := processorOf(t, Options{Spec: spec})
		var all []sample
		for step := range time.Duration(steps) {
			run := ringbuf.Run{Count: rate, Arrival: step * time.Second}
			for range rate {
				all = append(all, s.next(float64(step)))
				run.Lines = append(run.Lines, all[len(all)-1].record+"\n"...)
			}
			var queue []ringbuf.Run
			waiting, seq := 0, run.Seq
			p.Screen(run, func(part ringbuf.Run, beaten bool) {
				if part.Seq != seq {
					t.Fatalf("a part begins at %d, not %d", part.Seq, seq)
				}
				if seq += uint64(part.Count); !beaten {
					queue, waiting = append(queue, part), waiting+part.Count
				}
			})
			slices.SortStableFunc(queue, func(a, b ringbuf.Run) int { return int(a.Class.Rank) - int(b.Class.Rank) })
			if queue[0].Class.Rank == queue[len(queue)-1].Class.Rank {
				t.Fatal("all parts have one rank")
			}
			for ; waiting > capacity; queue, waiting = queue[1:], waiting-queue[0].Count {
				p.Missed(queue[0])
			}
			if err := p.Process(t.Context(), &ringbuf.Batch{Runs: queue}); err != nil {
				t.Fatal(err)
			}
			p.Tick((step + 1) * time.Second)
			state := p.Current()
			if right := slices.Equal(idsOf(t, state), bruteForce(within(all, state.End, spec.Window))); state.Exact && !right || state.Exact != wantExact {
				t.Fatalf("capacity %d, step %d: exact is %t, and right is %t", capacity, step, state.Exact, right)
			}
		}
	}
}

func TestAShedRecordThatALaterOneBeatsIsNotMissed(t *testing.T) {
	p := processorOf(t, Options{Spec: specOf(t, "x min", time.Second)})
	for step, later := range []string{`{"id":2,"x":1}`, `{"id":2,"x":5}`} {
		now := time.Duration(step) * time.Second
		shed := runOf(`{"id":1,"x":5}`, now)
		for _, run := range []ringbuf.Run{shed, runOf(later, now)} {
			p.Screen(run, func(ringbuf.Run, bool) {})
		}
		p.Missed(shed)
		feed(t, p, now, later)
		if p.Tick(now + time.Second); p.Current().Exact != (step == 0) {
			t.Errorf("beside %s, exact is %t", later, p.Current().Exact)
		}
	}
}
