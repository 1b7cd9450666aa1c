package query

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// emitRecord emits the row at hand of a plain filter.
func (r *selector) emitRecord() {
	if r.passed++; r.passed > r.Offset && r.Limit != 0 {
		r.record, r.values, r.prefix = r.in.records[r.row], r.in.valuesOf(r.row), r.prefix[:0]
		at := r.stamp()
		if r.node == r.node.job.top && (r.in.weight != 1 || at.cluster != 0 && at.weight != 1) {
			r.prefix = strconv.AppendFloat(append(r.prefix, `"_weight":`...), at.weight, 'g', 12, 64)
		}
		r.finishRow(r.render(r.beginRow(), r.node.fits), at, false)
	}
	if r.Limit >= 0 && r.passed-r.Offset >= r.Limit {
		r.node.finish()
	}
}

// window is the rows of one result, by their numbers.
type window struct {
	rows []int
	load func(int) // makes one of them the row at hand
	kept []keptRecord
}

func (r *selector) emitWindow(s *scope, end int64, early bool) {
	r.node.beginWindow()
	lossy, at := r.describe(s, end, early), r.stampOf(end)
	w := r.rowsOf(s, end)
	filler := r.EmitEmpty && !r.grouped && len(w.rows) == 0
	r.filter(&w, r.having)
	for _, over := range r.windowings {
		over.work(&w, r.rendering)
	}
	if r.filter(&w, r.qualify); r.grouped && len(r.dimensions) > 0 {
		w.rows = r.undominated(w.rows, w.load)
	}

	var current []string
	var seen map[string]bool
	if r.Distinct {
		seen = map[string]bool{}
	}
	position, written := 0, false
	for _, i := range r.sorted(w.rows, w.load) {
		if r.Limit >= 0 && position-r.Offset >= r.Limit || !r.node.running() {
			break
		}
		if w.load(i); w.kept != nil {
			at.weight, at.cluster = w.kept[i].weight, w.kept[i].cluster
		}
		if r.members = r.render(r.members[:0], r.node.fits); r.output.Exhausted() {
			r.node.job.fail(errWork)
		}
		if r.Distinct {
			if seen[string(r.members)] {
				continue
			}
			seen[string(r.members)] = true
		}
		switch position++; {
		case position <= r.Offset:
		case r.Stream == syntax.Whole:
			r.finishRow(joined(r.beginRow(), r.members), at, early)
			written = true
		default:
			current = append(current, string(r.members))
			r.node.bytes += sizeOf(current[len(current)-1:])
			r.node.checkLimits()
		}
	}
	if at = r.stampOf(end); r.Stream != syntax.Whole {
		written = r.writeDifference(s, current, at)
	}
	if !written && (lossy || filler) { // the window has no row, but must say that it lost records, or that it was there
		r.finishRow(r.beginRow(), at, early)
	}
	if cap(r.members) > outputBlockBytes {
		r.members = nil
	}
}

// stampOf is that of a window's rows.
func (r *selector) stampOf(end int64) stamp {
	switch {
	case r.hasTimeWindow():
		return stamp{micros: end - 1, watermark: max(r.latest, end-1), weight: 1}
	case r.Until != nil && end == r.to:
		return stamp{micros: end - 1, watermark: end - 1, weight: 1}
	}
	return stamp{micros: r.latest, watermark: r.latest, weight: 1}
}

func (r *selector) filter(w *window, holds func() bool) {
	if holds != nil {
		w.rows = slices.DeleteFunc(w.rows, func(i int) bool {
			w.load(i)
			if keeps := r.node.running() && holds(); !r.output.Exhausted() {
				return !keeps
			}
			r.node.job.fail(errWork)
			return true
		})
	}
}

// describe prepares what all rows of a window carry, and reports whether it has lost records.
func (r *selector) describe(s *scope, end int64, early bool) (lossy bool) {
	r.prefix, r.suffix, r.unweighed = r.prefix[:0], r.suffix[:0], r.lostUnweighed
	if r.hasTimeWindow() {
		start := r.from
		if r.gap != 0 {
			start = s.start
		} else if r.length != 0 {
			start = end - r.shown
		}
		r.startText, r.endText = timeText(start), timeText(end)
		r.prefix = append(append(append(append(append(r.prefix, `"`+windowStart+`":"`...), r.startText...), `","`+windowEnd+`":"`...), r.endText...), '"')
	}
	if r.EmitEvery > 0 {
		r.suffix = strconv.AppendBool(append(r.suffix, `"`+partial+`":`...), early)
	}
	var kept, lost int64
	for i := 0; i < len(s.tallies) && r.lostAny; i++ {
		if t := s.tallies[i]; r.length == 0 || t.pane < end {
			kept, lost, r.unweighed = kept+t.kept, lost+t.lost, r.unweighed || t.unweighed
		}
	}
	if lost > 0 && r.tallies {
		r.suffix = joined(r.suffix, fmt.Sprintf(`%q:%d,%q:%d`, recordsSeen, kept+lost, recordsKept, kept))
	} else if lost > 0 {
		r.suffix = joined(r.suffix, fmt.Sprintf(`%q:%d`, recordsLost, lost))
	}
	return lost > 0
}

func timeText(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }

func (r *selector) rowsOf(s *scope, end int64) window {
	groups := s.groups
	if r.grouped && len(groups) == 0 && (len(r.keys) == 0 && r.slide == 0 || r.EmitEmpty) {
		// As in SQL, aggregates over no records at all are still one row.
		none := r.newGroup()
		none.values, none.panes = make([]expr.Value, len(r.keys)), []pane{{cells: make([]cell, len(r.results))}}
		groups = []*group{none}
	}
	if r.grouped {
		return window{rows: indexes(len(groups)), load: func(i int) {
			r.loadGroup(groups[i])
			r.current, r.values, r.output.Work = i, groups[i].values, 0
		}}
	}
	kept := s.records
	if s.skyline != nil {
		r.expire(s, min(end, never-1))
		kept = each(s.skyline.Skyline(), func(p dominance.Point) keptRecord { return keptRecord{data: p.Record, weight: 1} })
	}
	for i := 0; i < len(kept) && r.shadows; i++ {
		r.output.Load(kept[i].data)
	}
	return window{indexes(len(kept)), func(i int) {
		r.output.LoadLazily(kept[i].data)
		r.current, r.record = i, kept[i].data
	}, kept}
}

func (r *selector) undominated(rows []int, load func(int)) (kept []int) {
	maintainer := dominance.NewMaintainer(len(r.dimensions))
	for _, i := range rows {
		if load(i); r.loadPoint(func(d int) expr.Value { return r.dimensions[d]() }) {
			maintainer.Add(dominance.Point{ID: uint64(i), Until: dominance.Forever, Values: r.point})
		}
	}
	maintainer.Changes(func(p dominance.Point, _ bool) { kept = append(kept, int(p.ID)) })
	return kept
}

// sorted puts rows in the order of ORDER BY. Ties keep theirs.
func (r *selector) sorted(rows []int, load func(int)) []int {
	if len(r.order) == 0 || len(rows) < 2 {
		return rows
	}
	width := len(r.order)
	keys := make([]expr.Value, 0, len(rows)*width)
	for _, i := range rows {
		load(i)
		for _, eval := range r.order {
			keys = append(keys, eval())
		}
	}
	places := indexes(len(rows))
	slices.SortFunc(places, func(a, b int) int {
		for k := range r.OrderBy {
			if order := compareFor(&r.OrderBy[k], keys[a*width+k], keys[b*width+k]); order != 0 {
				return order
			}
		}
		return a - b
	})
	for i, place := range places {
		places[i] = rows[place]
	}
	return places
}

func compareFor(by *syntax.Order, a, b expr.Value) int {
	switch aIsNull, bIsNull := a.Kind == expr.Null, b.Kind == expr.Null; {
	case aIsNull && bIsNull:
		return 0
	case aIsNull || bIsNull:
		if aIsNull == by.NullsFirst {
			return -1
		}
		return 1
	case by.Desc:
		return expr.Compare(b, a)
	}
	return expr.Compare(a, b)
}

func (r *selector) beginRow() []byte { return joined(append(r.node.lines, '{'), r.prefix) }

func (r *selector) finishRow(row []byte, at stamp, early bool) {
	r.node.lines = append(joined(row, r.suffix), '}')
	r.node.emit(at, early)
}

// writeDifference writes the rows that entered the result, or those that left it. Equal rows count each.
func (r *selector) writeDifference(s *scope, current []string, at stamp) (written bool) {
	rows, others := current, s.previous
	if r.Stream == syntax.DStream {
		rows, others = others, rows
	}
	unmatched := make(map[string]int, len(others))
	for _, row := range others {
		unmatched[row]++
	}
	for _, row := range rows {
		if unmatched[row]--; unmatched[row] < 0 {
			r.finishRow(joined(r.beginRow(), row), at, false)
			written = true
		}
	}
	r.node.bytes -= sizeOf(s.previous)
	s.previous = current
	return written
}

func sizeOf(rows []string) (bytes int) {
	for _, row := range rows {
		bytes += len(row) + 32
	}
	return bytes
}
