// Package expr compiles SQL expressions into closures over the current record.
//
// Logic has three values, and a missing field is NULL. Nothing fails at run time:
// division by zero and text over 1 MiB give NULL, and so does a value of the wrong type,
// which is counted. A number in quotes is that number wherever one is needed, and in every order.
// Integers are
// exact in 64 bits, and overflow into floats. Nothing here is safe for concurrent use.
package expr

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds, in the order of Compare, where Int and Float mix.
const (
	Null Kind = iota
	Bool
	Int
	Float
	Text
	JSON // an object or an array, raw

	instant // exists only within a comparison: Unix microseconds in Bits, the spelling in Str
)

// Value is a SQL value; the zero Value is NULL. Str may point into the current
// record, so Clone what must outlive it. An integer beyond int64 is a Float with its digits in Str.
type Value struct {
	Kind Kind
	Bits uint64
	Str  string
}

const (
	twoTo63    = 1 << 63
	exactLimit = 1 << 53 // up to which every integer is a float64
)

// OfInt returns an Int.
func OfInt(i int64) Value { return Value{Kind: Int, Bits: uint64(i)} }

// OfFloat returns a Float, or NULL for NaN and the infinities.
func OfFloat(x float64) Value {
	if math.Abs(x) <= math.MaxFloat64 {
		return Value{Kind: Float, Bits: math.Float64bits(x)}
	}
	return Value{}
}

// OfText returns a Text.
func OfText(s string) Value { return Value{Kind: Text, Str: s} }

// OfBool returns a Bool.
func OfBool(b bool) Value {
	if b {
		return Value{Kind: Bool, Bits: 1}
	}
	return Value{Kind: Bool}
}

// Int is the value of an Int.
func (v Value) Int() int64 { return int64(v.Bits) }

// Float is the value of an Int or a Float.
func (v Value) Float() (float64, bool) {
	if v.Kind == Int {
		return float64(v.Int()), true
	}
	if v.Kind == Float {
		return math.Float64frombits(v.Bits), true
	}
	return 0, false
}

// Number reads a number in quotes as that number and a boolean as 0 or 1. It leaves a number as it is.
func (v Value) Number() Value {
	switch v.Kind {
	case Text:
		return parseNumber(strings.TrimSpace(v.Str))
	case Bool:
		return OfInt(v.Int())
	}
	return v
}

func (v Value) isNumber() bool { return v.Kind == Int || v.Kind == Float }

// IsTrue reports whether v is TRUE or a number other than 0.
func (v Value) IsTrue() bool {
	if v.Kind == Float {
		return v.Bits<<1 != 0
	}
	return v.Bits != 0
}

func (v Value) isFalse() bool { return (v.Kind == Bool || v.isNumber()) && !v.IsTrue() }

// Clone returns v with memory of its own.
func (v Value) Clone() Value {
	v.Str = strings.Clone(v.Str)
	return v
}

// AppendJSON appends v as JSON.
func (v Value) AppendJSON(dst []byte) []byte {
	switch {
	case v.Kind == Null:
		return append(dst, "null"...)
	case v.Kind == Bool:
		return strconv.AppendBool(dst, v.IsTrue())
	case v.Kind == Int:
		return strconv.AppendInt(dst, v.Int(), 10)
	case v.Kind == Text:
		dst, _ = jsontext.AppendQuote(dst, v.Str) // it has replaced any bytes that are no UTF-8
		return dst
	case v.Str != "":
		return append(dst, v.Str...)
	}
	x, _ := v.Float()
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, 64)
}

// AppendKey appends a self-delimiting key, which is equal for equal values. A number in quotes has that of the number, if it is written the same way.
func (v Value) AppendKey(dst []byte) []byte {
	if v.Kind == Text && mayBeNumber(v.Str) {
		var spelling [32]byte
		if number := parseNumber(v.Str); number.Kind != Null && string(number.AppendJSON(spelling[:0])) == v.Str {
			v = number
		}
	}
	if v.Kind == Float {
		switch x, _ := v.Float(); {
		case v.Str != "" || x >= twoTo63 || x < -twoTo63:
			v = Value{Kind: JSON + 1, Str: v.digits()}
		case x == math.Trunc(x):
			v = OfInt(int64(x))
		}
	}
	if dst = append(dst, byte(v.Kind)); v.Kind >= Text {
		return append(binary.AppendUvarint(dst, uint64(len(v.Str))), v.Str...)
	}
	return binary.LittleEndian.AppendUint64(dst, v.Bits)
}

// Rekey gives the keys that the values behind stored ones have now. Version 1 of snapshots kept numbers in quotes apart.
func Rekey(keys string) string {
	var fresh []byte
	for rest := []byte(keys); len(rest) > 0; {
		size, head := uint64(8), 0
		if Kind(rest[0]) >= Text {
			size, head = binary.Uvarint(rest[1:])
		}
		if head < 0 || size > uint64(len(rest)-1-head) {
			return keys
		}
		key := rest[:1+head+int(size)]
		if rest = rest[len(key):]; Kind(key[0]) == Text {
			key = OfText(string(key[1+head:])).AppendKey(nil)
		}
		fresh = append(fresh, key...)
	}
	return string(fresh)
}

func mayBeNumber(text string) bool { return text != "" && text[0] <= '9' }

// quoted is the number that a text spells, or else the value itself.
func (v Value) quoted() Value {
	if v.Kind == Text && mayBeNumber(v.Str) {
		if number := v.Number(); number.Kind != Null {
			return number
		}
	}
	return v
}

// digits spells a whole number exactly.
func (v Value) digits() string {
	switch {
	case v.Kind == Int:
		return strconv.FormatInt(v.Int(), 10)
	case v.Str != "":
		return v.Str
	}
	return strconv.FormatFloat(math.Float64frombits(v.Bits), 'f', 0, 64)
}

// Compare is a total order: NULL, booleans, numbers, text by its bytes, and JSON. Two spellings of a number differ as text does.
func Compare(a, b Value) int {
	if a.Kind != Text && b.Kind != Text {
		return compareKinds(a, b)
	}
	if order := compareKinds(a.quoted(), b.quoted()); order != 0 {
		return order
	}
	return strings.Compare(toText(a).Str, toText(b).Str)
}

func compareKinds(a, b Value) int {
	switch {
	case a.Kind == Int && b.Kind == Int:
		return cmp.Compare(a.Int(), b.Int())
	case a.isNumber() && b.isNumber():
		return compareNumbers(a, b)
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Kind == Bool:
		return cmp.Compare(a.Bits, b.Bits)
	}
	return strings.Compare(a.Str, b.Str)
}

func compareNumbers(a, b Value) int {
	x, _ := a.Float()
	y, _ := b.Float()
	// Rounding keeps order, so only a tie between large numbers is in doubt.
	switch {
	case x != y || math.Abs(x) < exactLimit:
		return cmp.Compare(x, y)
	case a.Str != "" || b.Str != "":
		p, q := a.digits(), b.digits()
		if x < 0 {
			p, q = q, p
		}
		return cmp.Or(cmp.Compare(len(p), len(q)), strings.Compare(p, q))
	case a.Kind == b.Kind:
		return 0
	case a.Kind == Float:
		return -compareNumbers(b, a)
	case y >= twoTo63:
		return -1
	}
	return cmp.Compare(a.Int(), int64(y))
}

// parseNumber reads a decimal number, and gives NULL for other text.
func parseNumber(text string) Value {
	digits := text
	if text != "" && (text[0] == '-' || text[0] == '+') {
		digits = text[1:]
	}
	var size uint64
	whole := true
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			size = size*10 + uint64(c-'0')
		case c == '.' || i > 0 && (c|0x20 == 'e' || (c == '-' || c == '+') && digits[i-1]|0x20 == 'e'):
			whole = false
		default:
			return Value{}
		}
	}
	if digits == "" {
		return Value{}
	}
	negative := text[0] == '-'
	if whole && len(digits) > 18 {
		digits = strings.TrimLeft(digits, "0")
	}
	switch fits := whole && len(digits) <= 19; {
	case fits && negative && size <= twoTo63:
		return Value{Kind: Int, Bits: -size}
	case fits && size < twoTo63:
		return Value{Kind: Int, Bits: size}
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Value{}
	}
	v := OfFloat(x)
	switch {
	case !whole:
	case !negative:
		v.Str = digits
	case len(text) == len(digits)+1:
		v.Str = text
	default:
		v.Str = "-" + digits
	}
	return v
}
