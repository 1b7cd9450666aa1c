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

// resolveNames replaces aliases and column numbers by what they stand for.
func (q *plan) resolveNames() (err error) {
	resolve := func(n **syntax.Node) {
		number, isNumber := (*n).Number()
		switch i := int(number) - 1; {
		case !isNumber:
			*n = q.withoutAliases(*n)
		case float64(i+1) != number || i < 0 || i >= len(q.Items) || q.Items[i].Expr == nil:
			err = q.Errorf((*n).Pos, "there is no column %v; give a name, or a number from 1 to %d that is not *", number, len(q.Items))
		default:
			*n = q.Items[i].Expr
		}
	}
	for i := range q.GroupBy {
		resolve(&q.GroupBy[i])
	}
	for i := range q.OrderBy {
		resolve(&q.OrderBy[i].Expr)
	}
	for i := range q.Skyline {
		resolve(&q.Skyline[i].Expr)
	}
	if q.Having != nil {
		q.Having = q.withoutAliases(q.Having)
	}
	if q.hasTimeWindow() { // every row carries these anyway; they go last, since column numbers count them
		q.Items = slices.DeleteFunc(q.Items, func(item syntax.Item) bool { return item.Alias == "" && isWindowColumn(item.Expr) })
	}
	if err == nil && q.size() > maxNodes {
		err = q.Errorf(q.Window.Pos, "with its aliases written out, the query has over %d terms; simplify it", maxNodes)
	}
	return err
}

const maxNodes = 100_000

// size counts terms up to just past maxNodes, since aliases can multiply them.
func (q *plan) size() (nodes int) {
	for _, root := range slices.Concat(q.outputNodes(), q.GroupBy) {
		walk(root, func(*syntax.Node) bool {
			nodes++
			return nodes <= maxNodes
		})
	}
	return nodes
}

// columns yields the items that have an expression, those of REPLACE included.
func (q *plan) columns(yield func(syntax.Item) bool) {
	for _, item := range q.Items {
		if item.Expr != nil && !yield(item) {
			return
		}
		for _, edit := range item.Edits {
			if edit.Expr != nil && !yield(edit) {
				return
			}
		}
	}
}

func (q *plan) withoutAliases(n *syntax.Node) *syntax.Node {
	for item := range q.columns {
		if n.Kind == syntax.Field && item.Alias != "" && strings.EqualFold(item.Alias, n.Name) {
			return item.Expr
		}
	}
	if len(n.Args) == 0 || isAggregate(n) {
		return n
	}
	resolved := *n
	resolved.Args = make([]*syntax.Node, len(n.Args))
	for i, arg := range n.Args {
		resolved.Args[i] = q.withoutAliases(arg)
	}
	return &resolved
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
	for _, root := range q.outputNodes() {
		walk(root, func(n *syntax.Node) bool {
			if isAggregate(n) && err == nil && !seen[n.String()] {
				var found aggregate
				found, err = q.parseAggregate(n)
				q.aggregates, seen[found.text] = append(q.aggregates, found), true
			}
			return !isAggregate(n)
		})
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

func (q *plan) countsDistinct() bool {
	return slices.ContainsFunc(q.aggregates, func(a aggregate) bool { return a.function == countDistinct })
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
