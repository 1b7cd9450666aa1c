package scan

import "math/bits"

// objectPortable is the fast path in plain Go. p begins with '{', and space is
// the set of bytes allowed between tokens.
//
// Each label is a place in the grammar, and i is the next byte to read there.
// The stack is a leading 1, then a bit for each open level, set in an array;
// once it has reached full, it has no room for another level.
func objectPortable(p []byte, full uint64, space *[256]bool) int {
	var (
		n     = uint(len(p))
		i     = uint(1)
		stack = uint64(0b10)
		c     byte
	)

firstKey:
	if i >= n {
		return 0
	}
	c = byteAt(p, i)
	i++
	if c == '"' {
		goto keyText
	}
	if c == '}' {
		goto closed
	}
	if space[c] {
		goto firstKey
	}
	return 0

key:
	if i >= n {
		return 0
	}
	c = byteAt(p, i)
	i++
	if c != '"' {
		if space[c] {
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
	c = byteAt(p, i)
	i++
	if c != ':' {
		if space[c] {
			goto colon
		}
		return 0
	}

value:
	if i >= n {
		return 0
	}
	c = byteAt(p, i)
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
	if space[c] {
		goto value
	}
	switch c {
	case '0':
		goto zero
	case '-':
		if i >= n {
			return 0
		}
		c = byteAt(p, i)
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
			for i < n && space[byteAt(p, i)] {
				i++
			}
			if i < n && byteAt(p, i) == ']' {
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
	c = byteAt(p, i)
	i++
	goto fraction

integer:
	if i >= n {
		return 0
	}
	c = byteAt(p, i)
	i++
	if isDigit(c) {
		goto integer
	}

fraction: // c is the byte after the integer part
	if c == '.' {
		if i >= n || !isDigit(byteAt(p, i)) {
			return 0
		}
		for i++; i < n && isDigit(byteAt(p, i)); {
			i++
		}
		if i >= n {
			return 0
		}
		c = byteAt(p, i)
		i++
	}
	if c|0x20 != 'e' {
		goto separator
	}
	if i < n && (byteAt(p, i) == '+' || byteAt(p, i) == '-') {
		i++
	}
	if i >= n || !isDigit(byteAt(p, i)) {
		return 0
	}
	for i++; i < n && isDigit(byteAt(p, i)); {
		i++
	}

next:
	if i >= n {
		return 0
	}
	c = byteAt(p, i)
	i++

separator: // c is the byte after a value
	if c == ',' {
		if stack&1 == 0 {
			goto key
		}
		goto value
	}
	if c != '}'-byte(stack&1)*('}'-']') {
		if space[c] {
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
