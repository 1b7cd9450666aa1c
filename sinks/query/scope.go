package query

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

const (
	keptBytes  = 56
	scopeBytes = 256
	tallyBytes = 32
)

// scope is one moving window: a query's only one, that of a partition, or a session. It holds groups, records or a skyline.
type scope struct {
	groups  []*group
	records []keptRecord // in order of pane
	skyline *dominance.Maintainer

	nextEnd          int64  // never while it is empty
	position         int64  // records so far, in a window of rows; the ordinal at its start, in a session
	key              string // of a partition or a session
	start, queuedEnd int64  // of a session
	tallies          []tally
	previous         []string // the last result, for ISTREAM and DSTREAM
}

type keptRecord struct {
	pane    int64
	data    []byte
	weight  float64
	cluster uint32
}

// tally is the records of a pane that reached the query, and those that were shed before it.
type tally struct {
	pane, kept, lost int64
	unweighed        bool // no weight stands for some of the lost
}

func (t *tally) add(lost loss) {
	t.lost, t.unweighed = t.lost+lost.records, t.unweighed || !lost.thinned
}

func (s *scope) empty() bool { return !s.holdsRows() && len(s.previous) == 0 }

func (s *scope) holdsRows() bool {
	return len(s.groups)+len(s.records)+len(s.tallies) > 0 || s.skyline != nil && s.skyline.Candidates() > 0
}

func (r *selector) tallyOf(s *scope, pane int64) *tally {
	i, found := len(s.tallies)-1, true
	if i < 0 || s.tallies[i].pane != pane {
		i, found = slices.BinarySearchFunc(s.tallies, pane, func(t tally, pane int64) int { return cmp.Compare(t.pane, pane) })
	}
	if !found {
		s.tallies, r.node.bytes = slices.Insert(s.tallies, i, tally{pane: pane}), r.node.bytes+tallyBytes
	}
	return &s.tallies[i]
}

// keep puts the row at hand, which has passed the filters, into a pane.
func (r *selector) keep(s *scope, pane int64) {
	r.ordinal++
	switch at, record := r.stamp(), r.in.records[r.row]; {
	case r.grouped:
		r.add(r.groupOf(s), pane, r.in.valuesOf(r.row), origin{at.weight, at.cluster, r.ordinal})
	case len(r.Skyline) > 0:
		r.addToSkyline(s, pane, record)
	default:
		i := len(s.records)
		for i > 0 && s.records[i-1].pane > pane {
			i--
		}
		s.records = slices.Insert(s.records, i, keptRecord{pane, r.copyOf(record), at.weight, at.cluster})
		r.node.bytes += keptBytes + len(record)
		r.pruneToLimit(s)
	}
}

func (r *selector) copyOf(record []byte) []byte {
	if r.length == 0 || r.partitions != nil {
		return bytes.Clone(record)
	}
	return r.slab.copy(record)
}

// groupOf is the group of the row at hand, which it starts in s if need be.
func (r *selector) groupOf(s *scope) *group {
	id := r.in.keys.idOf(r.row)
	if g := r.knownGroup(id); g != nil {
		return g
	}
	key := r.in.keys.textOf(id)
	g := r.groups[key]
	if g == nil {
		g = r.newGroup()
		g.key, g.values = strings.Clone(key), each(r.in.keys.valuesOf(id), expr.Value.Clone)
		r.groups[g.key], s.groups, r.node.bytes = g, append(s.groups, g), r.node.bytes+r.bytesOf(g)
		r.countGroups()
	}
	r.known[id], g.scope = g, s
	return g
}

// knownGroup is nil unless the key has been looked up, and its group is still there.
func (r *selector) knownGroup(id int32) *group {
	if r.grouped && r.known[id] != nil && len(r.known[id].panes) > 0 {
		return r.known[id]
	}
	return nil
}

func (r *selector) bytesOf(g *group) int {
	return groupBytes + 2*len(g.key) + len(r.aggregates)*cellBytes
}

// pruneToLimit drops, from a window that no record leaves, those that can never be among the first.
func (r *selector) pruneToLimit(s *scope) {
	wanted := r.Offset + r.Limit
	if r.length != 0 || r.Limit < 0 || r.Distinct || len(r.overs) > 0 || len(s.records)/2 < wanted+512 {
		return
	}
	rows := r.sorted(indexes(len(s.records)), func(i int) { r.output.Load(s.records[i].data) })
	best := make([]keptRecord, wanted)
	for i, row := range rows {
		if i < wanted {
			best[i] = s.records[row]
		} else {
			r.node.bytes -= keptBytes + len(s.records[row].data)
		}
	}
	s.records = best
}

func (r *selector) addToSkyline(s *scope, pane int64, record []byte) {
	if values := r.in.valuesOf(r.row); !r.loadPoint(func(d int) expr.Value { return values[d] }) {
		return
	}
	if s.skyline == nil {
		s.skyline = dominance.NewMaintainer(len(r.Skyline))
		r.node.bytes += r.skylineBytes()
	}
	before := s.skyline.Bytes()
	s.skyline.Add(dominance.Point{ID: r.ordinal, Until: r.lastEnd(pane), Values: r.point, Record: record})
	r.node.bytes += s.skyline.Bytes() - before
}

// skylineBytes are those of its quantiles.
func (r *selector) skylineBytes() int { return len(r.Skyline) << 11 }

// dropBefore drops the panes before first, and the groups that this leaves empty.
func (r *selector) dropBefore(s *scope, first int64) {
	s.groups = slices.DeleteFunc(s.groups, func(g *group) bool {
		if r.expireGroup(g, first); len(g.panes) > 0 {
			return false
		}
		delete(r.groups, g.key)
		r.node.bytes -= r.bytesOf(g)
		return true
	})
	r.countGroups()
	for ; len(s.records) > 0 && s.records[0].pane < first; s.records = s.records[1:] {
		r.node.bytes, s.records[0] = r.node.bytes-keptBytes-len(s.records[0].data), keptRecord{}
	}
	for len(s.tallies) > 0 && s.tallies[0].pane < first {
		s.tallies, r.node.bytes = s.tallies[1:], r.node.bytes-tallyBytes
	}
}

// expire drops what the window that ends at end no longer holds.
func (r *selector) expire(s *scope, end int64) {
	r.dropBefore(s, r.firstPane(end))
	if s.skyline != nil {
		before := s.skyline.Bytes()
		s.skyline.Advance(end)
		s.skyline.Changes(func(dominance.Point, bool) {})
		r.node.bytes += s.skyline.Bytes() - before
	}
}
