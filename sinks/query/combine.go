package query

import (
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// step adds one side to the rows so far.
type step struct {
	join   *joinPlan
	unnest *unnestPlan
	// Over the rows so far, and over the new side.
	leftKeys, rightKeys []*syntax.Node
}

// combination plans the joins of one SELECT.
type combination struct {
	*sides
	catalog *catalog
	q       *plan
	where   []*syntax.Node // the conditions that have found no earlier place
	steps   []step

	times map[reference]timeColumn // of the rows so far
	// span is that of the window of the rows so far.
	span, slide int64
}

// combine gives the rows that q selects from, and rewrites q's expressions for them.
func (p *planner) combine(q *plan, s *sides) (*relation, error) {
	for _, item := range q.Items {
		if item.Of != "" && s.named(item.Of) < 0 {
			return nil, q.Errorf(item.Pos, "nothing in FROM has the alias %.40q", item.Of)
		}
	}
	listed := q.takeUnnests()
	if len(s.all) == 1 && listed == nil {
		for _, root := range q.roots() {
			*root = s.local(*root, 1)
		}
		return s.all[0].relation, nil
	}
	c := &combination{sides: s, catalog: p.catalog, q: q, where: conjuncts(q.Where), times: map[reference]timeColumn{}}
	layout := layoutOf(q)
	c.span, c.slide = layout.length, layout.slide
	c.noteTimes(0, 0, 0)
	c.pushDown()
	for i := 1; i < len(s.all) && s.err == nil; i++ {
		c.steps = append(c.steps, c.stepOf(i))
	}
	if listed != nil {
		c.steps = append(c.steps, step{unnest: listed, leftKeys: c.overRowsSoFar(listed.arrays, len(s.all))})
	}
	q.Where, q.flattened = conjunction(c.where), true
	c.expandStars()
	for _, root := range q.roots() {
		*root = s.flat(*root, len(s.all))
	}
	if s.err != nil {
		return nil, s.err
	}
	return p.stack(c)
}

func conjuncts(n *syntax.Node) []*syntax.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == syntax.Operator && n.Name == "AND":
		return slices.Clone(n.Args)
	}
	return []*syntax.Node{n}
}

func conjunction(terms []*syntax.Node) *syntax.Node {
	if len(terms) < 2 {
		return append(terms, nil)[0]
	}
	return &syntax.Node{Kind: syntax.Operator, Name: "AND", Args: terms, Pos: terms[0].Pos}
}

// pushDown moves the conditions on one side to its scan, unless that could change which rows a window or a LEFT JOIN has.
func (c *combination) pushDown() {
	c.where = slices.DeleteFunc(c.where, func(condition *syntax.Node) bool {
		read := c.readBy(condition, len(c.all))
		for i, one := range c.all {
			if read == 1<<i && one.Unnest == nil && (i == 0 || !one.join.Left) && c.q.Window.Kind != syntax.Rows {
				one.conditions = append(one.conditions, c.local(condition, len(c.all)))
				return true
			}
		}
		return false
	})
}

// overRowsSoFar rewrites expressions over the first count sides.
func (c *combination) overRowsSoFar(nodes []*syntax.Node, count int) []*syntax.Node {
	if len(c.steps) == 0 {
		return each(nodes, func(n *syntax.Node) *syntax.Node { return c.local(n, count) })
	}
	return each(nodes, func(n *syntax.Node) *syntax.Node { return c.flat(n, count) })
}

func (c *combination) stepOf(i int) step {
	one := c.all[i]
	if one.Unnest != nil {
		if !one.join.Left {
			c.where = append(c.where, each(conjuncts(one.join.On), func(n *syntax.Node) *syntax.Node { return c.flat(n, i+1) })...)
		} else if on := one.join.On; on != nil && on.String() != "TRUE" {
			c.fail(on.Pos, "a LEFT JOIN with unnest takes ON TRUE; filter in WHERE")
		}
		u := &unnestPlan{arrays: []*syntax.Node{one.Unnest}, labels: []string{fmt.Sprint("u", i)}, keepsEmpty: one.join.Left}
		return step{unnest: u, leftKeys: c.overRowsSoFar(u.arrays, i)}
	}

	j := &joinPlan{query: c.query, left: one.join.Left, table: one.table, lowest: beforeAll, highest: never}
	conditions := conjuncts(one.join.On)
	if !j.left {
		c.where = slices.DeleteFunc(c.where, func(condition *syntax.Node) bool {
			belongs := c.readBy(condition, len(c.all))>>i == 1
			if belongs {
				conditions = append(conditions, condition)
			}
			return belongs
		})
	}
	conditions = c.bound(j, i, conditions)
	s := step{join: j}
	for _, name := range one.join.Using {
		key := &syntax.Node{Kind: syntax.Field, Name: name, Pos: one.Pos}
		s.leftKeys, s.rightKeys = append(s.leftKeys, key), append(s.rightKeys, key)
	}
	var rest []*syntax.Node
	for _, condition := range conditions {
		switch left, right := c.keysIn(condition, i); {
		case left != nil:
			s.leftKeys, s.rightKeys = append(s.leftKeys, left), append(s.rightKeys, c.local(right, i+1))
		case c.readBy(condition, i+1) == 1<<i:
			one.conditions = append(one.conditions, c.local(condition, i+1))
		default:
			rest = append(rest, c.flat(condition, i+1))
		}
	}
	if j.keys, s.leftKeys = s.rightKeys, c.overRowsSoFar(s.leftKeys, i); j.left {
		j.residual = conjunction(rest)
	} else {
		c.where = append(c.where, rest...)
	}
	if j.kind == wholeJoin && len(j.keys) == 0 && c.catalog != nil {
		c.fail(one.Pos, "a join of two streams needs an equality with an alias on each side, as in ON a.id = b.id")
	}
	return s
}

// keysIn splits an equality of the sides before i with that side.
func (c *combination) keysIn(condition *syntax.Node, i int) (left, right *syntax.Node) {
	if condition.Kind != syntax.Operator || condition.Name != "=" || hasInterval(condition) {
		return nil, nil
	}
	for k, arg := range condition.Args {
		if other := condition.Args[1-k]; c.readBy(arg, i+1) == 1<<i && c.readBy(other, i+1) != 0 && c.readBy(other, i+1) < 1<<i {
			return other, arg
		}
	}
	return nil, nil
}

// expandStars has each side that a * covers carry its whole record.
func (c *combination) expandStars() {
	for k, item := range c.q.Items {
		if item.Expr != nil {
			continue
		}
		var parts []starPart
		for i, one := range c.all {
			switch {
			case item.Of != "" && c.named(item.Of) != i:
			case one.Unnest != nil:
				parts = append(parts, starPart{column: fmt.Sprint("u", i), name: one.element()})
			default:
				one.whole = true
				part := starPart{column: fmt.Sprint("w", i), columns: one.columns}
				if one.join != nil && item.Of == "" {
					part.without = one.join.Using
				}
				parts = append(parts, part)
			}
		}
		c.q.starParts = append(append(c.q.starParts, make([][]starPart, k-len(c.q.starParts))...), parts)
	}
}

// stack turns the steps into stages, now that it is known what each side must carry.
func (p *planner) stack(c *combination) (*relation, error) {
	rows := c.all[0].relation
	for k, s := range c.steps {
		left := &scan{query: c.query, unchecked: true, carrier: carrier{all: true}}
		if k == 0 {
			left = c.scanOf(0)
		}
		inputs, d := []input{{rows, left}}, design(s.unnest)
		if s.join != nil {
			right := c.scanOf(k + 1)
			left.key, right.key, left.joins, right.joins = s.leftKeys, s.rightKeys, true, true
			inputs, d = append(inputs, input{c.all[k+1].relation, right}), s.join
			if _, err := s.join.compileResidual("", 0, nil); err != nil {
				return nil, err
			}
		} else {
			left.values = each(s.leftKeys, func(array *syntax.Node) scanValue { return scanValue{array, anyValue} })
		}
		added, err := p.add(c.query, d, inputs...)
		if err != nil {
			return nil, err
		}
		rows = &relation{stage: added}
	}
	for at, column := range c.times {
		if column.name = c.labels[at]; column.name != "" {
			rows.times = append(rows.times, column)
		}
	}
	p.choices = append(p.choices, c.choices()...)
	return rows, nil
}

func (c *combination) scanOf(i int) *scan {
	one := c.all[i]
	one.scan = &scan{query: c.query, where: conjunction(one.conditions)}
	for _, field := range one.carried {
		one.scan.carried = append(one.scan.carried, &syntax.Node{Kind: syntax.Field, Name: field.path, Pos: one.Pos})
		if one.scan.labels = append(one.scan.labels, `"`+field.label+`":`); field.optional {
			one.scan.optional = append(one.scan.optional, field.path)
		}
	}
	if one.whole {
		one.scan.whole = fmt.Sprintf(`"w%d":`, i)
	}
	return one.scan
}
