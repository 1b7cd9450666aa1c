package expr

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// moment is a time in Unix microseconds. The zero moment is NULL.
type moment struct {
	micros int64
	valid  bool
	local  bool // a wall clock's reading in some zone, counted as if it were UTC
}

func momentOf(t time.Time, local bool) moment {
	return moment{t.UnixMicro(), t.Year() >= 0 && t.Year() <= 9999, local}
}

func (m moment) time() time.Time { return time.UnixMicro(m.micros).UTC() }

// asMoment reads a date string or a Unix time. Neighbouring records often have the same one.
func (c *Compiler) asMoment(date term) func() moment {
	if date.moment != nil {
		return date.moment
	}
	row := c.Row
	times, _ := field.NewTimeReader(row.TimeUnit) // the engine has checked the unit
	complain, doubt := c.complaint(date.node, "a time that can be read one way"), c.complaint(date.node, "surely a Unix time (for day numbers, give --time-unit days)")
	var text []byte
	return func() moment {
		const maxDateBytes = 128
		if date.isField && bytes.HasPrefix(row.Raw(date.slot), []byte(`"`)) {
			if micros, ok := times.Quick(row.Raw(date.slot)); ok {
				return moment{micros: micros, valid: true}
			}
		}
		v := date.eval()
		if v.Kind == Null || v.Kind == Text && v.Str == "" {
			return moment{}
		}
		if len(v.Str) > maxDateBytes {
			complain(v)
			return moment{}
		}
		if date.isField {
			text = row.Raw(date.slot)
		} else {
			text = v.AppendJSON(text[:0])
		}
		micros, err := times.Micros(text)
		row.Learns = row.Learns || times.Learnt() || err != nil && errors.Is(err, field.ErrAmbiguousDate)
		if err != nil {
			complain(v)
		} else if times.Doubt() != nil {
			doubt(v)
		}
		return moment{micros: micros, valid: err == nil}
	}
}

// timeTerm is a term whose value is a time. A local one is written without a zone.
func timeTerm(at func() moment) term {
	var last moment
	var text Value
	return term{moment: at, eval: func() Value {
		if m := at(); !m.valid {
			return Value{}
		} else if m != last {
			written := m.time().Format(time.RFC3339Nano)
			if m.local {
				written = written[:len(written)-len("Z")]
			}
			last, text = m, OfText(written)
		}
		return text
	}}
}

func (c *Compiler) onDate(date term, f func(time.Time) Value) Eval {
	at := c.asMoment(date)
	var last moment
	var result Value
	return func() Value {
		if m := at(); !m.valid {
			return Value{}
		} else if m != last {
			last, result = m, f(m.time())
		}
		return result
	}
}

// fullDate has a year of four digits, so that a version such as 1.2.10 is none.
var fullDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d|^\w+[/. ]\w+[/., ]+\d{4}\b`)

// isTime is true of a date literal, and of what a function of times gives.
func (t term) isTime() bool {
	if !t.isConstant || !fullDate.MatchString(t.eval().Str) {
		return t.moment != nil
	}
	_, err := field.ParseTime(t.eval().Str)
	return err == nil
}

// asInstants makes the operands of a test compare by time if one is known to be a time, since
// the order of text is wrong between two spellings or zones.
func (c *Compiler) asInstants(args []term) {
	if !slices.ContainsFunc(args, term.isTime) {
		return
	}
	for i, arg := range args {
		var v Value
		own := arg
		own.eval = func() Value { return v }
		at := c.asMoment(own)
		args[i] = term{node: arg.node, eval: func() Value {
			if arg.moment == nil {
				v = arg.eval()
			}
			if m := at(); m.valid {
				return Value{Kind: instant, Bits: uint64(m.micros), Str: v.Str}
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

// epochMillis goes both ways, as in DuckDB: a time gives its milliseconds, and a number the time.
func (c *Compiler) epochMillis(_ *syntax.Node, args []term) (Eval, error) {
	millis := c.onDate(args[0], func(t time.Time) Value { return OfInt(t.UnixMilli()) })
	return func() Value {
		if v := args[0].eval().quoted(); v.Kind == Int {
			return OfText(time.UnixMilli(v.Int()).UTC().Format(time.RFC3339Nano))
		}
		return millis()
	}, nil
}
