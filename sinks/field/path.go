// Package field finds values in records by path.
//
// A path is names joined by dots: "order.total" is the member "total" of the
// object "order", and "items.0" the first element of the array "items". Where a
// record has no such nested value, a top-level key spelled like the whole path
// matches. Every other character is plain text, and letter case matters.
package field

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Path names a field. It is safe for concurrent use, and the zero Path matches nothing.
type Path struct {
	whole key
	steps []key
}

// Parse reads a dotted path.
func Parse(path string) (Path, error) {
	if path == "" {
		return Path{}, errors.New("field path is empty: name a field, such as price or order.total")
	}
	parsed := Path{whole: newKey(path)}
	for name := range strings.SplitSeq(path, ".") {
		if name == "" {
			return Path{}, fmt.Errorf("field path %q has an empty name: put each dot between two names, as in order.total", path)
		}
		parsed.steps = append(parsed.steps, newKey(name))
	}
	return parsed, nil
}

// String is the path as it was written.
func (p Path) String() string { return p.whole.name }

// Number is the field's value in record, a valid JSON object, if that is a
// number within the range of a float64. A string of digits is no number.
func (p Path) Number(record []byte) (float64, bool) {
	value := p.find(record)
	if value.Type != gjson.Number || math.IsInf(value.Num, 0) {
		return 0, false
	}
	return value.Num, true
}

// find returns a value whose strings share record's memory; gjson.GetBytes would copy them.
func (p Path) find(record []byte) gjson.Result {
	if len(p.steps) == 0 {
		return gjson.Result{}
	}
	root := gjson.Result{Type: gjson.JSON, Raw: unsafe.String(unsafe.SliceData(record), len(record))}
	value := root
	for _, step := range p.steps {
		value = step.in(value)
	}
	if !value.Exists() && len(p.steps) > 1 {
		return p.whole.in(root)
	}
	return value
}

type key struct {
	name  string
	plain bool // holds none of gjson's path syntax
}

func newKey(name string) key { return key{name: name, plain: gjson.Escape(name) == name} }

func (k key) in(parent gjson.Result) (found gjson.Result) {
	if parent.Type != gjson.JSON {
		return found
	}
	if k.plain {
		return gjson.Get(parent.Raw, k.name)
	}
	// Given an escaped path, gjson allocates on every call.
	parent.ForEach(func(name, value gjson.Result) bool {
		if name.Str == k.name {
			found = value
		}
		return !found.Exists()
	})
	return found
}
