package query

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// rendering is a SELECT's expressions over one row of its result: a group, a record that was kept, or one that passes by.
type rendering struct {
	aggregator
	query  *plan
	output *expr.Row // has the record that was kept
	err    error

	having, qualify func() bool
	items           []expr.Eval // nil for *
	stars           []*star     // by item; nil but for *
	labels          []string    // `"name":` for each item
	order           []expr.Eval
	dimensions      []expr.Eval
	windowings      []*windowing
	shadows         bool // some name is a field if any record has it, and else an alias

	// The row at hand.
	current            int // its number in its window
	record             []byte
	values             []expr.Value // of a group's key, or what the scan has worked out
	startText, endText string

	prefix, suffix []byte // the members before and after those of the items
	members        []byte
	point          []float64
}

// newRendering takes the values of a plain filter from its scan. mismatches may be nil.
func newRendering(q *plan, timeUnit string, maxWork int, mismatches *expr.Mismatches) (*rendering, error) {
	r := &rendering{aggregator: newAggregator(q.aggregates), query: q, output: expr.NewRow(timeUnit)}
	r.output.MaxWork = maxWork
	c := recordCompiler(q.Select, r.output, cmp.Or(mismatches, new(expr.Mismatches)))
	ofRecord := c.Resolve
	c.Resolve = func(n *syntax.Node) (expr.Eval, error) {
		r.shadows = r.shadows || n.Kind == syntax.Operator && n.Name == fieldOrAlias
		switch i := slices.IndexFunc(q.overs, func(o over) bool { return n.Over != nil && o.text == n.String() }); {
		case i >= 0 && i < len(r.windowings):
			return func() expr.Value { return r.windowings[i].results[r.current] }, nil
		case q.grouped:
			return r.ofGroup(n)
		case r.windowColumn(n) != nil:
			return r.windowColumn(n), nil
		}
		return ofRecord(n)
	}
	r.windowings = each(q.overs, func(o over) *windowing { return r.newWindowing(&o, c) })
	r.having, r.qualify = r.condition(c, q.Having), r.condition(c, q.Qualify)
	r.order = each(q.OrderBy, func(order syntax.Order) expr.Eval { return r.check(c.Compile(order.Expr)) })
	r.dimensions = each(q.Skyline, func(d syntax.Dimension) expr.Eval { return r.check(c.Number(d.Expr)) })

	written := func(n *syntax.Node) expr.Eval { return r.check(c.Output(n)) }
	if q.emitsAtOnce() {
		nodes := q.written()
		written = func(n *syntax.Node) expr.Eval {
			i := slices.IndexFunc(nodes, func(other *syntax.Node) bool { return other == n || n.Column != "" && other.Column == n.Column })
			return func() expr.Value { return r.values[i] }
		}
	}
	for i, item := range q.Items {
		r.items, r.stars = append(r.items, nil), append(r.stars, nil)
		if r.labels = append(r.labels, string(append(expr.OfText(q.names[i]).AppendJSON(nil), ':'))); item.Expr != nil {
			r.items[i] = written(item.Expr)
		} else {
			r.stars[i] = q.newStar(i, written)
		}
	}
	return r, r.err
}

func (r *rendering) check(eval expr.Eval, err error) expr.Eval {
	r.err = cmp.Or(r.err, err)
	return eval
}

func (r *rendering) condition(c *expr.Compiler, n *syntax.Node) func() bool {
	if n == nil {
		return nil
	}
	holds, err := c.Filter(n)
	r.err = cmp.Or(r.err, err)
	return holds
}

func (r *rendering) ofGroup(n *syntax.Node) (expr.Eval, error) {
	q, text := r.query, n.String()
	if isAggregate(n) {
		i := slices.IndexFunc(q.aggregates, func(a aggregate) bool { return a.text == text })
		return func() expr.Value { return r.results[i] }, nil
	}
	i := slices.IndexFunc(q.keys, func(key *syntax.Node) bool { return key.Kind == n.Kind && key.Name == n.Name && key.String() == text })
	if i < 0 && n.Kind == syntax.Field {
		i = slices.IndexFunc(q.keys, func(key *syntax.Node) bool { return key.Kind == syntax.Field && strings.EqualFold(key.Name, n.Name) })
	}
	if i >= 0 {
		return func() expr.Value { return r.values[i] }, nil
	}
	if eval := r.windowColumn(n); eval != nil || n.Kind != syntax.Field {
		return eval, nil
	}
	return nil, q.Errorf(n.Pos, "%s must be in GROUP BY, or inside an aggregate such as max(%[1]s)", text)
}

func (r *rendering) windowColumn(n *syntax.Node) expr.Eval {
	switch {
	case !r.query.hasTimeWindow() || !isWindowColumn(n):
		return nil
	case strings.EqualFold(n.Name, windowStart):
		return func() expr.Value { return expr.OfText(r.startText) }
	}
	return func() expr.Value { return expr.OfText(r.endText) }
}

// render appends the members of the row at hand, or as many as fit.
func (r *rendering) render(dst []byte, fits func([]byte) bool) []byte {
	for i, item := range r.items {
		if item != nil {
			dst = item().AppendJSON(joined(dst, r.labels[i]))
		} else {
			record := r.stars[i].of(r.record)
			dst = joined(dst, bytes.TrimSpace(record[bytes.IndexByte(record, '{')+1:bytes.LastIndexByte(record, '}')]))
		}
		if len(dst) > maxRowBytes && !fits(dst) {
			break
		}
	}
	return dst
}
