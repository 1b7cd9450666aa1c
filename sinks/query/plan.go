package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const (
	windowStart = "window_start"
	windowEnd   = "window_end"
	recordsSeen = "records_seen"
	recordsKept = "records_kept"
	recordsLost = "records_lost"
	partial     = "partial"
)

// plan is a SELECT with its names resolved.
type plan struct {
	*syntax.Select
	names      []string // of the items; empty for *
	aggregates []aggregate
	grouped    bool
	keys       []*syntax.Node // the partition's, and then those of GROUP BY
	overs      []over

	readsWindows bool         // its rows come from another window, whose bounds they have
	flattened    bool         // it reads joined rows
	starParts    [][]starPart // by item, if so
	joinedSpan   int64        // of the windows of a join, which gives each window's rows at its end
}

func isWindowColumn(n *syntax.Node) bool {
	return n != nil && n.Kind == syntax.Field && (strings.EqualFold(n.Name, windowStart) || strings.EqualFold(n.Name, windowEnd))
}

// followsFromWindow reports whether n reads the window's columns and nothing else. As a key it divides
// no window, and must not be looked up in the records.
func (q *plan) followsFromWindow(n *syntax.Node) bool {
	var window, other bool
	walk(n, func(n *syntax.Node) bool {
		if isWindowColumn(n) {
			window = true
		} else if n.Kind == syntax.Field || isAggregate(n) {
			other = true
		}
		return !other
	})
	return q.hasTimeWindow() && window && !other
}

// walk visits n and, where visit says so, what is below it.
func walk(n *syntax.Node, visit func(*syntax.Node) bool) {
	if n != nil && visit(n) {
		for _, arg := range n.Args {
			walk(arg, visit)
		}
	}
}

func contains(n *syntax.Node, is func(*syntax.Node) bool) (found bool) {
	walk(n, func(n *syntax.Node) bool {
		found = found || is(n)
		return !found
	})
	return found
}

// roots are the places of all expressions but those of FROM. Some hold nil.
func (q *plan) roots() []**syntax.Node {
	roots := []**syntax.Node{&q.Where, &q.Having, &q.Qualify}
	for i := range q.Items {
		roots = append(roots, &q.Items[i].Expr)
		for k := range q.Items[i].Edits {
			roots = append(roots, &q.Items[i].Edits[k].Expr)
		}
	}
	for _, list := range [][]*syntax.Node{q.GroupBy, q.Window.Partition} {
		for i := range list {
			roots = append(roots, &list[i])
		}
	}
	for i := range q.OrderBy {
		roots = append(roots, &q.OrderBy[i].Expr)
	}
	for i := range q.Skyline {
		roots = append(roots, &q.Skyline[i].Expr)
	}
	return roots
}

// outputNodes are the expressions that are worked out for each row of a result.
func (q *plan) outputNodes() []*syntax.Node {
	nodes := []*syntax.Node{q.Having, q.Qualify}
	for item := range q.columns {
		nodes = append(nodes, item.Expr)
	}
	for _, order := range q.OrderBy {
		nodes = append(nodes, order.Expr)
	}
	for _, dimension := range q.Skyline {
		nodes = append(nodes, dimension.Expr)
	}
	return nodes
}

func (q *plan) findAggregates() (err error) {
	seen := map[string]bool{}
	var visit func(*syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		if isAggregate(n) && err == nil && !seen[n.String()] {
			var found aggregate
			if found, err = q.parseAggregate(n); found.function == marginOfMean && err == nil {
				visit(n.Args[0])
				found.mean = slices.IndexFunc(q.aggregates, func(a aggregate) bool { return a.text == n.Args[0].String() })
			}
			q.aggregates, seen[found.text] = append(q.aggregates, found), true
		}
		return !isAggregate(n)
	}
	for _, root := range q.outputNodes() {
		walk(root, visit)
	}
	q.grouped = len(q.aggregates)+len(q.GroupBy) > 0
	// DISTINCT alone is a GROUP BY of all columns, which keeps one row for each and not all records.
	if q.Distinct && !q.grouped && !q.selectsAll() && q.Having == nil && !slices.ContainsFunc(q.outputNodes(), hasOver) {
		for _, item := range q.Items {
			q.GroupBy, q.grouped = append(q.GroupBy, item.Expr), true
		}
	}
	q.keys = slices.DeleteFunc(slices.Concat(q.Window.Partition, q.GroupBy), q.followsFromWindow)
	return err
}

func (q *plan) selectsAll() bool {
	return slices.ContainsFunc(q.Items, func(item syntax.Item) bool { return item.Expr == nil })
}

func (q *plan) has(f function) bool { return hasFunction(q.aggregates, f) }

func (q *plan) checkClauses() error {
	w := q.Window
	switch {
	case q.grouped && q.selectsAll():
		return errors.New("SELECT * cannot go with aggregates or GROUP BY; name the columns")
	case q.Having != nil && !q.grouped:
		return q.Errorf(q.Having.Pos, "HAVING needs GROUP BY or an aggregate; to filter records, use WHERE")
	case len(q.Skyline) > dominance.MaxDimensions:
		return q.Errorf(q.Skyline[dominance.MaxDimensions].Expr.Pos, "a skyline has at most %d dimensions", dominance.MaxDimensions)
	case q.Stream != syntax.Whole && (w.Kind == syntax.NoWindow || w.Kind == syntax.Snapshot || w.Kind == syntax.Session):
		return errors.New("ISTREAM and DSTREAM compare each result with the last, so they need a window that moves, such as [RANGE 1m]")
	case w.Kind == syntax.Range && (w.Range < time.Millisecond || w.Slide != 0 && w.Slide < time.Millisecond), w.Kind == syntax.Since && w.Slide < time.Millisecond:
		return q.Errorf(w.Pos, "RANGE and SLIDE must be at least 1ms")
	case w.Kind == syntax.Range && w.Slide != 0 && w.Range/w.Slide > maxSlides:
		return q.Errorf(w.Pos, "RANGE is over %d times SLIDE; lengthen SLIDE", maxSlides)
	case q.Qualify != nil && len(q.overs) == 0:
		return q.Errorf(q.Qualify.Pos, "QUALIFY filters by a function with OVER; otherwise use WHERE or HAVING")
	case q.EmitEmpty && w.Kind != syntax.Range && w.Kind != syntax.Since:
		return errors.New("EMIT EMPTY needs a window that moves with time, such as [RANGE 1m]")
	case q.EmitEvery > 0 && (!q.hasTimeWindow() || q.Stream != syntax.Whole || q.joinedSpan > 0):
		return errors.New("EMIT EVERY needs a window of time, such as [RANGE 1h], and goes with neither ISTREAM, DSTREAM nor a join of windows")
	case q.EmitEvery > 0 && (q.EmitEvery < time.Millisecond || max(w.Range, w.Slide)/q.EmitEvery > maxSlides):
		return fmt.Errorf("EMIT EVERY must be at least 1ms, and the window at most %d times as long", maxSlides)
	}
	return nil
}

// columnNames is nil if the query selects *.
func (q *plan) columnNames() (names []string) {
	if q.selectsAll() {
		return nil
	}
	if q.hasTimeWindow() {
		names = []string{windowStart, windowEnd}
	}
	if names = append(names, q.names...); q.EmitEvery > 0 {
		names = append(names, partial)
	}
	return names
}

func (q *plan) nameColumns() {
	taken := map[string]bool{recordsSeen: true, recordsKept: true, windowStart: q.hasTimeWindow(), windowEnd: q.hasTimeWindow(), partial: q.EmitEvery > 0}
	repeats := map[string]int{}
	for _, item := range q.Items {
		base := item.Alias
		if item.Expr != nil && base == "" {
			if base = item.Expr.Name; item.Expr.Kind != syntax.Field {
				base = item.Expr.String()
			}
		}
		name := base
		for item.Expr != nil && taken[name] {
			repeats[base]++
			name = fmt.Sprint(base, "_", repeats[base]+1)
		}
		q.names, taken[name] = append(q.names, name), true
	}
}

func (q *plan) hasTimeWindow() bool {
	return q.Window.Kind != syntax.NoWindow && q.Window.Kind != syntax.Rows
}

func (q *plan) usesTime() bool { return q.hasTimeWindow() || q.Until != nil }

func (q *plan) span() (from, to time.Time) {
	if from, to = q.Window.From, q.Window.To; q.Until != nil && (to.IsZero() || q.Until.Before(to)) {
		to = *q.Until
	}
	return from, to
}

// emitsAtOnce is true of a plain filter.
func (q *plan) emitsAtOnce() bool {
	return q.Window.Kind == syntax.NoWindow && !q.grouped && !q.Distinct && len(q.OrderBy)+len(q.Skyline)+len(q.overs) == 0
}

// scan has as its values the aggregates' arguments, a skyline's dimensions, or what a plain filter writes.
func (q *plan) scan() *scan {
	s := &scan{query: q.Select, where: q.Where, key: q.keys, partition: q.Window.Partition}
	switch {
	case q.grouped:
		s.values = argumentsOf(q.aggregates)
	case q.emitsAtOnce():
		s.values = each(q.written(), func(n *syntax.Node) scanValue { return scanValue{n, outputValue} })
	default:
		s.values = each(q.Skyline, func(d syntax.Dimension) scanValue { return scanValue{d.Expr, numberValue} })
		for _, root := range q.outputNodes() {
			walk(root, func(n *syntax.Node) bool {
				if n.Kind == syntax.Field && (!q.hasTimeWindow() || !isWindowColumn(n)) {
					s.watched = append(s.watched, n)
				}
				return n.Kind != syntax.Operator || n.Name != fieldOrAlias
			})
		}
	}
	return s
}

// written are the expressions whose values go into a row.
func (q *plan) written() (nodes []*syntax.Node) {
	for item := range q.columns {
		nodes = append(nodes, item.Expr)
	}
	for _, part := range slices.Concat(q.starParts...) {
		nodes = append(nodes, part.node())
	}
	return nodes
}
