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
)

// plan is a SELECT with its names resolved.
type plan struct {
	*syntax.Select
	sql        string
	names      []string // of the items; empty for *
	aggregates []aggregate
	grouped    bool
	keys       []*syntax.Node // the partition's, and then those of GROUP BY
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

// outputNodes are the expressions that are worked out for each row of a result.
func (q *plan) outputNodes() []*syntax.Node {
	nodes := []*syntax.Node{q.Having}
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
	if q.Distinct && !q.grouped && !q.selectsAll() && q.Having == nil {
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

func (q *plan) has(f function) bool {
	return slices.ContainsFunc(q.aggregates, func(a aggregate) bool { return a.function == f })
}

func (q *plan) checkClauses() error {
	w := q.Window
	switch {
	case q.grouped && q.selectsAll():
		return errors.New("SELECT * cannot go with aggregates or GROUP BY; name the columns")
	case q.Having != nil && !q.grouped:
		return q.Errorf(q.Having.Pos, "HAVING needs GROUP BY or an aggregate; to filter records, use WHERE")
	case len(q.Skyline) > dominance.MaxDimensions:
		return q.Errorf(q.Skyline[dominance.MaxDimensions].Expr.Pos, "a skyline has at most %d dimensions", dominance.MaxDimensions)
	case q.Stream != syntax.Whole && (w.Kind == syntax.NoWindow || w.Kind == syntax.Snapshot):
		return errors.New("ISTREAM and DSTREAM compare each result with the last, so they need a window that moves, such as [RANGE 1m]")
	case w.Kind == syntax.Range && (w.Range < time.Millisecond || w.Slide != 0 && w.Slide < time.Millisecond), w.Kind == syntax.Since && w.Slide < time.Millisecond:
		return q.Errorf(w.Pos, "RANGE and SLIDE must be at least 1ms")
	case w.Kind == syntax.Range && w.Slide != 0 && w.Range/w.Slide > maxSlides:
		return q.Errorf(w.Pos, "RANGE is over %d times SLIDE; lengthen SLIDE", maxSlides)
	}
	return nil
}

func (q *plan) nameColumns() {
	taken := map[string]bool{recordsSeen: true, recordsKept: true, windowStart: q.hasTimeWindow(), windowEnd: q.hasTimeWindow()}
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
	return q.Window.Kind == syntax.NoWindow && !q.grouped && !q.Distinct && len(q.OrderBy)+len(q.Skyline) == 0
}
