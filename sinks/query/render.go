package query

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const outputBlockBytes = 32 << 10

// rendering is what a runner needs to turn a window into rows.
type rendering struct {
	labels [][]byte // `"name":` for each item

	// The row that the output expressions are working on.
	results            []expr.Value
	keyValues          []expr.Value
	startText, endText string
	unweighed          bool // the window lacks records that no weight stands for

	prefix, suffix []byte // the members before and after those of the items
	members        []byte
	lines          []byte
	rows           int

	merged          []cell
	values, sorting []float64
	scratch         []byte
}

func newRendering(q *plan) rendering {
	r := rendering{results: make([]expr.Value, len(q.aggregates)), merged: make([]cell, len(q.aggregates))}
	for _, name := range q.names {
		r.labels = append(r.labels, append(expr.OfText(name).AppendJSON(nil), ':'))
	}
	return r
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// emitRecord emits the current record of a plain filter.
func (r *runner) emitRecord() {
	if r.passed++; r.passed > r.Offset && r.Limit != 0 {
		r.write(r.render())
	}
	r.finished = r.Limit >= 0 && r.passed-r.Offset >= r.Limit
}

func (r *runner) emitWindow(s *scope, end int64) {
	r.describe(s, end)
	rows, load := r.rowsOf(s, end)
	if r.having != nil {
		rows = slices.DeleteFunc(rows, func(i int) bool {
			load(i)
			return !r.having()
		})
	}
	if r.grouped && len(r.dimensions) > 0 {
		rows = r.undominated(rows, load)
	}

	var current []string
	var seen map[string]bool
	if r.Distinct {
		seen = map[string]bool{}
	}
	position, written := 0, false
	for _, i := range r.sorted(rows, load) {
		if r.Limit >= 0 && position-r.Offset >= r.Limit {
			break
		}
		load(i)
		members := r.render()
		if r.Distinct {
			if seen[string(members)] {
				continue
			}
			seen[string(members)] = true
		}
		switch position++; {
		case position <= r.Offset:
		case r.Stream == syntax.Whole:
			r.write(members)
			written = true
		default:
			current = append(current, string(members))
		}
	}
	if r.Stream != syntax.Whole {
		written = r.writeDifference(s, current)
	}
	if !written && len(r.suffix) > 0 {
		r.write(nil) // the window has no row, but must say that it lost records
	}
}

// describe prepares what all rows of a window carry.
func (r *runner) describe(s *scope, end int64) {
	r.prefix, r.suffix, r.unweighed = r.prefix[:0], r.suffix[:0], r.lostUnweighed
	if r.hasTimeWindow() {
		start := r.from
		if r.length != 0 {
			start = end - r.length
		}
		r.startText, r.endText = timeText(start), timeText(end)
		r.prefix = append(r.prefix, `"`+windowStart+`":"`+r.startText+`","`+windowEnd+`":"`+r.endText+`"`...)
	}
	if !r.lostAny {
		return
	}
	var kept, lost int64
	for _, t := range s.tallies {
		if r.length == 0 || t.pane < end {
			kept, lost, r.unweighed = kept+t.kept, lost+t.lost, r.unweighed || t.unweighed
		}
	}
	if lost > 0 {
		r.suffix = fmt.Appendf(r.suffix, `%q:%d,%q:%d`, recordsSeen, kept+lost, recordsKept, kept)
	}
}

func timeText(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }

// rowsOf numbers the rows of a window. load makes one of them the current row.
func (r *runner) rowsOf(s *scope, end int64) (rows []int, load func(int)) {
	switch {
	case r.grouped && len(s.groups) == 0 && len(r.keys) == 0 && r.slide == 0:
		// As in SQL, aggregates over no records at all are still one row.
		none := r.newGroup()
		none.key, none.panes = new(key), []pane{{cells: make([]cell, len(r.aggregates))}}
		return indexes(1), func(int) { r.loadGroup(none) }
	case r.grouped:
		return indexes(len(s.groups)), func(i int) { r.loadGroup(s.groups[i]) }
	case s.skyline != nil:
		r.expire(s, min(end, never-1))
		points := s.skyline.Skyline()
		return indexes(len(points)), func(i int) { r.output.Load(points[i].Record) }
	}
	return indexes(len(s.records)), func(i int) { r.output.Load(s.records[i].data) }
}

func (r *runner) undominated(rows []int, load func(int)) (kept []int) {
	maintainer := dominance.NewMaintainer(len(r.dimensions))
	for _, i := range rows {
		if load(i); r.loadPoint(r.dimensions) {
			maintainer.Add(dominance.Point{ID: uint64(i), Until: dominance.Forever, Values: r.values})
		}
	}
	maintainer.Changes(func(p dominance.Point, _ bool) { kept = append(kept, int(p.ID)) })
	return kept
}

// sorted puts rows in the order of ORDER BY. Ties keep theirs.
func (r *runner) sorted(rows []int, load func(int)) []int {
	if len(r.order) == 0 || len(rows) < 2 {
		return rows
	}
	width := len(r.order)
	keys := make([]expr.Value, 0, len(rows)*width)
	for _, i := range rows {
		load(i)
		for _, eval := range r.order {
			keys = append(keys, eval().Clone())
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

// render returns the current row's members, without braces. They are valid until the next call.
func (r *runner) render() []byte {
	r.members = r.members[:0]
	for i, item := range r.items {
		if item != nil {
			r.members = item().AppendJSON(joined(r.members, r.labels[i]))
			continue
		}
		record := r.output.Record()
		if r.stars[i] != nil {
			record = r.stars[i].edit(record)
		}
		r.members = joined(r.members, bytes.TrimSpace(record[bytes.IndexByte(record, '{')+1:bytes.LastIndexByte(record, '}')]))
	}
	return r.members
}

// joined appends more members to an object that has been begun, or to none.
func joined(dst, members []byte) []byte {
	if len(dst) > 0 && dst[len(dst)-1] != '{' && len(members) > 0 {
		dst = append(dst, ',')
	}
	return append(dst, members...)
}

func (r *runner) write(members []byte) {
	r.lines = append(joined(joined(joined(append(r.lines, '{'), r.prefix), members), r.suffix), "}\n"...)
	if r.rows++; len(r.lines) >= outputBlockBytes {
		r.deliver()
	}
}

func (r *runner) deliver() {
	if r.rows > 0 {
		r.out.Rows(r.lines, r.rows)
		r.lines, r.rows = r.lines[:0], 0
	}
}

// writeDifference writes the rows that entered the result, or those that left it. Equal rows count each.
func (r *runner) writeDifference(s *scope, current []string) (written bool) {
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
			r.write([]byte(row))
			written = true
		}
	}
	r.bytes += sizeOf(current) - sizeOf(s.previous)
	s.previous = current
	return written
}

func sizeOf(rows []string) (bytes int) {
	for _, row := range rows {
		bytes += len(row) + 32
	}
	return bytes
}
