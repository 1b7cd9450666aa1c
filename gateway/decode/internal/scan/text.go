package scan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const eachByte = 0x0101010101010101

// The loads below check no bounds: callers have compared i with len(p).

func byteAt(p []byte, i uint) byte { return *(*byte)(pointerAt(p, i)) }

func quadAt(p []byte, i uint) uint32 {
	return binary.LittleEndian.Uint32((*[4]byte)(pointerAt(p, i))[:])
}

func wordAt(p []byte, i uint) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(pointerAt(p, i))[:])
}

func pointerAt(p []byte, i uint) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(p)), i)
}

// stopBytes sets the top bit of the first byte of word that is a quote, a
// backslash, a control character or not ASCII. Later bits mean nothing.
//
// Flipping bit 1 moves the quote to 0x20, next to the control characters, so
// one subtraction finds both. A byte beyond ASCII keeps its top bit in at least
// one of the two differences.
func stopBytes(word uint64) uint64 {
	quoteOrControl := (word ^ 0x02*eachByte) - 0x21*eachByte
	backslash := (word ^ '\\'*eachByte) - eachByte
	return (quoteOrControl | backslash) & (0x80 * eachByte)
}

// plainEnd returns the index of the first stop byte from i on, or len(p).
func plainEnd(p []byte, i uint) uint {
	n := uint(len(p))
	for ; i+8 <= n; i += 8 {
		if stops := stopBytes(wordAt(p, i)); stops != 0 {
			return i + uint(bits.TrailingZeros64(stops))/8
		}
	}
	for i < n && p[i]-' ' < 0x60 && p[i] != '"' && p[i] != '\\' {
		i++
	}
	return i
}

// stringEnd returns the index after the closing quote of the string that i is
// in, or 0 if the string is invalid or does not end within p.
func stringEnd(p []byte, i uint) uint {
	n := uint(len(p))
	for i < n {
		switch c := p[i]; {
		case c >= 0x80:
			size, ok := characterSize(p, i)
			if !ok {
				return 0
			}
			i += size
		case c == '"':
			return i + 1
		case c == '\\':
			switch {
			case i+2 <= n && isShortEscape[byteAt(p, i+1)]:
				i += 2
			case i+6 <= n && byteAt(p, i+1) == 'u' && isHexQuad(quadAt(p, i+2)):
				i += 6
			default:
				return 0
			}
		case c < ' ':
			return 0
		case i+8 <= n:
			i += uint(bits.TrailingZeros64(stopBytes(wordAt(p, i)))) / 8
		default:
			i++
		}
	}
	return 0
}

// characterSize checks the multi-byte UTF-8 character at i. It refuses one that
// begins in the last three bytes of p, where no closing quote and brace can follow.
func characterSize(p []byte, i uint) (size uint, ok bool) {
	if i+4 > uint(len(p)) {
		return 0, false
	}
	quad := quadAt(p, i)
	if quad&0xC0E0 == 0x80C0 {
		return 2, quad&0x1E != 0 // not overlong
	}
	if quad&0xC0C0F0 == 0x8080E0 {
		top := quad & 0x200F
		return 3, top != 0 && top != 0x200D // not overlong, no surrogate
	}
	plane := quad&7<<2 | quad>>12&3
	return 4, quad&0xC0C0C0F8 == 0x808080F0 && plane-1 < 16
}

func isHexQuad(quad uint32) bool {
	return isHex[byte(quad)] && isHex[byte(quad>>8)] && isHex[byte(quad>>16)] && isHex[byte(quad>>24)]
}

var (
	isHex         = byteSet("0123456789abcdefABCDEF")
	isShortEscape = byteSet(`"\/bfnrt`)
)

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// Compact removes the white space between the tokens of the valid JSON in p, in
// place, and returns the new length.
func Compact(p []byte) int {
	size := 0
	for i := 0; i < len(p); i++ {
		c := p[i]
		if c <= ' ' {
			continue
		}
		p[size] = c
		size++
		if c == '"' {
			end := i + 1
			for ; p[end] != '"'; end++ {
				if p[end] == '\\' {
					end++
				}
			}
			size += copy(p[size:], p[i+1:end+1])
			i = end
		}
	}
	return size
}
