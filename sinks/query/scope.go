package query

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
)

const (
	keptBytes  = 56
	scopeBytes = 256
	tallyBytes = 32
)

// scope is one moving window: a query's only one, or that of a partition. It holds groups, records or a skyline.
type scope struct {
	groups  []*group
	records []keptRecord // in order of pane
	skyline *dominance.Maintainer

	nextEnd  int64 // never while it is empty
	position int64 // records so far, in a window of rows
	tallies  []tally
	previous []string // the last result, for ISTREAM and DSTREAM
}

type keptRecord struct {
	pane int64
	data []byte
}

// tally is the records of a pane that reached the query, and those that were shed before it.
type tally struct {
	pane, kept, lost int64
	unweighed        bool // no weight stands for some of the lost
}

func (t *tally) add(lost loss) {
	t.lost, t.unweighed = t.lost+lost.records, t.unweighed || !lost.thinned
}

func (s *scope) empty() bool {
	return len(s.groups)+len(s.records)+len(s.tallies)+len(s.previous) == 0 && (s.skyline == nil || s.skyline.Candidates() == 0)
}

func (r *runner) tallyOf(s *scope, pane int64) *tally {
	i, found := len(s.tallies)-1, true
	if i < 0 || s.tallies[i].pane != pane {
		i, found = slices.BinarySearchFunc(s.tallies, pane, func(t tally, pane int64) int { return cmp.Compare(t.pane, pane) })
	}
	if !found {
		s.tallies, r.bytes = slices.Insert(s.tallies, i, tally{pane: pane}), r.bytes+tallyBytes
	}
	return &s.tallies[i]
}

// keep puts the current record, which has passed the filters, into a pane.
func (r *runner) keep(s *scope, pane int64, in *input) {
	switch {
	case r.grouped:
		r.addToGroup(r.groupOf(s, in.stamp), pane, in.weight*r.sampleWeight)
	case len(r.point) > 0:
		r.addToSkyline(s, pane, in)
	default:
		i := len(s.records)
		for i > 0 && s.records[i-1].pane > pane {
			i--
		}
		s.records, r.bytes = slices.Insert(s.records, i, keptRecord{pane, bytes.Clone(in.record)}), r.bytes+keptBytes+len(in.record)
		r.pruneToLimit(s)
	}
}

// pruneToLimit drops, from a window that no record leaves, those that can never be among the first.
func (r *runner) pruneToLimit(s *scope) {
	wanted := r.Offset + r.Limit
	if r.length != 0 || r.Limit < 0 || r.Distinct || len(s.records)/2 < wanted+512 {
		return
	}
	rows := r.sorted(indexes(len(s.records)), func(i int) { r.output.Load(s.records[i].data) })
	best := make([]keptRecord, wanted)
	for i, row := range rows {
		if i < wanted {
			best[i] = s.records[row]
		} else {
			r.bytes -= keptBytes + len(s.records[row].data)
		}
	}
	s.records = best
}

func (r *runner) addToSkyline(s *scope, pane int64, in *input) {
	if !r.loadPoint(r.point) {
		return
	}
	if s.skyline == nil {
		s.skyline = dominance.NewMaintainer(len(r.point))
		r.bytes += len(r.point) << 11 // its quantiles
	}
	before := s.skyline.Bytes()
	s.skyline.Add(dominance.Point{ID: in.stamp, Until: r.lastEnd(pane), Values: r.values, Record: in.record})
	r.bytes += s.skyline.Bytes() - before
}

// expire drops what the window that ends at end no longer holds.
func (r *runner) expire(s *scope, end int64) {
	first := r.firstPane(end)
	r.expireGroups(s, first)
	for ; len(s.records) > 0 && s.records[0].pane < first; s.records = s.records[1:] {
		r.bytes, s.records[0] = r.bytes-keptBytes-len(s.records[0].data), keptRecord{}
	}
	for len(s.tallies) > 0 && s.tallies[0].pane < first {
		s.tallies, r.bytes = s.tallies[1:], r.bytes-tallyBytes
	}
	if s.skyline != nil {
		before := s.skyline.Bytes()
		s.skyline.Advance(end)
		s.skyline.Changes(func(dominance.Point, bool) {})
		r.bytes += s.skyline.Bytes() - before
	}
}
