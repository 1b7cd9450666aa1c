package dominance

import (
	"math/rand/v2"
	"slices"
	"testing"
)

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

func TestThousandsOfCandidatesGiveTheSkylineOfBruteForce(t *testing.T) {
	const life = 3000
	random, m := rand.New(rand.NewPCG(1, 1)), NewMaintainer(3)
	var points []Point
	for now := range int64(4 * life) {
		a, b := random.Float64(), random.Float64()
		points = append(points, Point{ID: uint64(now), Until: now + life, Values: []float64{a, b, random.Float64()/20 - a - b}})
		m.Advance(now)
		if m.Add(points[now]); now%life != life-1 {
			continue
		}
		window := points[max(now-life, 0):]
		want := slices.DeleteFunc(slices.Clone(window), func(p Point) bool {
			return slices.ContainsFunc(window, func(q Point) bool { return Beats(q.Values, p.Values) })
		})
		m.Changes(func(Point, bool) {})
		if got := m.Skyline(); len(want) < 1000 || !slices.EqualFunc(got, want, func(p, q Point) bool { return p.ID == q.ID }) {
			t.Fatalf("%d points at %d, want %d", len(got), now, len(want))
		}
	}
}
