package dominance

import "testing"

func TestMemoryFollowsTheCandidates(t *testing.T) {
	m := NewMaintainer(2)
	for i := range 100_000 { // each point beats all before it
		m.Add(Point{ID: uint64(i), Until: Forever, Values: []float64{-float64(i), 0}, Record: []byte("{}")})
	}
	if m.Candidates() != 1 || len(m.index.slots) > 200 || len(m.touched) > 2000 || m.bytes > 1000 {
		t.Errorf("%d candidates, in %d slots and %d bytes, with %d changes pending", m.Candidates(), len(m.index.slots), m.bytes, len(m.touched))
	}
}

func TestEqualPointsAllStayOnceAndASearchStopsAtTheFirst(t *testing.T) {
	m := NewMaintainer(2)
	for range 2 {
		for i := range 1000 {
			m.Add(Point{ID: uint64(i), Until: int64(i / 100), Values: []float64{0, 0}})
		}
	}
	m.index.slots[0] = nil // a search that came so far would panic
	m.Add(Point{ID: 1000, Until: 10, Values: []float64{0, 0}})
	if m.Changes(func(Point, bool) {}); m.Size() != 1001 {
		t.Errorf("%d points", m.Size())
	}
}
