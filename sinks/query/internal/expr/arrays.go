package expr

import (
	"strings"
	"unsafe"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// Raw is the JSON of an object or an array. It must not be changed.
func (v Value) Raw() field.Value {
	if v.Kind != JSON {
		return nil
	}
	return unsafe.Slice(unsafe.StringData(v.Str), len(v.Str))
}

func (v Value) isArray() bool { return v.Kind == JSON && strings.HasPrefix(v.Str, "[") }

// Elements yields those of an array, as they are written. Other values have none.
func (v Value) Elements(yield func(field.Value) bool) {
	if v.isArray() {
		v.Raw().Members(func(_, element field.Value) bool { return yield(element) })
	}
}

// size counts an array's elements, or the characters of anything else.
func size(v Value) Value {
	if !v.isArray() {
		return length(toText(v))
	}
	var count int64
	for range v.Elements {
		count++
	}
	return OfInt(count)
}

// element counts from 1, or back from the end.
func element(array, index Value) Value {
	if !array.isArray() || index.Kind != Int {
		return Value{}
	}
	n := index.index()
	if n < 0 {
		n += size(array).Int() + 1
	}
	for raw := range array.Elements {
		if n--; n == 0 {
			return ParseJSON(raw)
		}
	}
	return Value{}
}

// containsPart looks for an element of an array, or within the text of anything else.
func containsPart(whole, part Value) Value {
	if whole.isArray() {
		return listContains(whole, part)
	}
	return onTexts(strings.Contains, OfBool)(toText(whole), toText(part))
}

func listContains(array, wanted Value) Value {
	if !array.isArray() || wanted.Kind == Null {
		return Value{}
	}
	for raw := range array.Elements {
		if relate(ParseJSON(raw), wanted) == equal {
			return OfBool(true)
		}
	}
	return OfBool(false)
}

// member compiles a field of an object that an expression gives, as in items[1].price.
func (c *Compiler) member(n *syntax.Node) (term, error) {
	object, err := c.compile(n.Args[0])
	if err != nil {
		return term{}, err
	}
	path, err := field.Parse(n.Args[1].Name)
	if err != nil {
		return term{}, c.Query.Errorf(n.Pos, "%w", err)
	}
	fields := field.NewSet(path)
	return term{eval: func() Value { return ParseJSON(fields.Find(object.eval().Raw())[0]) }}, nil
}
