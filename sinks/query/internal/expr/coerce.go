package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const maxExampleBytes = 80

// Mismatch counts the values of a field that could not be used.
type Mismatch struct {
	Field    string
	Expected string
	Count    uint64
	Example  string
}

// Mismatches are those of one query.
type Mismatches struct{ found []*counted }

type counted struct {
	Mismatch
	record uint64 // the last that was counted, since several expressions may trip over it
}

// Add counts one more.
func (m *Mismatches) Add(one Mismatch) { m.of(one).Count++ }

func (m *Mismatches) of(one Mismatch) *counted {
	i := slices.IndexFunc(m.found, func(c *counted) bool { return c.Field == one.Field && c.Expected == one.Expected })
	if i < 0 {
		one.Example = cmp.Or(strings.ToValidUTF8(one.Example[:min(len(one.Example), maxExampleBytes)], ""), "null")
		i, m.found = len(m.found), append(m.found, &counted{Mismatch: one})
	}
	return m.found[i]
}

// Merge adds counts that were made elsewhere.
func (m *Mismatches) Merge(others []Mismatch) {
	for _, other := range others {
		count := other.Count
		other.Count = 0
		m.of(other).Count += count
	}
}

// Drain is Found, and sets the counts back to 0.
func (m *Mismatches) Drain() (found []Mismatch) {
	for _, c := range m.found {
		if c.Count > 0 {
			found, c.Count = append(found, c.Mismatch), 0
		}
	}
	return found
}

// Found lists them in the order in which each was first met.
func (m *Mismatches) Found() (found []Mismatch) {
	for _, c := range m.found {
		found = append(found, c.Mismatch)
	}
	return found
}

// complaint returns what counts a value of n that is not as expected.
func (c *Compiler) complaint(n *syntax.Node, expected string) func(Value) {
	mismatches, row := c.Mismatches, c.Row
	var tally *counted
	return func(v Value) {
		if tally == nil {
			tally = mismatches.of(Mismatch{Field: subjectOf(n), Expected: expected, Example: string(v.AppendJSON(nil))})
		}
		if tally.Count == 0 || tally.record != row.number || row.number == 0 {
			tally.Count, tally.record = tally.Count+1, row.number
		}
	}
}

// subjectOf is the field that gives n its value, or else n's own text.
func subjectOf(n *syntax.Node) string {
	if n.Name == "CASE" && len(n.Args) == 3 && n.Args[2].Type == syntax.Null && n.Args[2].Kind == syntax.Literal { // as FILTER is
		return subjectOf(n.Args[1])
	}
	return n.String()
}

// converted is t, whose values pass through convert unless they have one of the kinds already.
func (c *Compiler) converted(t term, expected string, convert func(Value) Value, kinds ...Kind) term {
	accepted := uint8(1 << Null)
	for _, kind := range kinds {
		accepted |= 1 << kind
	}
	if t.isConstant && accepted&(1<<t.eval().Kind) != 0 {
		return t
	}
	eval, complain := t.eval, c.complaint(t.node, expected)
	return term{node: t.node, isConstant: t.isConstant, eval: func() Value {
		v := eval()
		if accepted&(1<<v.Kind) != 0 {
			return v
		}
		result := convert(v)
		if result.Kind == Null && strings.TrimSpace(v.Str) != "" { // empty text says that there is no value
			complain(v)
		}
		return result
	}}
}

func (c *Compiler) asNumber(t term) term {
	return c.converted(t, "a number", func(v Value) Value {
		if v.Kind == JSON {
			return Value{}
		}
		return v.Number()
	}, Int, Float)
}

func (c *Compiler) asWhole(t term) term {
	return c.converted(t, "a whole number", func(v Value) Value {
		if whole := toInteger(v); whole.real() == v.Number().real() {
			return whole
		}
		return Value{}
	}, Int)
}

func (c *Compiler) asTruth(t term) term {
	if t.node.Kind == syntax.Operator && t.node.Name != "CAST" && !strings.HasPrefix(t.node.Name, "CASE") && t.node.Name != "||" {
		return t
	}
	return c.converted(t, "true or false", toBoolean, Bool, Int, Float)
}

// asText gives a field's number as the record has written it.
func (c *Compiler) asText(t term) term {
	row := c.Row
	return c.converted(t, "text", func(v Value) Value {
		if t.isField {
			return OfText(view(row.raw[t.slot]))
		}
		return toText(v)
	}, Text)
}

// coerce makes each argument what its letter in types says: n, w, t or b for a number, a whole one, text or a truth value.
// Any other leaves it alone. The last letter goes for the rest.
func (c *Compiler) coerce(args []term, types string) {
	for i := 0; i < len(args) && types != ""; i++ {
		switch types[min(i, len(types)-1)] {
		case 'n':
			args[i] = c.asNumber(args[i])
		case 'w':
			args[i] = c.asWhole(args[i])
		case 't':
			args[i] = c.asText(args[i])
		case 'b':
			args[i] = c.asTruth(args[i])
		}
	}
}

// relater is relate for two terms, and counts values that cannot be compared.
func (c *Compiler) relater(left, right term) func(a, b Value) relation {
	complaints := map[[2]Kind]func(Value){}
	return func(a, b Value) relation {
		r := relate(a, b)
		if r != unknown || a.Kind == Null || b.Kind == Null {
			return r
		}
		kinds, culprit, other, n := [2]Kind{a.Kind, b.Kind}, a, b, left.node
		if left.isConstant || !right.isConstant && b.Kind > a.Kind {
			culprit, other, n = b, a, right.node
		}
		if complaints[kinds] == nil {
			complaints[kinds] = c.complaint(n, kindNames[other.Kind])
		}
		complaints[kinds](culprit)
		return r
	}
}

var kindNames = [...]string{Bool: "true or false", Int: "a number", Float: "a number", Text: "text", JSON: "an object or an array", instant: "a time"}

// Number is Compile for a value that must be a number.
func (c *Compiler) Number(n *syntax.Node) (Eval, error) {
	t, err := c.compile(n)
	if err != nil {
		return nil, err
	}
	return c.asNumber(t).eval, nil
}

// Extreme is Compile for the argument of min or max, where words would sort above all numbers.
func (c *Compiler) Extreme(n *syntax.Node) (Eval, error) {
	t, err := c.compile(n)
	complain := c.complaint(n, "a number")
	var sawNumber bool
	var word Value // the first, until a number has come
	return func() Value {
		v := t.eval()
		switch number := v.quoted(); {
		case number.isNumber():
			sawNumber = true
			if word.Kind != Null {
				complain(word)
				word = Value{}
			}
		case v.Kind == Null:
		case sawNumber:
			complain(v)
		case word.Kind == Null:
			word = v.Clone()
		}
		return v
	}, err
}
