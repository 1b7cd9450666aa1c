package skyline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const testPatience = 3 * time.Second

func mergerOf(t testing.TB, spec Spec, now time.Duration) *Merger {
	t.Helper()
	m, err := NewMerger(spec, testPatience, now)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// network joins sites to a merger, and while it is faulty loses, repeats and delays their messages.
type network struct {
	*source
	merger  *Merger
	now     time.Duration
	faulty  bool
	delayed [][]byte
}

func (n *network) send(_ context.Context, message []byte) ([]byte, error) {
	switch fault := n.IntN(12); {
	case !n.faulty:
	case fault == 0:
		return nil, errors.New("lost")
	case fault == 1:
		_, _ = n.merger.Receive(n.now, message)
		return nil, errors.New("the reply was lost")
	case fault == 2: // taken by something in between, and then lost
		return []byte("{}"), nil
	case fault == 3:
		n.delayed = append(n.delayed, message)
		return []byte("{}"), nil
	}
	return n.merger.Receive(n.now, message)
}

func (n *network) deliverSomeDelayed() {
	for len(n.delayed) > 0 && n.IntN(3) > 0 {
		i := n.IntN(len(n.delayed))
		_, _ = n.merger.Receive(n.now, n.delayed[i])
		n.delayed = slices.Delete(n.delayed, i, i+1)
	}
}

func TestMergedSkylineEqualsBruteForceWheneverItIsExact(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
	var exactAmidFaults int
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { exactAmidFaults += playSites(t, seed) })
	}
	if exactAmidFaults < 200 {
		t.Errorf("only %d steps were exact while there were faults", exactAmidFaults)
	}
}

func playSites(t *testing.T, seed uint64) (exactAmidFaults int) {
	const faultySteps, steps = 40, 60
	n := &network{source: newSource(seed)}
	spec := n.spec(t)
	n.merger = mergerOf(t, spec, 0)
	start := func(i int) *Processor {
		return processorOf(t, Options{Spec: spec, TimeField: "t", Site: fmt.Sprint(i), Protocol: []Protocol{BOCS, Shared, Shared, BOTS, BODS}[(int(seed)+i)%5]})
	}
	sites, downUntil := []*Processor{start(0), start(1), start(2)}, make([]int, 3)
	var all []sample
	for step := range steps {
		// A new merger cannot know of a site, or of its restart, that it never hears of: faults begin after it has.
		n.now = time.Duration(step) * time.Second
		n.faulty = step < faultySteps && n.now >= n.merger.readyAt
		for i := range sites {
			if n.faulty && n.IntN(60) == 0 {
				sites[i] = start(i)
			} else if n.faulty && n.IntN(60) == 0 {
				downUntil[i] = step + n.IntN(6)
			}
			for range 1 + n.IntN(8) {
				record := n.next(float64(step) + float64(n.IntN(8))/8)
				sites[i].Screen(runOf(record.record, n.now), func(run ringbuf.Run, _ bool) {
					if n.faulty && n.IntN(300) == 0 {
						sites[i].Missed(run)
					} else {
						feed(t, sites[i], n.now, record.record)
					}
				})
				all = append(all, record)
			}
			if step >= downUntil[i] {
				_, _ = sites[i].Flush(t.Context(), n.send)
			}
		}
		n.deliverSomeDelayed()
		n.merger.Tick(n.now)
		state := n.merger.Current()
		if got, want := idsOf(t, state), bruteForce(within(all, state.End, spec.Window)); state.Exact && !slices.Equal(got, want) {
			t.Fatalf("at %v the skyline is %v, want %v", state.End, got, want)
		}
		if state.Exact && n.faulty {
			exactAmidFaults++
		}
		if n.faulty && state.Exact && state.End == float64(step) && slices.Max(downUntil) <= step && n.IntN(4) == 0 {
			n.merger = mergerOf(t, spec, n.now)
		}
	}
	if state := n.merger.Current(); !state.Exact || state.End != steps-1 {
		t.Fatalf("long after the last fault, the skyline ends at %v and exact is %v", state.End, state.Exact)
	}
	return exactAmidFaults
}

// paperExample is table 2 of Sun, Li and Zhu, Journal of Software 20(7), 2009: time and two values.
var paperExample = [][3]int{{0, 4, 5}, {0, 3, 3}, {0, 2, 5}, {1, 2, 8}, {1, 2, 7}, {1, 7, 3}, {1, 6, 4}, {2, 2, 4}, {2, 7, 8}, {3, 5, 3}, {3, 5, 6}, {3, 7, 2}}

func exampleSite(t testing.TB, protocol Protocol) *Processor {
	site := processorOf(t, Options{Spec: specOf(t, "x min, y min", 3*time.Second), TimeField: "t", Site: "east", Protocol: protocol})
	site.outbox.run = 7
	for i, p := range paperExample {
		feed(t, site, 0, fmt.Sprintf(`{"id":%d,"t":%d,"x":%d,"y":%d}`, i+1, p[0], p[1], p[2]))
	}
	if err := site.Close(); err != nil {
		t.Fatal(err)
	}
	return site
}

func deliver(t testing.TB, site *Processor, m *Merger, now time.Duration) {
	t.Helper()
	if _, err := site.Flush(t.Context(), func(_ context.Context, message []byte) ([]byte, error) { return m.Receive(now, message) }); err != nil {
		t.Fatal(err)
	}
	m.Tick(now)
}

func TestThePapersExample(t *testing.T) {
	for protocol, sent := range map[Protocol]uint64{BODS: 12, BOTS: 8, BOCS: 5} {
		site := exampleSite(t, protocol)
		m := mergerOf(t, site.spec, 0)
		_, watch := m.Watch()
		deliver(t, site, m, time.Minute)
		_ = m.Close()
		var lines string
		skylines := map[float64][]int{}
		for update := range watch.Updates() {
			lines += string(update.Lines)
			skylines[update.End] = replay(t, lines)
		}
		if got := fmt.Sprint(skylines); got != "map[1:[2 3] 3:[2 8] 4:[8 10 12]]" || m.Sites(0)[0].RecordsSent != sent || !m.Current().Exact {
			t.Errorf("%s: skylines %s, sites %+v", protocol, got, m.Sites(0))
		}
	}
}

func TestWireFormatVersion1(t *testing.T) {
	golden, err := os.ReadFile("testdata/message-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	site := exampleSite(t, BOCS)
	if got := encode(site.outbox.next(site.maintainer, site.inexactUntil.Load())); string(got) != string(golden) {
		t.Errorf("a site sends\n%s", got)
	}
	m := mergerOf(t, site.spec, 0)
	answer, err := m.Receive(0, golden)
	if m.Tick(time.Minute); err != nil || string(answer) != "{\"need_snapshot\":false}\n" || fmt.Sprint(idsOf(t, m.Current())) != "[8 10 12]" {
		t.Errorf("answer %s, error %v, state %+v", answer, err, m.Current())
	}
	for old, other := range map[string]string{"--window 3s": "--window 9s", `"version":1`: `"version":2`} {
		if _, err := m.Receive(0, []byte(strings.Replace(string(golden), old, other, 1))); !errors.Is(err, ErrMismatch) {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestASilentSiteHoldsNobodyUpAndItsPointsExpire(t *testing.T) {
	spec := specOf(t, "x min", 10*time.Second)
	m := mergerOf(t, spec, -time.Minute)
	live, silent := processorOf(t, Options{Spec: spec, Site: "live"}), processorOf(t, Options{Spec: spec, Site: "silent"})
	feed(t, silent, 0, `{"id":1,"x":0}`)
	silent.Tick(time.Second)
	deliver(t, silent, m, time.Second)
	for now := time.Second; now <= 11*time.Second; now += time.Second {
		feed(t, live, now, `{"id":2,"x":1}`)
		deliver(t, live, m, now)
		state := m.Current()
		if now > 2*testPatience && (state.End != now.Seconds() || state.Exact || slices.Contains(idsOf(t, state), 1) != (now <= 10*time.Second)) {
			t.Errorf("at %v: %+v", now, state)
		}
	}
}

func TestALongOutageCostsBoundedMemory(t *testing.T) {
	spec := specOf(t, "x min", time.Second)
	site, padding := processorOf(t, Options{Spec: spec, Site: "east"}), strings.Repeat("x", 100_000)
	for second := range 300 {
		feed(t, site, time.Duration(second)*time.Second, fmt.Sprintf(`{"id":%d,"x":1,"pad":%q}`, second, padding))
		site.outbox.unreachable = true
		if site.outbox.bytes() > maxQueueBytes+maxDeltaBytes {
			t.Fatalf("%d bytes wait", site.outbox.bytes())
		}
	}
	m := mergerOf(t, spec, 0)
	if deliver(t, site, m, time.Minute); !m.Current().Exact || fmt.Sprint(idsOf(t, m.Current())) != "[298]" {
		t.Errorf("the skyline is %v", idsOf(t, m.Current()))
	}
}

func FuzzReceive(f *testing.F) {
	golden, _ := os.ReadFile("testdata/message-v1.json")
	f.Add(golden)
	f.Fuzz(func(t *testing.T, message []byte) {
		m := mergerOf(t, specOf(t, "x min, y min", 3*time.Second), 0)
		_, err := m.Receive(0, message)
		if m.Tick(time.Minute); err != nil && len(m.Current().Records) > 0 {
			t.Error("a refused message changed the skyline")
		}
	})
}
