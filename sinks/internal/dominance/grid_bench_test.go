package dominance

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"
)

const (
	gridBenchDimensions = 6
	gridBenchRate       = 300
	gridBenchSpread     = 0.05
)

// paperGrid is the BOCS paper's index, for values in (0, 1] that come in time order.
// It keeps no events and no skyline, so it does less than a Maintainer.
type paperGrid struct {
	side         int
	cells        [][]Point // each in time order
	below, above [][]int   // for each cell, those that can dominate it, and be dominated by it
}

func newPaperGrid(dimensions int) *paperGrid {
	side := map[int]int{4: 4, 5: 3, 6: 3, 7: 2, 8: 2}[dimensions]
	n := int(math.Pow(float64(side), float64(dimensions)))
	g := &paperGrid{side, make([][]Point, n), make([][]int, n), make([][]int, n)}
	for low := range n {
		for high := range n {
			a, b := low, high
			for a > 0 && a%side <= b%side {
				a, b = a/side, b/side
			}
			if a == 0 {
				g.below[high], g.above[low] = append(g.below[high], low), append(g.above[low], high)
			}
		}
	}
	return g
}

func gridDominates(a, b []float64) (better bool) {
	for d, value := range a {
		if value > b[d] {
			return false
		}
		better = better || value < b[d]
	}
	return better
}

func (g *paperGrid) Add(p Point) {
	home := 0
	for _, value := range p.Values {
		home = home*g.side + int(math.Ceil(value*float64(g.side))) - 1
	}
	influence := int64(math.MinInt64)
	for _, c := range g.below[home] {
		cell := g.cells[c]
		for i := len(cell) - 1; i >= 0 && cell[i].Until > influence; i-- {
			if gridDominates(cell[i].Values, p.Values) {
				influence = cell[i].Until
			}
		}
		if influence >= p.Until {
			return
		}
	}
	for _, c := range g.above[home] {
		cell := g.cells[c]
		for i := len(cell) - 1; i >= 0 && cell[i].Until > influence; i-- {
			if gridDominates(p.Values, cell[i].Values) {
				cell = slices.Delete(cell, i, i+1)
			}
		}
		g.cells[c] = cell
	}
	p.Values = slices.Clone(p.Values)
	g.cells[home] = append(g.cells[home], p)
}

func (g *paperGrid) Advance(now int64) {
	for c := range g.cells {
		for len(g.cells[c]) > 0 && g.cells[c][0].Until < now {
			g.cells[c] = g.cells[c][1:]
		}
	}
}

func (g *paperGrid) Candidates() (n int) {
	for _, cell := range g.cells {
		n += len(cell)
	}
	return n
}

type candidateKeeper interface {
	Add(Point)
	Advance(now int64)
}

// feedSteps gives a keeper the same seeded points on every call, for a window and a fifth, and returns its time.
func feedSteps(keeper candidateKeeper, antiCorrelated bool, windowSteps int64) (took time.Duration) {
	random := rand.New(rand.NewPCG(1, 2))
	var rows [gridBenchRate][gridBenchDimensions]float64
	for step := range windowSteps + windowSteps/5 {
		for i := range rows {
			drawBenchValues(random, rows[i][:], antiCorrelated)
		}
		began := time.Now()
		keeper.Advance(step)
		for i := range rows {
			keeper.Add(Point{ID: uint64(step)*gridBenchRate + uint64(i), Until: step + windowSteps - 1, Values: rows[i][:]})
		}
		if m, ok := keeper.(*Maintainer); ok {
			m.Changes(func(Point, bool) {})
		}
		took += time.Since(began)
	}
	return took
}

func drawBenchValues(random *rand.Rand, values []float64, antiCorrelated bool) {
	for {
		var sum float64
		for d := range values {
			values[d] = 1 - random.Float64()
			sum += values[d]
		}
		if !antiCorrelated {
			return
		}
		shift := 0.5 + gridBenchSpread*random.NormFloat64() - sum/float64(len(values))
		for d := range values {
			values[d] += shift
		}
		if slices.Min(values) > 0 && slices.Max(values) <= 1 {
			return
		}
	}
}

func BenchmarkPaperGridOverMaintainer(b *testing.B) {
	compare := func(antiCorrelated bool, windowSteps int64) func(*testing.B) {
		return func(b *testing.B) {
			var gridTime, ownTime time.Duration
			for b.Loop() {
				grid, own := newPaperGrid(gridBenchDimensions), NewMaintainer(gridBenchDimensions)
				gridTime += feedSteps(grid, antiCorrelated, windowSteps)
				ownTime += feedSteps(own, antiCorrelated, windowSteps)
				if grid.Candidates() != own.Candidates() {
					b.Fatalf("the grid has %d candidates, the maintainer %d", grid.Candidates(), own.Candidates())
				}
			}
			b.ReportMetric(float64(gridTime)/float64(ownTime), "grid/maintainer")
		}
	}
	b.Run("independent-1000s", compare(false, 1000))
	b.Run("anti-correlated-300s", compare(true, 300))
}

func BenchmarkMemoryAtTenTimesTheRecords(b *testing.B) {
	liveHeap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	fill := func(windowSteps int64) (heapBytes, candidates float64) {
		before, m := liveHeap(), NewMaintainer(gridBenchDimensions)
		feedSteps(m, false, windowSteps)
		heapBytes = liveHeap() - before
		return heapBytes, float64(m.Candidates())
	}
	for b.Loop() {
		heap, candidates := fill(1000)
		tenfoldHeap, tenfoldCandidates := fill(10_000)
		b.ReportMetric(heap, "heap-B@N")
		b.ReportMetric(tenfoldHeap, "heap-B@10N")
		b.ReportMetric(candidates, "candidates@N")
		b.ReportMetric(tenfoldCandidates, "candidates@10N")
		b.ReportMetric(tenfoldHeap/heap, "heap@10N/N")
	}
}
