package expr

import (
	"cmp"
	"math"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// real is NaN for what is no number, so that any result made from it is NULL.
func (v Value) real() float64 {
	if x, ok := v.Float(); ok {
		return x
	}
	return math.NaN()
}

func bothInts(a, b Value) bool { return a.Kind == Int && b.Kind == Int }

func add(a, b Value) Value {
	if sum := a.Int() + b.Int(); bothInts(a, b) && (sum > a.Int()) == (b.Int() > 0) {
		return OfInt(sum)
	}
	return OfFloat(a.real() + b.real())
}

func subtract(a, b Value) Value {
	if difference := a.Int() - b.Int(); bothInts(a, b) && (difference < a.Int()) == (b.Int() > 0) {
		return OfInt(difference)
	}
	return OfFloat(a.real() - b.real())
}

func multiply(a, b Value) Value {
	x := a.real() * b.real()
	// A product that wrapped around is at least 2^64 from the true one.
	if product := a.Int() * b.Int(); bothInts(a, b) && math.Abs(float64(product)-x) < twoTo63 {
		return OfInt(product)
	}
	return OfFloat(x)
}

func divide(a, b Value) Value { return OfFloat(a.real() / b.real()) }

func quotient(a, b Value) Value {
	if bothInts(a, b) && b.Int() != 0 && (a.Int() != math.MinInt64 || b.Int() != -1) {
		return OfInt(a.Int() / b.Int())
	}
	return divide(a, b)
}

func remainder(a, b Value) Value {
	if bothInts(a, b) && b.Int() != 0 {
		return OfInt(a.Int() % b.Int())
	}
	return OfFloat(math.Mod(a.real(), b.real()))
}

func negate(v Value) Value { return subtract(OfInt(0), v) }

func abs(v Value) Value {
	if v.real() >= 0 {
		return v
	}
	return negate(v)
}

func sign(v Value) Value {
	if x, ok := v.Float(); ok {
		return OfInt(int64(cmp.Compare(x, 0)))
	}
	return Value{}
}

func power(a, b Value) Value {
	if !a.isNumber() || !b.isNumber() {
		return Value{}
	}
	return OfFloat(math.Pow(a.real(), b.real()))
}

// log10 is exact for powers of ten, unlike math.Log10.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func logarithm(base, v Value) Value {
	if base.real() <= 0 {
		return Value{}
	}
	return OfFloat(log10(v.real()) / log10(base.real()))
}

func onFloat(f func(float64) float64) func(Value) Value {
	return func(v Value) Value { return OfFloat(f(v.real())) }
}

// onFraction is for roundings, which leave integers exact.
func onFraction(f func(float64) float64) func(Value) Value {
	return func(v Value) Value {
		if v.Kind == Int {
			return v
		}
		return OfFloat(f(v.real()))
	}
}

// round takes halves away from zero.
func round(v, places Value) Value {
	if !v.isNumber() || places.Kind != Int {
		return Value{}
	}
	n := int(min(max(places.Int(), -308), 308))
	switch {
	case v.Kind == Int && n >= 0:
		return v
	case v.Kind == Int && n >= -18:
		unit := int64(math.Pow10(-n))
		return multiply(OfInt(v.Int()/unit+v.Int()%unit*2/unit), OfInt(unit))
	case n < 0:
		return OfFloat(math.Round(v.real()/math.Pow10(-n)) * math.Pow10(-n))
	}
	if scaled := v.real() * math.Pow10(n); math.Abs(scaled) < exactLimit {
		return OfFloat(math.Round(scaled) / math.Pow10(n))
	}
	return v
}

var casts = [...]func(Value) Value{syntax.Boolean: toBoolean, syntax.Integer: toInteger, syntax.Double: toDouble}

func toDouble(v Value) Value { return OfFloat(v.Number().real()) }

func toInteger(v Value) Value {
	if v.Kind == Text {
		v = v.Number()
	}
	if v.Kind == Int || v.Kind == Bool {
		return OfInt(v.Int())
	}
	if x := math.RoundToEven(v.real()); v.Str == "" && x >= -twoTo63 && x < twoTo63 {
		return OfInt(int64(x))
	}
	return Value{}
}

func toBoolean(v Value) Value {
	switch strings.ToLower(v.Str) {
	case "true", "t", "yes", "y", "1":
		return OfBool(true)
	case "false", "f", "no", "n", "0":
		return OfBool(false)
	}
	return not(not(v))
}

func toText(v Value) Value {
	switch {
	case v.Kind == Null:
		return v
	case v.Kind == Text || v.Str != "":
		return OfText(v.Str)
	}
	text := string(v.AppendJSON(make([]byte, 0, 32)))
	if v.Kind == Float && !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return OfText(text)
}
