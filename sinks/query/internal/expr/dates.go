package expr

import (
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// onDate applies f to a date string, in UTC. Neighbouring records often have the same one.
func onDate(date Eval, f func(time.Time) Value) Eval {
	var last string
	var result Value
	return func() Value {
		const maxDateBytes = 128
		v := date()
		if v.Kind != Text || len(v.Str) > maxDateBytes {
			return Value{}
		}
		if v.Str != last {
			last, result = strings.Clone(v.Str), Value{}
			if t, err := field.ParseTime(last); err == nil {
				result = f(t.UTC())
			}
		}
		return result
	}
}

func datePart[T ~int](part func(time.Time) T) function {
	return plain(1, 1, func(args []term) Eval {
		return onDate(args[0].eval, func(t time.Time) Value { return OfInt(int64(part(t))) })
	})
}

func epoch(args []term) Eval {
	return onDate(args[0].eval, func(t time.Time) Value { return OfFloat(float64(t.UnixMicro()) / 1e6) })
}

// Time.Truncate counts from a Monday at midnight, so it also serves for days and weeks.
var (
	fixedUnits = map[string]time.Duration{
		"millisecond": time.Millisecond, "second": time.Second, "minute": time.Minute,
		"hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
	monthsInUnit = map[string]time.Month{"month": 1, "quarter": 3, "year": 12}
)

func (c *compiler) truncate(n *syntax.Node, args []term) (Eval, error) {
	unit := strings.TrimSuffix(strings.ToLower(n.Args[0].Name), "s")
	fixed, months := fixedUnits[unit], monthsInUnit[unit]
	if n.Args[0].Kind != syntax.Literal || fixed == 0 && months == 0 {
		return nil, c.query.Errorf(n.Args[0].Pos, "expected 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second' or 'millisecond'")
	}
	return onDate(args[1].eval, func(t time.Time) Value {
		if months != 0 {
			t = time.Date(t.Year(), (t.Month()-1)/months*months+1, 1, 0, 0, 0, 0, time.UTC)
		}
		return OfText(t.Truncate(fixed).Format(time.RFC3339Nano))
	}), nil
}
