package skyline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// labelledSpec has a key, groups, or both.
func (s *source) labelledSpec(t *testing.T, seed uint64) Spec {
	spec := s.spec(t)
	spec.Key, spec.By = []string{"k", "", "k"}[seed%3], []string{"", "g", "g"}[seed%3]
	return spec
}

type labelledSample struct {
	sample
	key, group string
}

func (s *source) nextLabelled(seconds float64, site int) labelledSample {
	made := labelledSample{s.next(seconds), fmt.Sprint(site, "-", s.IntN(9)), fmt.Sprint(s.IntN(3))}
	made.record = strings.Replace(made.record, "{", fmt.Sprintf(`{"k":%q,"g":%s,`, made.key, made.group), 1)
	return made
}

func labelledBruteForce(all []labelledSample, spec Spec, end float64) (ids []int) {
	window := slices.DeleteFunc(slices.Clone(all), func(s labelledSample) bool { return s.seconds < end-spec.Window.Seconds() || s.seconds >= end })
	groups := map[string][]sample{}
	for _, s := range window {
		replaces := func(other labelledSample) bool {
			return other.key == s.key && (other.seconds > s.seconds || other.seconds == s.seconds && other.id > s.id)
		}
		if spec.By == "" {
			s.group = ""
		}
		if spec.Key == "" || !slices.ContainsFunc(window, replaces) {
			groups[s.group] = append(groups[s.group], s.sample)
		}
	}
	for _, group := range groups {
		ids = append(ids, bruteForce(group)...)
	}
	slices.Sort(ids)
	return ids
}

func TestKeyedAndGroupedSkylinesEqualBruteForce(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
	for seed := range uint64(48) {
		s := newSource(seed)
		spec := s.labelledSpec(t, seed)
		var lines strings.Builder
		p := processorOf(t, Options{Spec: spec, TimeField: "t", Changes: &lines})
		var all []labelledSample
		for step := range 30 {
			for range 1 + s.IntN(12) {
				all = append(all, s.nextLabelled(float64(step)+float64(s.IntN(8))/8, 0))
				feed(t, p, 0, all[len(all)-1].record)
			}
			state := p.Current()
			if got, want := idsOf(t, state), labelledBruteForce(all, spec, state.End); !slices.Equal(got, want) || !slices.Equal(replay(t, lines.String()), want) {
				t.Fatalf("seed %d: at %v the skyline is %v, want %v", seed, state.End, got, want)
			}
			if saved, _ := p.Snapshot(); step%7 == 6 {
				p = restored(t, p.options, saved)
			}
		}
		feed(t, p, 0, s.nextLabelled(1000, 0).record)
		if p.maintainer.Advance(2000); p.Close() != nil || p.maintainer.Bytes() > 20<<10 {
			t.Errorf("seed %d: one record takes %d bytes", seed, p.maintainer.Bytes())
		}
	}
}

func TestKeyedAndGroupedSitesEqualBruteForceWheneverExact(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
	const faultySteps, steps = 30, 46
	for seed := range uint64(36) {
		n := &network{source: newSource(seed)}
		spec := n.labelledSpec(t, seed)
		n.merger = mergerOf(t, spec, 0)
		var sites []*Processor
		for i := range 2 {
			sites = append(sites, processorOf(t, Options{Spec: spec, TimeField: "t", Site: fmt.Sprint(i)}))
		}
		var all []labelledSample
		for step := range steps {
			n.now, n.faulty = time.Duration(step)*time.Second, step > 2 && step < faultySteps
			if n.faulty && n.IntN(12) == 0 {
				n.merger, n.delayed = mergerOf(t, spec, n.now), nil
				n.merger.Expect("0", "1")
			}
			for i := range sites {
				for range 1 + n.IntN(6) {
					all = append(all, n.nextLabelled(float64(step)+float64(n.IntN(8))/8, i))
					feed(t, sites[i], n.now, all[len(all)-1].record)
				}
				if saved, _ := sites[i].Snapshot(); n.faulty && n.IntN(12) == 0 {
					sites[i] = restored(t, sites[i].options, saved)
				}
				_, _ = sites[i].Flush(t.Context(), n.send)
			}
			n.deliverSomeDelayed()
			n.merger.Tick(n.now)
			state := n.merger.Current()
			if got, want := idsOf(t, state), labelledBruteForce(all, spec, state.End); state.Exact && !slices.Equal(got, want) {
				t.Fatalf("seed %d: at %v the skyline is %v, want %v", seed, state.End, got, want)
			}
		}
		if state := n.merger.Current(); !state.Exact || state.End != steps-1 {
			t.Fatalf("seed %d: long after the last fault, the skyline ends at %v and exact is %v", seed, state.End, state.Exact)
		}
	}
}
