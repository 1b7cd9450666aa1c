package query

import (
	"slices"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// savedGroup keeps both stacks as they are: merging again, in another order, would round differently.
type savedGroup struct {
	Key           string
	Values        []expr.Value
	Panes         []savedPane
	Split, Folded int
	Back          []savedCell
	Distinct      [][]savedSighting
	Exact         []exactValues
}

type savedPane struct {
	Index int64
	Cells []savedCell
	Bytes int
}

type savedCell struct {
	Weight, Total, Squares float64
	High                   int64
	Low                    uint64
	Inexact                bool
	Extreme                expr.Value
	Sketch                 *savedSketch
	Chosen                 []expr.Value // one, if any
	Clusters               *clusterSums
}

// savedSketch stands in for the library's own encoding, which rounds fractional weights.
type savedSketch struct {
	Zeros              float64
	Positive, Negative []savedBin
}

type savedBin struct {
	Index  int32
	Weight float64
}

type savedSighting struct {
	Pane  int64
	Value string
}

func (g *group) save() savedGroup {
	return savedGroup{
		Key: g.key, Values: g.values, Split: g.split, Folded: g.folded, Back: each(g.back, saveCell),
		Panes:    each(g.panes, func(p pane) savedPane { return savedPane{p.index, each(p.cells, saveCell), p.bytes} }),
		Exact:    each(g.exact, func(e exactValues) exactValues { return exactValues{slices.Clone(e.Values), e.Lacking, e.LackingPane} }),
		Distinct: each(g.distinct, func(d distinctSet) []savedSighting { return d.save() }),
	}
}

// fits reports whether the group has the shape that a query gives its own.
func (g *savedGroup) fits(q *plan) bool {
	cells, sets := len(q.aggregates), 0
	if q.has(countDistinct) {
		sets = cells
	}
	return q.grouped && len(g.Values) == len(q.keys) && len(g.Distinct) == sets && (g.Exact == nil || len(g.Exact) == cells) &&
		len(g.Panes) > 0 && 0 <= g.Split && g.Split <= g.Folded && g.Folded <= len(g.Panes) &&
		(len(g.Back) == cells || len(g.Back) == 0 && g.Split == g.Folded) &&
		!slices.ContainsFunc(g.Panes, func(p savedPane) bool { return len(p.Cells) != cells })
}

func (g *savedGroup) load(q *plan, onePane bool) *group {
	if g.Exact == nil && q.has(quantile) { // version 1 has only sketches
		g.Exact = slices.Repeat([]exactValues{{Lacking: true, LackingPane: g.Panes[len(g.Panes)-1].Index}}, len(q.aggregates))
	}
	return &group{
		exact: g.Exact, key: expr.Rekey(g.Key), values: g.Values, split: g.Split, folded: g.Folded, back: each(g.Back, loadCell),
		panes:    each(g.Panes, func(p savedPane) pane { return pane{p.Index, each(p.Cells, loadCell), p.Bytes} }),
		distinct: each(g.Distinct, func(sightings []savedSighting) distinctSet { return loadDistinct(sightings, onePane) }),
	}
}

func saveCell(c cell) savedCell {
	saved := savedCell{Weight: c.weight, Total: c.total, Squares: c.squares, High: c.high, Low: c.low, Inexact: c.inexact, Extreme: c.extreme}
	switch m := c.more; {
	case m == nil:
	case m.sketch != nil:
		saved.Sketch = &savedSketch{m.sketch.GetZeroCount(), saveBins(m.sketch.GetPositiveValueStore()), saveBins(m.sketch.GetNegativeValueStore())}
	case m.clusters != nil:
		saved.Clusters = new(*m.clusters)
	default:
		saved.Chosen = []expr.Value{m.chosen}
	}
	return saved
}

func saveBins(from store.Store) (bins []savedBin) {
	from.ForEach(func(index int, weight float64) (stop bool) {
		bins = append(bins, savedBin{int32(index), weight})
		return false
	})
	return bins
}

func loadCell(saved savedCell) cell {
	c := cell{weight: saved.Weight, total: saved.Total, squares: saved.Squares, high: saved.High, low: saved.Low, inexact: saved.Inexact, extreme: saved.Extreme}
	switch {
	case saved.Sketch != nil:
		sketch, _ := ddsketch.LogCollapsingLowestDenseDDSketch(quantileAccuracy, sketchBins) // the constants are valid
		_ = sketch.AddWithCount(0, saved.Sketch.Zeros)                                       // it refuses only a negative weight
		loadBins(sketch.GetPositiveValueStore(), saved.Sketch.Positive)
		loadBins(sketch.GetNegativeValueStore(), saved.Sketch.Negative)
		c.extras().sketch = sketch
	case saved.Clusters != nil:
		c.extras().clusters = saved.Clusters
	case len(saved.Chosen) > 0:
		c.extras().chosen = saved.Chosen[0]
	}
	return c
}

func loadBins(into store.Store, bins []savedBin) {
	for _, bin := range bins {
		into.AddWithCount(int(bin.Index), bin.Weight)
	}
}
