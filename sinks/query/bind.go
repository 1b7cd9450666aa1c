package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// program is a query's expressions, compiled against the engine's row.
type program struct {
	slots     []int // the fields that it reads
	where     func() bool
	partition []expr.Eval
	keyEvals  []expr.Eval
	arguments []expr.Eval // by aggregate; nil for count(*)
	point     []expr.Eval // the skyline's dimensions, when they are a record's

	// These work on a row of the result: a group, or a record that was kept.
	output     *expr.Row
	having     func() bool
	items      []expr.Eval // nil for *
	stars      []*star     // by item; nil but for a * that edits
	order      []expr.Eval
	dimensions []expr.Eval
}

// binder compiles expressions, and keeps the first error.
type binder struct {
	*runner
	row *expr.Row
	err error
}

// bind compiles the query. It keeps the runner's state, so it can be repeated when the engine's fields change.
func (r *runner) bind(row *expr.Row) error {
	b := &binder{runner: r, row: row}
	r.program = program{output: row}
	if r.Where != nil {
		r.where, b.err = expr.CompileFilter(r.Select, r.Where, row, b.forRecord)
	}
	r.partition, r.keyEvals = b.each(r.Window.Partition, row, b.forRecord), b.each(r.keys, row, b.forRecord)
	for _, a := range r.aggregates {
		r.arguments = append(r.arguments, b.one(a.argument, row, b.forRecord))
	}

	resolve := b.forGroup
	if !r.grouped {
		resolve = b.forKeptRecord
		for _, d := range r.Skyline {
			r.point = append(r.point, b.one(d.Expr, row, b.forRecord))
		}
	}
	if !r.emitsAtOnce() {
		r.output = expr.NewRow()
		r.output.TimeUnit = row.TimeUnit
	}
	if having := b.one(r.Having, r.output, resolve); having != nil {
		r.having = func() bool { return having().IsTrue() }
	}
	for _, item := range r.Items {
		r.items, r.stars = append(r.items, b.one(item.Expr, r.output, resolve)), append(r.stars, b.star(item.Edits, resolve))
	}
	for _, order := range r.OrderBy {
		r.order = append(r.order, b.one(order.Expr, r.output, resolve))
	}
	for _, d := range r.Skyline {
		r.dimensions = append(r.dimensions, b.one(d.Expr, r.output, resolve))
	}
	return b.err
}

func (b *binder) one(n *syntax.Node, row *expr.Row, resolve expr.Resolver) expr.Eval {
	if n == nil {
		return nil
	}
	eval, err := expr.Compile(b.Select, n, row, resolve)
	b.err = cmp.Or(b.err, err)
	return eval
}

func (b *binder) each(nodes []*syntax.Node, row *expr.Row, resolve expr.Resolver) (evals []expr.Eval) {
	for _, n := range nodes {
		evals = append(evals, b.one(n, row, resolve))
	}
	return evals
}

func (b *binder) forRecord(n *syntax.Node) (expr.Eval, error) {
	if isAggregate(n) {
		return nil, b.Errorf(n.Pos, "%s cannot stand in WHERE, GROUP BY or another aggregate; to filter groups, use HAVING", n.Name)
	}
	if n.Kind == syntax.Field {
		slot, err := b.row.Slot(n.Name)
		if err != nil {
			return nil, b.Errorf(n.Pos, "%v", err)
		}
		b.slots = append(b.slots, slot)
	}
	return nil, nil
}

func (b *binder) forKeptRecord(n *syntax.Node) (expr.Eval, error) {
	if eval := b.windowColumn(n); eval != nil {
		return eval, nil
	}
	return b.forRecord(n)
}

func (b *binder) forGroup(n *syntax.Node) (expr.Eval, error) {
	r, text := b.runner, n.String()
	if isAggregate(n) {
		i := slices.IndexFunc(r.aggregates, func(a aggregate) bool { return a.text == text })
		return func() expr.Value { return r.results[i] }, nil
	}
	i := slices.IndexFunc(r.keys, func(key *syntax.Node) bool { return key.Kind == n.Kind && key.Name == n.Name && key.String() == text })
	if i < 0 && n.Kind == syntax.Field {
		i = slices.IndexFunc(r.keys, func(key *syntax.Node) bool { return key.Kind == syntax.Field && strings.EqualFold(key.Name, n.Name) })
	}
	if i >= 0 {
		return func() expr.Value { return r.keyValues[i] }, nil
	}
	if eval := b.windowColumn(n); eval != nil || n.Kind != syntax.Field {
		return eval, nil
	}
	return nil, b.Errorf(n.Pos, "%s must be in GROUP BY, or inside an aggregate such as max(%[1]s)", text)
}

func (b *binder) windowColumn(n *syntax.Node) expr.Eval {
	r := b.runner
	switch {
	case !r.hasTimeWindow() || !isWindowColumn(n):
		return nil
	case strings.EqualFold(n.Name, windowStart):
		return func() expr.Value { return expr.OfText(r.startText) }
	}
	return func() expr.Value { return expr.OfText(r.endText) }
}
