package query

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// bound decides what limits the state of the join with side i, and returns the conditions that this does not settle.
func (c *combination) bound(j *joinPlan, i int, conditions []*syntax.Node) []*syntax.Node {
	one, own := c.all[i], c.q.Window
	switch {
	case one.table != "":
		j.kind = tableJoin
	case one.Window.Kind != syntax.NoWindow:
		slide := cmp.Or(one.Window.Slide, one.Window.Range).Microseconds()
		if own.Kind != syntax.Range || one.Window.Kind != syntax.Range || slide != c.slide {
			c.fail(one.Window.Pos, "a join of windows needs a RANGE on both sides, with the same SLIDE, as in a [RANGE 10s] JOIN b [RANGE 10s]")
		}
		j.kind, j.slide, j.spans = windowJoin, slide, [2]int64{c.span, one.Window.Range.Microseconds()}
		c.span, c.q.joinedSpan = slide, max(c.q.joinedSpan, j.spans[0], j.spans[1])
		clear(c.times)
	case c.q.joinedSpan > 0:
		c.fail(one.Pos, "this side needs a window like those before it; or load it with --table")
	default:
		return c.boundByInterval(j, i, conditions)
	}
	return c.comparingTimes(conditions, i)
}

func (c *combination) boundByInterval(j *joinPlan, i int, conditions []*syntax.Node) []*syntax.Node {
	inexact := slices.DeleteFunc(slices.Clone(conditions), func(condition *syntax.Node) bool {
		exact := true
		comparisons := comparisonsIn(condition)
		for _, comparison := range comparisons {
			exact = c.narrow(j, i, comparison) && exact
		}
		return exact && len(comparisons) > 0
	})
	if j.lowest == beforeAll || j.highest == never {
		if c.catalog == nil { // a draft does not know the time fields
			return conditions
		}
		switch {
		case c.q.Window.Kind != syntax.NoWindow:
			c.fail(c.all[i].Pos, "only one side has a window; give both the same, bound their --time fields with BETWEEN, or load this side with --table")
		case c.catalog.live && slices.Contains(c.all[i].times, timeColumn{}):
			c.fail(c.all[i].Pos, "this join would keep every record for ever; give both sides a window, as in a [RANGE 1m] JOIN b [RANGE 1m], "+
				"or load this side with --table; a bound with BETWEEN needs --time, which this stream lacks")
		case c.catalog.live:
			c.fail(c.all[i].Pos, "this join would keep every record for ever; give both sides a window, as in a [RANGE 1m] JOIN b [RANGE 1m], "+
				"or bound the streams' --time fields, as in AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 30 SECOND, or load this side with --table")
		}
		conditions = c.comparingTimes(conditions, i)
		j.kind, j.lowest, j.highest = wholeJoin, beforeAll, never
		clear(c.times)
		return conditions
	}
	j.kind, inexact = intervalJoin, c.comparingTimes(inexact, i)
	for at, column := range c.times { // a joined row has the time of its later part
		column.least -= max(j.highest, 0)
		c.times[at] = column
	}
	c.noteTimes(i, min(j.lowest, 0), 0)
	return inexact
}

// noteTimes adds a side's time columns to those of the rows so far.
func (c *combination) noteTimes(i int, least, most int64) {
	for _, column := range c.all[i].times {
		c.times[reference{1 << i, column.name}] = timeColumn{column.name, column.least + least, column.most + most}
	}
}

// comparison says that low is at most high, or before it.
type comparison struct {
	low, high *syntax.Node
	strict    bool
}

func comparisonsIn(n *syntax.Node) []comparison {
	if n.Kind != syntax.Operator {
		return nil
	}
	switch n.Name {
	case "BETWEEN":
		return []comparison{{n.Args[1], n.Args[0], false}, {n.Args[0], n.Args[2], false}}
	case "=":
		return []comparison{{n.Args[0], n.Args[1], false}, {n.Args[1], n.Args[0], false}}
	case "<", "<=":
		return []comparison{{n.Args[0], n.Args[1], n.Name == "<"}}
	case ">", ">=":
		return []comparison{{n.Args[1], n.Args[0], n.Name == ">"}}
	}
	return nil
}

// narrow applies a comparison of the two sides' times to the interval, and reports whether that says all that it does.
func (c *combination) narrow(j *joinPlan, i int, compared comparison) (exact bool) {
	low, lowIsRight, lowOK := c.timeOf(compared.low, i)
	high, highIsRight, highOK := c.timeOf(compared.high, i)
	if !lowOK || !highOK || lowIsRight == highIsRight {
		return false
	}
	lead := high.most - low.least // of low's row over high's
	if compared.strict {
		lead--
	}
	if lowIsRight {
		j.highest = min(j.highest, lead)
	} else {
		j.lowest = max(j.lowest, -lead)
	}
	return low.least == low.most && high.least == high.most
}

// timeOf reads a time column plus or minus fixed intervals.
func (c *combination) timeOf(n *syntax.Node, i int) (column timeColumn, isRight, ok bool) {
	if n.Kind == syntax.Operator && len(n.Args) == 2 && (n.Name == "+" || n.Name == "-") {
		span, fixed := n.Args[1].FixedSpan()
		if column, isRight, ok = c.timeOf(n.Args[0], i); n.Name == "-" {
			span = -span
		}
		return timeColumn{least: column.least + span.Microseconds(), most: column.most + span.Microseconds()}, isRight, ok && fixed
	}
	if n.Kind != syntax.Field {
		return column, false, false
	}
	at := c.find(n, i+1)
	for _, column := range c.all[i].times {
		if at.sides == 1<<i && strings.EqualFold(column.name, at.path) {
			return column, true, true
		}
	}
	for known, column := range c.times {
		if known.sides == at.sides && strings.EqualFold(known.path, at.path) {
			return column, false, true
		}
	}
	return column, false, false
}

func hasInterval(n *syntax.Node) bool { return contains(n, (*syntax.Node).IsInterval) }

// comparingTimes makes a comparison of two fields go by time, not by spelling, if one is known to hold times.
func (c *combination) comparingTimes(conditions []*syntax.Node, i int) []*syntax.Node {
	shifted := map[string]bool{}
	for _, condition := range conditions {
		for _, compared := range comparisonsIn(condition) {
			for _, n := range []*syntax.Node{compared.low, compared.high} {
				if shifted[n.String()] = shifted[n.String()] || hasInterval(condition); hasInterval(n) {
					shifted[n.Args[0].String()] = true
				}
			}
		}
	}
	return each(conditions, func(condition *syntax.Node) *syntax.Node {
		if comparisonsIn(condition) == nil || condition.Name == "=" || hasInterval(condition) {
			return condition
		}
		for k, arg := range condition.Args {
			if _, _, isTime := c.timeOf(arg, i); arg.Kind == syntax.Field && (isTime || shifted[arg.String()]) {
				fresh, nothing := *condition, syntax.Interval(&syntax.Node{Type: syntax.Integer, Name: "0"}, "SECOND")
				fresh.Args = slices.Clone(condition.Args)
				fresh.Args[k] = &syntax.Node{Kind: syntax.Operator, Name: "+", Args: []*syntax.Node{arg, nothing}, Pos: arg.Pos}
				return &fresh
			}
		}
		return condition
	})
}

// timeColumns are those of the query's rows, given the rows that it reads.
func (q *plan) timeColumns(from *relation) (columns []timeColumn) {
	if q.hasTimeWindow() {
		columns = []timeColumn{{windowEnd, 1, 1}}
		if span := layoutOf(q).shown; q.Window.Kind == syntax.Range {
			columns = append(columns, timeColumn{windowStart, 1 - span, 1 - span})
		}
		return columns
	}
	for i, item := range q.Items {
		for _, column := range from.times {
			switch {
			case !q.emitsAtOnce():
			case item.Expr == nil && len(item.Edits) == 0 && !q.flattened:
				columns = append(columns, column)
			case item.Expr != nil && item.Expr.Kind == syntax.Field && strings.EqualFold(cmp.Or(item.Expr.Column, item.Expr.Name), column.name):
				columns = append(columns, timeColumn{q.names[i], column.least, column.most})
			}
		}
	}
	return columns
}
