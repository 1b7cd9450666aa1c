package field

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Value is the raw JSON of a field, in the record's own memory; nil if the field is missing.
type Value []byte

// exactDigits is how many decimal digits a float64 always holds exactly.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Number is the value, if it is a number within the range of a float64. One in quotes counts too.
func (v Value) Number() (float64, bool) {
	if text, quoted := v.Text(); quoted {
		if text = bytes.TrimSpace(text); len(bytes.Trim(text, "0123456789+-.eE")) > 0 || bytes.ContainsAny(text, "xX_") {
			return 0, false
		}
		return Value(text).roundedNumber()
	}
	digits, sign := v, 1.0
	if len(v) > 0 && v[0] == '-' {
		digits, sign = v[1:], -1
	}
	if len(digits) == 0 || digits[0]-'0' > 9 {
		return 0, false
	}
	var mantissa int64
	count, decimals := len(digits), 0
	for i, c := range digits {
		switch {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.':
			count, decimals = count-1, len(digits)-1-i
		default:
			return v.roundedNumber()
		}
	}
	if count > exactDigits || decimals > exactDigits {
		return v.roundedNumber()
	}
	// Both operands are exact, so the quotient is correctly rounded.
	return sign * float64(mantissa) / powersOfTen[decimals], true
}

func (v Value) roundedNumber() (float64, bool) {
	x, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(v), len(v)), 64)
	if err != nil {
		return 0, false
	}
	return x, true
}

// Bare is the content of a string, and the JSON of any other value.
func (v Value) Bare() []byte {
	if text, quoted := v.Text(); quoted {
		return text
	}
	return v
}

// Text is the content of a string. It shares v's memory unless it has escapes.
func (v Value) Text() ([]byte, bool) {
	if len(v) < 2 || v[0] != '"' {
		return nil, false
	}
	text := v[1 : len(v)-1 : len(v)-1]
	if bytes.IndexByte(text, '\\') < 0 {
		return text, true
	}
	return appendUnescaped(make([]byte, 0, len(text)), text), true
}

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnescaped turns half a surrogate pair into U+FFFD, like encoding/json.
func appendUnescaped(out, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i == len(text)-1 {
			return append(out, text...)
		}
		out, text = append(out, text[:i]...), text[i:]
		r, ok := codeUnit(text)
		if !ok {
			out, text = append(out, escaped[text[1]]), text[2:]
			continue
		}
		if text = text[6:]; utf16.IsSurrogate(r) {
			low, _ := codeUnit(text)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				text = text[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
}

// codeUnit reads a leading \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}
