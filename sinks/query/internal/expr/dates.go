package expr

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// onDate applies f to a date string or a Unix time, in UTC. Neighbouring records often have the same one.
func (c *Compiler) onDate(date term, f func(time.Time) Value) Eval {
	times, _ := field.NewTimeReader(c.Row.TimeUnit) // the engine has checked the unit
	complain, doubt := c.complaint(date.node, "a time that can be read one way"), c.complaint(date.node, "surely a Unix time (for day numbers, give --time-unit days)")
	var last, result Value
	var text []byte
	return func() Value {
		const maxDateBytes = 128
		v := date.eval()
		if v.Kind == Null || v.Kind == Text && v.Str == "" {
			return Value{}
		}
		if v != last && len(v.Str) <= maxDateBytes {
			last, result, text = v.Clone(), Value{}, v.AppendJSON(text[:0])
			if micros, err := times.Micros(text); err == nil {
				result = f(time.UnixMicro(micros).UTC())
			}
		}
		if v != last || result.Kind == Null {
			complain(v)
			return Value{}
		}
		if times.Doubt() != nil {
			doubt(v)
		}
		return result
	}
}

// fullDate has a year of four digits, so that a version such as 1.2.10 is none.
var fullDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d|^\w+[/. ]\w+[/., ]+\d{4}\b`)

func (t term) isDateLiteral() bool {
	if !t.isConstant || !fullDate.MatchString(t.eval().Str) {
		return false
	}
	_, err := field.ParseTime(t.eval().Str)
	return err == nil
}

// asInstants makes the operands of a test compare by time if one is a date literal, since
// the order of text is wrong between two spellings or zones.
func (c *Compiler) asInstants(args []term) {
	if !slices.ContainsFunc(args, term.isDateLiteral) {
		return
	}
	for i, arg := range args {
		var v Value
		micros := c.onDate(term{node: arg.node, eval: func() Value { return v }}, func(t time.Time) Value { return OfInt(t.UnixMicro()) })
		args[i] = term{node: arg.node, eval: func() Value {
			v = arg.eval()
			if at := micros(); at.Kind == Int {
				return Value{Kind: instant, Bits: at.Bits, Str: v.Str}
			}
			return v
		}}
	}
}

// relateInstants goes by text where only one side is a time.
func relateInstants(a, b Value) relation {
	switch {
	case a.Kind == b.Kind:
		return relateNumbers(a.Int(), b.Int())
	case a.Kind == Text && b.Str != "" || b.Kind == Text && a.Str != "":
		return relate(OfText(a.Str), OfText(b.Str))
	}
	return unknown
}

func ofDate(f func(time.Time) Value) function {
	return function{1, 1, func(c *Compiler, _ *syntax.Node, args []term) (Eval, error) { return c.onDate(args[0], f), nil }, ""}
}

func datePart[T ~int](part func(time.Time) T) function {
	return ofDate(func(t time.Time) Value { return OfInt(int64(part(t))) })
}

func epoch(t time.Time) Value { return OfFloat(float64(t.UnixMicro()) / 1e6) }

// Time.Truncate counts from a Monday at midnight, so it also serves for days and weeks.
var (
	fixedUnits = map[string]time.Duration{
		"millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute,
		"hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
	monthsInUnit = map[string]time.Month{"month": 1, "quarter": 3, "year": 12}
)

func (c *Compiler) truncate(n *syntax.Node, args []term) (Eval, error) {
	unit := strings.TrimSuffix(strings.ToLower(n.Args[0].Name), "s")
	fixed, months := fixedUnits[unit], monthsInUnit[unit]
	if n.Args[0].Kind != syntax.Literal || fixed == 0 && months == 0 {
		return nil, c.Query.Errorf(n.Args[0].Pos, "expected 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second' or 'millisecond'")
	}
	return c.onDate(args[1], func(t time.Time) Value {
		if months != 0 {
			t = time.Date(t.Year(), (t.Month()-1)/months*months+1, 1, 0, 0, 0, 0, time.UTC)
		}
		return OfText(t.Truncate(fixed).Format(time.RFC3339Nano))
	}), nil
}
