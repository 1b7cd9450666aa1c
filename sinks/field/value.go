package field

import (
	"bytes"
	"encoding/binary"
	"math/bits"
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

// Number is the value, if it is a number within the range of a float64. A string of digits is no number.
func (v Value) Number() (float64, bool) {
	digits, sign := v, 1.0
	if len(v) > 0 && v[0] == '-' {
		digits, sign = v[1:], -1
	}
	if len(digits) == 0 || digits[0]-'0' > 9 {
		return 0, false
	}
	// The last four to eight bytes are read as one word, with '0' made 0 and zeros in front.
	var word uint64
	head, size := digits, len(digits)
	switch {
	case size > exactDigits+1 || size > exactDigits && bytes.IndexByte(digits, '.') < 0:
		return v.roundedNumber()
	case size >= 8:
		head, word = digits[:size-8], binary.LittleEndian.Uint64(digits[size-8:])^'0'*eachByte
	case size >= 4:
		first, last := binary.LittleEndian.Uint32(digits)^0x30303030, binary.LittleEndian.Uint32(digits[size-4:])^0x30303030
		head, word = nil, uint64(first)<<((64-8*size)&63)|uint64(last)<<32
	}
	var mantissa int64
	decimals, scale := 0, int64(1e8)
	for i, c := range head {
		switch {
		case c-'0' <= 9:
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.':
			decimals = size - 1 - i
		default:
			return v.roundedNumber()
		}
	}
	if others := (word + (0x7f-9)*eachByte) & highBits; others != 0 {
		shift := bits.TrailingZeros64(others) & 56
		if others&(others-1) != 0 || byte(word>>shift) != '.'^'0' {
			return v.roundedNumber()
		}
		before := uint64(1)<<shift - 1
		word, decimals, scale = word&^(before<<8|0xff)|word&before<<8, 7-shift/8, 1e7 // closes up over the point
	}
	if size >= 4 {
		mantissa = mantissa*scale + eightDigits(word)
	}
	// Both operands are exact, so the quotient is correctly rounded.
	return sign * float64(mantissa) / powersOfTen[decimals], true
}

// eightDigits joins bytes of 0 to 9, the lowest first, into pairs, then fours, then one number.
func eightDigits(word uint64) int64 {
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return int64(uint32(word*10000 + word>>32))
}

func (v Value) roundedNumber() (float64, bool) {
	x, err := strconv.ParseFloat(unsafe.String(unsafe.SliceData(v), len(v)), 64)
	if err != nil {
		return 0, false
	}
	return x, true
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
