package expr

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxTextBytes bounds text that an expression makes longer.
const maxTextBytes = 1 << 20

func onText(f func(string) string) func(Value) Value {
	return func(v Value) Value {
		if v.Kind != Text {
			return Value{}
		}
		return OfText(f(v.Str))
	}
}

func onTexts[T any](f func(a, b string) T, of func(T) Value) func(a, b Value) Value {
	return func(a, b Value) Value {
		if a.Kind != Text || b.Kind != Text {
			return Value{}
		}
		return of(f(a.Str, b.Str))
	}
}

func join(a, b Value) Value {
	if a, b = toText(a), toText(b); a.Kind == Null || b.Kind == Null || len(a.Str)+len(b.Str) > maxTextBytes {
		return Value{}
	}
	return OfText(a.Str + b.Str)
}

// concat skips NULLs, unlike join.
func concat(args []term) Eval {
	return func() Value {
		var joined strings.Builder
		for i := range args {
			text := toText(args[i].eval()).Str
			if joined.Len()+len(text) > maxTextBytes {
				return Value{}
			}
			joined.WriteString(text)
		}
		return OfText(joined.String())
	}
}

func length(v Value) Value {
	if v.Kind != Text {
		return Value{}
	}
	return OfInt(runeCount(v.Str))
}

func runeCount(text string) int64 { return int64(utf8.RuneCountInString(text)) }

func reverse(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func position(text, part string) int64 {
	before, _, found := strings.Cut(text, part)
	if !found {
		return 0
	}
	return runeCount(before) + 1
}

func replace(text, from, to Value) Value {
	switch {
	case text.Kind != Text || from.Kind != Text || to.Kind != Text:
		return Value{}
	case from.Str == "":
		return text
	}
	if growth := strings.Count(text.Str, from.Str) * (len(to.Str) - len(from.Str)); growth > 0 && len(text.Str)+growth > maxTextBytes {
		return Value{}
	}
	return OfText(strings.ReplaceAll(text.Str, from.Str, to.Str))
}

// runeOffset is where the character with this index begins, kept within text.
func runeOffset(text string, index int64) int {
	for offset := range text {
		if index--; index < 0 {
			return offset
		}
	}
	return len(text)
}

// farthest is beyond the end of any text, and safe to add to.
const farthest = 1 << 40

func (v Value) index() int64 { return min(max(v.Int(), -farthest), farthest) }

// substring counts from 1, or back from the end. A negative count takes what comes before start.
func substring(text, start, count Value) Value {
	if text.Kind != Text || !bothInts(start, count) {
		return Value{}
	}
	from := start.index() - 1
	if start.Int() < 0 {
		from = max(runeCount(text.Str)+start.index(), 0)
	}
	to := from + count.index()
	return OfText(text.Str[runeOffset(text.Str, min(from, to)):runeOffset(text.Str, max(from, to))])
}

func left(text, count Value) Value {
	if text.Kind != Text || count.Kind != Int {
		return Value{}
	}
	end := count.index()
	if end < 0 {
		end += runeCount(text.Str)
	}
	return OfText(text.Str[:runeOffset(text.Str, end)])
}

func right(text, count Value) Value {
	if text.Kind != Text || count.Kind != Int {
		return Value{}
	}
	start := -count.index()
	if start <= 0 {
		start += runeCount(text.Str)
	}
	return OfText(text.Str[runeOffset(text.Str, start):])
}

func splitPart(text, separator, index Value) Value {
	if text.Kind != Text || separator.Kind != Text || index.Kind != Int {
		return Value{}
	}
	n := index.index()
	if n < 0 && separator.Str == "" {
		n += runeCount(text.Str) + 1
	} else if n < 0 {
		n += int64(strings.Count(text.Str, separator.Str)) + 2
	}
	for part := range strings.SplitSeq(text.Str, separator.Str) {
		if n--; n == 0 {
			return OfText(part)
		}
	}
	return OfText("")
}
