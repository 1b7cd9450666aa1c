package skyline

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// broadcastLog is what a site publishes in 30 steps.
func broadcastLog(t *testing.T, spec Spec) (log [][]byte) {
	synctest.Test(t, func(t *testing.T) {
		site := processorOf(t, Options{Spec: spec, TimeField: "t", Site: "east"})
		//nolint:unparam // Broadcast sets the signature.
		go site.Broadcast(t.Context(), func(_ context.Context, message []byte) error {
			log = append(log, message)
			return nil
		}, func(error) {})
		for second := range 30 {
			feed(t, site, time.Duration(second)*time.Second, fmt.Sprintf(`{"id":%d,"t":%[1]d,"x":%[1]d,"y":-%[1]d}`, second))
			time.Sleep(1100 * time.Millisecond)
		}
		_ = site.Close()
		synctest.Wait()
	})
	return log
}

func TestAMergerRebuildsFromAnyTailOfABroadcast(t *testing.T) {
	spec := specOf(t, "x min, y min", 4*time.Second)
	log := broadcastLog(t, spec)
	for first := range log {
		for _, end := range []int{min(first+16, len(log)), len(log)} {
			m := mergerOf(t, spec, -time.Minute)
			m.SetBehind(0, true)
			for _, message := range log[first:end] {
				if _, err := m.Receive(0, message); err != nil {
					t.Fatal(err)
				}
				if m.Tick(0); m.Current().Exact || m.Ready() {
					t.Fatal("exact or ready while behind")
				}
			}
			m.SetBehind(0, false)
			m.Tick(gathering)
			state := m.Current()
			last := int(state.End) - 1
			if got := idsOf(t, state); !state.Exact || !m.Ready() || !slices.Equal(got, []int{last - 3, last - 2, last - 1, last}) {
				t.Errorf("messages %d to %d give %v at %v, exact %v", first, end, got, state.End, state.Exact)
			}
		}
	}
}

func TestRepeatedSnapshotsLeaveEarlierStepsExact(t *testing.T) {
	spec := specOf(t, "x min, y min", 4*time.Second)
	m := mergerOf(t, spec, 0)
	for _, message := range broadcastLog(t, spec) {
		if _, err := m.Receive(0, message); err != nil {
			t.Fatal(err)
		}
	}
	if !m.exactAt(gathering, 10) {
		t.Error("a merger that waits at step 10 for another site would not be exact")
	}
}
