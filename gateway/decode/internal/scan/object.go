// Package scan validates JSON objects by RFC 8259, and as UTF-8, without
// recursion. [Object] is the fast path for a whole object on one line; a
// [Scanner] takes any object in pieces and explains what is wrong with it.
// Whatever Object accepts, a Scanner accepts too.
package scan

import "math/bits"

// fastDepth is how many levels fit into Object's one-word stack.
const fastDepth = 63

// Object returns the length of the valid one-line object at the start of p.
// It returns 0 for anything else, and for nesting beyond maxDepth or 63 levels.
//
// Each label is a place in the grammar, and i is the next byte to read there.
// Indexes are unsigned and compared with n first, so that the compiler needs no
// bounds checks.
func Object(p []byte, maxDepth int) int {
	var (
		n     = uint(len(p))
		i     = uint(1)
		c     byte
		stack = uint64(0b10)                                // a leading 1, then a bit for each level: 1 in an array
		full  = uint64(1) << uint(min(maxDepth, fastDepth)) // a stack this large has no room for a level
	)
	if n < 2 || p[0] != '{' {
		return 0
	}

firstKey:
	if i >= n {
		return 0
	}
	c = p[i]
	i++
	if c == '"' {
		goto keyText
	}
	if c == '}' {
		goto closed
	}
	if isBlank(c) {
		goto firstKey
	}
	return 0

key:
	if i >= n {
		return 0
	}
	c = p[i]
	i++
	if c != '"' {
		if isBlank(c) {
			goto key
		}
		return 0
	}

keyText:
	for i+8 <= n {
		stops := stopBytes(wordAt(p, i))
		if stops == 0 {
			i += 8
			continue
		}
		i += uint(bits.TrailingZeros64(stops)) / 8
		if byteAt(p, i) != '"' {
			break
		}
		i++
		goto colon
	}
	if i = stringEnd(p, i); i == 0 {
		return 0
	}

colon:
	if i >= n {
		return 0
	}
	c = p[i]
	i++
	if c != ':' {
		if isBlank(c) {
			goto colon
		}
		return 0
	}

value:
	if i >= n {
		return 0
	}
	c = p[i]
	i++
	if c == '"' {
		for i+8 <= n {
			stops := stopBytes(wordAt(p, i))
			if stops == 0 {
				i += 8
				continue
			}
			i += uint(bits.TrailingZeros64(stops)) / 8
			if byteAt(p, i) != '"' {
				break
			}
			i++
			goto next
		}
		if i = stringEnd(p, i); i == 0 {
			return 0
		}
		goto next
	}
	if c-'1' < 9 {
		goto integer
	}
	if isBlank(c) {
		goto value
	}
	switch c {
	case '0':
		goto zero
	case '-':
		if i >= n {
			return 0
		}
		c = p[i]
		i++
		if c-'1' < 9 {
			goto integer
		}
		if c == '0' {
			goto zero
		}
	case 't':
		if i+3 <= n && quadAt(p, i-1) == 't'|'r'<<8|'u'<<16|'e'<<24 {
			i += 3
			goto next
		}
	case 'f':
		if i+4 <= n && quadAt(p, i) == 'a'|'l'<<8|'s'<<16|'e'<<24 {
			i += 4
			goto next
		}
	case 'n':
		if i+3 <= n && quadAt(p, i-1) == 'n'|'u'<<8|'l'<<16|'l'<<24 {
			i += 3
			goto next
		}
	case '{':
		if stack < full {
			stack <<= 1
			goto firstKey
		}
	case '[':
		if stack < full {
			stack = stack<<1 | 1
			for i < n && isBlank(p[i]) {
				i++
			}
			if i < n && p[i] == ']' {
				i++
				goto closed
			}
			goto value
		}
	}
	return 0

zero:
	if i >= n {
		return 0
	}
	c = p[i]
	i++
	goto fraction

integer:
	if i >= n {
		return 0
	}
	c = p[i]
	i++
	if isDigit(c) {
		goto integer
	}

fraction: // c is the byte after the integer part
	if c == '.' {
		if i >= n || !isDigit(p[i]) {
			return 0
		}
		for i++; i < n && isDigit(p[i]); {
			i++
		}
		if i >= n {
			return 0
		}
		c = p[i]
		i++
	}
	if c|0x20 != 'e' {
		goto separator
	}
	if i < n && (p[i] == '+' || p[i] == '-') {
		i++
	}
	if i >= n || !isDigit(p[i]) {
		return 0
	}
	for i++; i < n && isDigit(p[i]); {
		i++
	}

next:
	if i >= n {
		return 0
	}
	c = p[i]
	i++

separator: // c is the byte after a value
	if c == ',' {
		if stack&1 == 0 {
			goto key
		}
		goto value
	}
	if c != '}'-byte(stack&1)*('}'-']') {
		if isBlank(c) {
			goto next
		}
		return 0
	}

closed:
	if stack >>= 1; stack != 1 {
		goto next
	}
	return int(i)
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func isDigit(c byte) bool { return c-'0' < 10 }

// IsSpace reports whether c is JSON white space.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
