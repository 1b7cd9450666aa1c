package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/xrash/smetrics"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// function takes from least to most arguments.
type function struct {
	least, most int
	build       func(c *Compiler, n *syntax.Node, args []term) (Eval, error)
	types       string // for [Compiler.coerce]
}

const unlimited = math.MaxInt

var functions = map[string]function{
	"coalesce": plain(1, unlimited, coalesce),
	"ifnull":   plain(2, 2, coalesce),
	"nullif":   two(nullIf),
	"if":       {least: 3, most: 3, build: func(c *Compiler, _ *syntax.Node, args []term) (Eval, error) { return c.searchedCase(args), nil }},
	"greatest": extreme(greater),
	"least":    extreme(less),

	"lower":          one(onText(strings.ToLower)).of("t"),
	"upper":          one(onText(strings.ToUpper)).of("t"),
	"reverse":        one(onText(reverse)).of("t"),
	"length":         one(size),
	"trim":           two(onTexts(strings.Trim, OfText)).withLast(OfText(" ")).of("t"),
	"ltrim":          two(onTexts(strings.TrimLeft, OfText)).withLast(OfText(" ")).of("t"),
	"rtrim":          two(onTexts(strings.TrimRight, OfText)).withLast(OfText(" ")).of("t"),
	"substr":         three(substring).withLast(OfInt(farthest)).of("tw"),
	"substring":      three(substring).withLast(OfInt(farthest)).of("tw"),
	"left":           two(left).of("tw"),
	"right":          two(right).of("tw"),
	"replace":        three(replace).of("t"),
	"concat":         plain(1, unlimited, concat).of("t"),
	"contains":       two(containsPart),
	"starts_with":    two(onTexts(strings.HasPrefix, OfBool)).of("t"),
	"ends_with":      two(onTexts(strings.HasSuffix, OfBool)).of("t"),
	"strpos":         two(onTexts(position, OfInt)).of("t"),
	"split_part":     three(splitPart).of("ttw"),
	"regexp_matches": {2, 2, (*Compiler).search, "t"},
	"regexp_extract": {2, 3, (*Compiler).search, "ttw"},

	"abs":     one(abs).of("n"),
	"sign":    one(sign).of("n"),
	"round":   two(round).withLast(OfInt(0)).of("nw"),
	"floor":   one(onFraction(math.Floor)).of("n"),
	"ceil":    one(onFraction(math.Ceil)).of("n"),
	"ceiling": one(onFraction(math.Ceil)).of("n"),
	"sqrt":    one(onFloat(math.Sqrt)).of("n"),
	"exp":     one(onFloat(math.Exp)).of("n"),
	"ln":      one(onFloat(math.Log)).of("n"),
	"log2":    one(onFloat(math.Log2)).of("n"),
	"log10":   one(onFloat(log10)).of("n"),
	"log":     two(logarithm).withDefault(0, OfInt(10)).of("n"),
	"pow":     two(power).of("n"),
	"power":   two(power).of("n"),
	"mod":     two(remainder).of("n"),

	"len":           one(size),
	"array_length":  one(size),
	"list_contains": two(listContains),

	"year":      datePart(time.Time.Year),
	"month":     datePart(time.Time.Month),
	"day":       datePart(time.Time.Day),
	"hour":      datePart(time.Time.Hour),
	"minute":    datePart(time.Time.Minute),
	"second":    datePart(time.Time.Second),
	"epoch":     ofDate(epoch),
	"epoch_ms":  {1, 1, (*Compiler).epochMillis, ""},
	"date_diff": {3, 3, (*Compiler).dateDiff, ""},
	"datediff":  {3, 3, (*Compiler).dateDiff, ""},
	"strftime":  {2, 2, (*Compiler).strftime, ""},
}

// aggregates are left to a Resolver, and named here only to explain mistakes.
var aggregates = []string{"avg", "count", "max", "min", "stddev", "sum"}

var needingOver = []string{"row_number", "rank", "dense_rank", "lag", "lead", "first_value", "last_value"}

func plain(least, most int, build func([]term) Eval) function {
	return function{least, most, func(_ *Compiler, _ *syntax.Node, args []term) (Eval, error) { return build(args), nil }, ""}
}

func one(f func(Value) Value) function {
	return plain(1, 1, func(args []term) Eval { return func() Value { return f(args[0].eval()) } })
}

func two(f func(a, b Value) Value) function {
	return plain(2, 2, func(args []term) Eval { return func() Value { return f(args[0].eval(), args[1].eval()) } })
}

func three(f func(a, b, c Value) Value) function {
	return plain(3, 3, func(args []term) Eval {
		return func() Value { return f(args[0].eval(), args[1].eval(), args[2].eval()) }
	})
}

func (f function) of(types string) function { return function{f.least, f.most, f.build, types} }

func (f function) withLast(v Value) function { return f.withDefault(f.most-1, v) }

// withDefault makes the argument at index optional.
func (f function) withDefault(index int, v Value) function {
	return function{f.least - 1, f.most, func(c *Compiler, n *syntax.Node, args []term) (Eval, error) {
		if len(args) < f.most {
			args = slices.Insert(args, index, term{eval: func() Value { return v }, isConstant: true})
		}
		return f.build(c, n, args)
	}, f.types}
}

func (f function) arity() string {
	switch f.most {
	case 1:
		return "1 argument"
	case f.least:
		return fmt.Sprintf("%d arguments", f.most)
	case unlimited:
		return fmt.Sprintf("%d or more arguments", f.least)
	}
	return fmt.Sprintf("%d or %d arguments", f.least, f.most)
}

func (c *Compiler) call(n *syntax.Node) (Eval, error) {
	switch f, known := functions[n.Name]; {
	case slices.Contains(aggregates, n.Name):
		return nil, c.Query.Errorf(n.Pos, "the aggregate %s cannot stand here; use it in SELECT, HAVING or ORDER BY, outside other aggregates", n.Name)
	case slices.Contains(needingOver, n.Name):
		return nil, c.Query.Errorf(n.Pos, "%s needs OVER, as in %[1]s(…) OVER (PARTITION BY host ORDER BY ts)", n.Name)
	case n.Name == "unnest":
		return nil, c.Query.Errorf(n.Pos, "unnest takes one array, and stands in SELECT or in FROM")
	case !known:
		return nil, c.Query.Errorf(n.Pos, "there is no function %.40q; the nearest is %s", n.Name, nearestFunction(n.Name))
	case n.Star || n.Distinct || n.Filtered:
		return nil, c.Query.Errorf(n.Pos, "%s is no aggregate, so it takes neither * nor DISTINCT nor FILTER", n.Name)
	case len(n.Args) < f.least || len(n.Args) > f.most:
		return nil, c.Query.Errorf(n.Pos, "%s takes %s, not %d", n.Name, f.arity(), len(n.Args))
	default:
		args, err := c.arguments(n)
		if err != nil {
			return nil, err
		}
		if c.coerce(args, f.types); strings.HasPrefix(f.types, "t") && !strings.HasPrefix(n.Name, "regexp") {
			c.meter(args, copyingSteps)
		}
		return f.build(c, n, args)
	}
}

func nearestFunction(name string) string {
	name = name[:min(len(name), 40)]
	return slices.MinFunc(slices.Concat(aggregates, slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(timeFunctions))), func(a, b string) int {
		return smetrics.WagnerFischer(name, a, 1, 1, 2) - smetrics.WagnerFischer(name, b, 1, 1, 2)
	})
}
