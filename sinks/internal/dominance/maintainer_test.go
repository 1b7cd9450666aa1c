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
