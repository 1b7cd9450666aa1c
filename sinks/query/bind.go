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
		r.where, b.err = b.compiler(row, b.forRecord).Filter(r.Where)
	}
	r.partition, r.keyEvals = b.each(r.Window.Partition, row, b.forRecord), b.each(r.keys, row, b.forRecord)
	for _, a := range r.aggregates {
		r.arguments = append(r.arguments, b.argument(&a))
	}

	resolve := b.forGroup
	if !r.grouped {
		resolve = b.forKeptRecord
		for _, d := range r.Skyline {
			r.point = append(r.point, b.check(b.compiler(row, b.forRecord).Number(d.Expr)))
		}
	}
	if !r.emitsAtOnce() {
		r.output = expr.NewRow()
		r.output.TimeUnit = row.TimeUnit
	}
	if r.Having != nil {
		var err error
		r.having, err = b.compiler(r.output, resolve).Filter(r.Having)
		b.err = cmp.Or(b.err, err)
	}
	for _, item := range r.Items {
		r.items, r.stars = append(r.items, b.one(item.Expr, r.output, resolve)), append(r.stars, b.star(item.Edits, resolve))
	}
	for _, order := range r.OrderBy {
		r.order = append(r.order, b.one(order.Expr, r.output, resolve))
	}
	for _, d := range r.Skyline {
		r.dimensions = append(r.dimensions, b.check(b.compiler(r.output, resolve).Number(d.Expr)))
	}
	return b.err
}

func (b *binder) one(n *syntax.Node, row *expr.Row, resolve expr.Resolver) expr.Eval {
	if n == nil {
		return nil
	}
	return b.check(b.compiler(row, resolve).Compile(n))
}

func (b *binder) compiler(row *expr.Row, resolve expr.Resolver) *expr.Compiler {
	return &expr.Compiler{Query: b.Select, Row: row, Resolve: resolve, Mismatches: &b.mismatches}
}

func (b *binder) check(eval expr.Eval, err error) expr.Eval {
	b.err = cmp.Or(b.err, err)
	return eval
}

func (b *binder) argument(a *aggregate) expr.Eval {
	switch c := b.compiler(b.row, b.forRecord); {
	case a.argument == nil:
		return nil
	case a.function == least || a.function == greatest:
		return b.check(c.Extreme(a.argument))
	case a.function == count || a.function == countDistinct || a.function == marginOfCount:
		return b.check(c.Compile(a.argument))
	default:
		return b.check(c.Number(a.argument))
	}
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
	if n.Kind == syntax.Operator && n.Name == fieldOrAlias {
		return b.shadowed(n)
	}
	return b.forRecord(n)
}

// shadowed is a field if any record has had it, and else the column of that name.
func (b *binder) shadowed(n *syntax.Node) (expr.Eval, error) {
	row := b.row
	slot, err := row.Slot(n.Args[0].Name)
	if err != nil {
		return b.one(n.Args[1], b.output, b.forKeptRecord), nil //nolint:nilerr // no field can have the name
	}
	ofField, ofAlias := b.one(n.Args[0], b.output, nil), b.one(n.Args[1], b.output, b.forKeptRecord)
	return func() expr.Value {
		if row.Seen(slot) {
			return ofField()
		}
		return ofAlias()
	}, nil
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
