package query

import (
	"cmp"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

const (
	groupBytes    = 320
	paneBytes     = 64
	distinctBytes = 72
)

// pane is a group's aggregates over a stretch of the stream that no window boundary cuts.
type pane struct {
	index int64
	cells []cell
	bytes int
}

// group is the records of a window that share a key.
//
// Its panes are a queue made of two stacks, so that a window costs a few merges
// however many panes it has, and nothing is ever subtracted. A pane before split
// also holds all later ones up to split. back holds the panes from split up to folded.
type group struct {
	key           string
	values        []expr.Value // of the key
	scope         *scope
	panes         []pane
	split, folded int
	back          []cell
	distinct      []distinctSet // by aggregate, if there are any such
	exact         []exactValues // likewise, for quantiles
}

// aggregator works out some aggregates for any number of groups.
type aggregator struct {
	aggregates []aggregate
	bytes      *int // of the groups
	results    []expr.Value
	onePane    bool // a group never has a second
	unweighed  bool // the window lacks records that no weight stands for

	merged  []cell
	sorting []float64
	scratch []byte
}

// origin is what an aggregate knows of a row beside its values.
type origin struct {
	weight  float64
	cluster uint32
	ordinal uint64
}

func newAggregator(aggregates []aggregate) aggregator {
	return aggregator{aggregates: aggregates, bytes: new(int), results: make([]expr.Value, len(aggregates)), merged: make([]cell, len(aggregates))}
}

func (r *aggregator) newGroup() *group {
	g := new(group)
	if hasFunction(r.aggregates, countDistinct) {
		g.distinct = make([]distinctSet, len(r.aggregates))
	}
	if hasFunction(r.aggregates, quantile) {
		g.exact = make([]exactValues, len(r.aggregates))
	}
	return g
}

// paneOf returns the place of a pane, which it starts if need be.
func (r *aggregator) paneOf(g *group, index int64) int {
	i, found := slices.BinarySearchFunc(g.panes, index, func(p pane, index int64) int { return cmp.Compare(p.index, index) })
	if found {
		return i
	}
	fresh := pane{index: index, cells: make([]cell, len(r.aggregates)), bytes: paneBytes + len(r.aggregates)*cellBytes}
	if i < g.split {
		r.merge(fresh.cells, g.panes[i].cells)
		g.split++
	}
	if i < g.folded {
		g.folded++
	}
	g.panes, *r.bytes = slices.Insert(g.panes, i, fresh), *r.bytes+fresh.bytes
	return i
}

// add takes a row's values, in the order of [argumentsOf].
func (r *aggregator) add(g *group, index int64, values []expr.Value, from origin) {
	i := len(g.panes) - 1
	if i < 0 || g.panes[i].index != index {
		i = r.paneOf(g, index)
	}
	p := &g.panes[i]
	for n := range r.aggregates {
		a := &r.aggregates[n]
		f, value, own := a.function, expr.Value{}, values[:len(a.arguments)]
		if values = values[len(own):]; len(own) > 0 {
			if value = own[0]; own[len(own)-1].Kind == expr.Null || value.Kind == expr.Null && !a.keepsNull {
				continue
			}
		}
		if f == countDistinct {
			r.scratch = value.AppendKey(r.scratch[:0])
			*r.bytes += g.distinct[n].add(r.scratch, index, r.onePane)
			continue
		}
		if f == quantile {
			*r.bytes += g.exact[n].add(value, index, from.weight)
		}
		grown := p.cells[n].add(f, own, from)
		if i < g.split { // the value that it replaced may be a later pane's, and counted there
			grown = max(grown, 0)
		}
		p.bytes, *r.bytes = p.bytes+grown, *r.bytes+grown
		// A straggler also belongs in what has been merged from its pane.
		if i < g.split {
			for earlier := range i {
				g.panes[earlier].cells[n].add(f, own, from)
			}
		} else if i < g.folded {
			g.back[n].add(f, own, from)
		}
	}
}

func (r *aggregator) merge(into, from []cell) {
	for n := range into {
		into[n].merge(r.aggregates[n].function, &from[n])
	}
}

// loadGroup works out the group's aggregates over all its panes.
func (r *aggregator) loadGroup(g *group) {
	cells := g.panes[0].cells
	if len(g.panes) > 1 {
		if g.back == nil {
			g.back = make([]cell, len(cells))
		}
		for ; g.folded < len(g.panes); g.folded++ {
			r.merge(g.back, g.panes[g.folded].cells)
		}
		if cells = g.back; g.split > 0 {
			cells = r.merged
			clear(cells)
			r.merge(cells, g.panes[0].cells)
			r.merge(cells, g.back)
		}
	}
	for n := range cells {
		switch a := &r.aggregates[n]; {
		case a.function == countDistinct:
			r.results[n] = expr.OfInt(int64(g.distinct[n].size()))
		case a.function == quantile && g.exact[n].covers(g.panes[0].index):
			r.results[n] = g.exact[n].quantile(a, &r.sorting)
		case a.function >= marginOfCount:
			r.results[n] = r.margin(a, &cells[n], cells)
		default:
			r.results[n] = cells[n].result(a)
		}
	}
}

// expireGroup drops the panes before first.
func (r *aggregator) expireGroup(g *group, first int64) {
	gone := 0
	for ; gone < len(g.panes) && g.panes[gone].index < first; gone++ {
		*r.bytes -= g.panes[gone].bytes
	}
	if gone == 0 {
		return
	}
	for n := range g.distinct {
		*r.bytes -= g.distinct[n].expire(first)
	}
	for n := range g.exact {
		*r.bytes -= g.exact[n].expire(first)
	}
	clear(g.panes[:gone])
	g.panes, g.split, g.folded = g.panes[gone:], g.split-gone, g.folded-gone
	if g.split < 0 { // back holds an expired pane, so the stacks turn over
		for i := len(g.panes) - 2; i >= 0; i-- {
			r.merge(g.panes[i].cells, g.panes[i+1].cells)
		}
		g.split, g.folded = len(g.panes), len(g.panes)
		clear(g.back)
	}
}
