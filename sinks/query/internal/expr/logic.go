package expr

import (
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// relation is a set of outcomes of a comparison.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	unknown relation = 0
)

var comparisons = map[string]relation{
	"=": equal, "<>": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

// relate compares as SQL does. Against a number or a truth value, text is read as one.
func relate(a, b Value) relation {
	switch {
	case a.Kind == instant || b.Kind == instant:
		return relateInstants(a, b)
	case a.Kind == Text && b.isNumber():
		a = a.Number()
	case b.Kind == Text && a.isNumber():
		b = b.Number()
	case a.Kind == Text && b.Kind == Bool:
		a = toBoolean(a)
	case b.Kind == Text && a.Kind == Bool:
		b = toBoolean(b)
	}
	if a.Kind == Null || a.Kind != b.Kind && (!a.isNumber() || !b.isNumber()) {
		return unknown
	}
	return 1 << (Compare(a, b) + 1)
}

func relateNumbers[T int64 | float64](a, b T) relation {
	switch {
	case a < b:
		return less
	case a > b:
		return greater
	}
	return equal
}

func (r relation) among(accepted relation) Value {
	if r == unknown {
		return Value{}
	}
	return OfBool(r&accepted != 0)
}

// againstWords compares a value as text if all that it may equal is text that spells no number or truth value. So 5 <> 'N/A'.
func (c *Compiler) againstWords(args []term) {
	isWord := func(t term) bool {
		return t.isConstant && t.eval().quoted().Kind == Text && toBoolean(t.eval()).Kind == Null
	}
	switch subject := &args[0]; {
	case len(args) == 2 && isWord(args[0]) && !args[1].isConstant:
		args[0], args[1] = args[1], args[0]
		c.againstWords(args)
	case slices.ContainsFunc(args[1:], isWord) && !slices.ContainsFunc(args[1:], func(t term) bool { return !t.isConstant || t.eval().Kind != Text }):
		subject.eval, subject.readsAsText = c.asText(*subject).eval, true
	}
}

func (c *Compiler) comparison(accepted relation, left, right term) term {
	if left.isConstant && right.isField {
		left, right, accepted = right, left, accepted&equal|accepted&less<<2|accepted&greater>>2
	}
	a, b, relate := left.eval, right.eval, c.relater(left, right)
	t := term{eval: func() Value { return relate(a(), b()).among(accepted) }}
	if left.isField && right.isConstant && left.readsAsText {
		row, word := c.Row, b().Str
		t.isTrue = func() bool {
			v := row.cell(left.slot)
			return v.Kind != Null && (v.Str == word) == (accepted == equal)
		}
	} else if left.isField && right.isConstant {
		t.isTrue = fieldFilter(c.Row, left.slot, accepted, b(), relate)
	}
	return t
}

func fieldFilter(row *Row, slot int, accepted relation, constant Value, relate func(a, b Value) relation) func() bool {
	switch x, _ := constant.Float(); {
	case constant.Kind == Int:
		i := constant.Int()
		return func() bool {
			v := row.cell(slot)
			if v.Kind == Int {
				return relateNumbers(int64(v.Bits), i)&accepted != 0
			}
			return relate(*v, constant)&accepted != 0
		}
	case constant.Kind == Float && -exactLimit < x && x < exactLimit:
		return func() bool {
			v := row.cell(slot)
			if y, ok := v.Float(); ok {
				return relateNumbers(y, x)&accepted != 0
			}
			return relate(*v, constant)&accepted != 0
		}
	case constant.Kind == Text && (accepted == equal || accepted == less|greater):
		return func() bool {
			v := row.cell(slot)
			if v.Kind == Text {
				return (v.Str == constant.Str) == (accepted == equal)
			}
			return relate(*v, constant)&accepted != 0
		}
	}
	return func() bool { return relate(*row.cell(slot), constant)&accepted != 0 }
}

func not(v Value) Value {
	if v.Kind == Bool || v.isNumber() {
		return OfBool(!v.IsTrue())
	}
	return Value{}
}

func and(terms []term) term { return connect(terms, false) }
func or(terms []term) term  { return connect(terms, true) }

// connect joins terms, of which the first that is decisive gives the result.
func connect(terms []term, decisive bool) term {
	filters := make([]func() bool, len(terms))
	for i, t := range terms {
		filters[i] = t.filter()
	}
	return term{
		eval: func() Value {
			result := OfBool(!decisive)
			for i := range terms {
				if v := terms[i].eval(); v.Kind != Bool && !v.isNumber() {
					result = Value{}
				} else if v.IsTrue() == decisive {
					return OfBool(decisive)
				}
			}
			return result
		},
		isTrue: func() bool {
			for _, filter := range filters {
				if filter() == decisive {
					return decisive
				}
			}
			return !decisive
		},
	}
}

func (c *Compiler) between(subject, low, high term) Eval {
	toLow, toHigh := c.relater(subject, low), c.relater(subject, high)
	return func() Value {
		v := subject.eval()
		switch a, b := toLow(v, low.eval()), toHigh(v, high.eval()); {
		case a == less || b == greater:
			return OfBool(false)
		case a == unknown || b == unknown:
			return Value{}
		}
		return OfBool(true)
	}
}

func (c *Compiler) in(subject term, choices []term) Eval {
	relate := c.relater(subject, choices[0])
	// A list of constants of one kind is looked up; anything else is searched.
	var kind Kind
	set := map[Value]bool{}
	for i, choice := range choices {
		if !choice.isConstant || i > 0 && choice.eval().Kind != kind {
			kind = Null
			break
		}
		kind, set[choice.eval()] = choice.eval().Kind, true
	}
	return func() Value {
		v, result := subject.eval(), OfBool(false)
		switch {
		case v.Kind == Null:
			return v
		case v.Kind == kind && kind != Float && len(set) > 3:
			return OfBool(set[v])
		}
		for i := range choices {
			if r := relate(v, choices[i].eval()); r == equal {
				return OfBool(true)
			} else if r == unknown {
				result = Value{}
			}
		}
		return result
	}
}

func (c *Compiler) searchedCase(args []term) Eval {
	last := len(args) - 1
	for i := 0; i < last; i += 2 {
		args[i].isTrue = c.asTruth(args[i]).filter()
	}
	return func() Value {
		for i := 0; i < last; i += 2 {
			if args[i].isTrue() {
				return args[i+1].eval()
			}
		}
		return args[last].eval()
	}
}

func (c *Compiler) simpleCase(subject term, args []term) Eval {
	last, relate := len(args)-1, c.relater(subject, args[0])
	return func() Value {
		v := subject.eval()
		for i := 0; i < last; i += 2 {
			if relate(v, args[i].eval()) == equal {
				return args[i+1].eval()
			}
		}
		return args[last].eval()
	}
}

func coalesce(args []term) Eval {
	return func() (v Value) {
		for i := 0; i < len(args) && v.Kind == Null; i++ {
			v = args[i].eval()
		}
		return v
	}
}

func nullIf(a, b Value) Value {
	if relate(a, b) == equal {
		return Value{}
	}
	return a
}

// extreme is greatest or least, which skip NULLs.
func extreme(wanted relation) function {
	return function{least: 1, most: unlimited, build: func(c *Compiler, _ *syntax.Node, args []term) (Eval, error) {
		relaters := make([]func(a, b Value) relation, len(args))
		for i := range args {
			relaters[i] = c.relater(args[i], args[max(i-1, 0)])
		}
		return func() (best Value) {
			for i := range args {
				v := args[i].eval()
				if r := relaters[i](v, best); best.Kind == Null || r == wanted {
					best = v
				} else if r == unknown && v.Kind != Null {
					return Value{}
				}
			}
			return best
		}, nil
	}}
}
