package field

import (
	"encoding/binary"
	"math/bits"
)

// These functions take the index at which something begins, and return the index
// after it, at most len(record). Where they can, they test eight bytes at a time.

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func skipSpace(record []byte, i int) int {
	for i < len(record) && record[i] <= ' ' {
		i++
	}
	return i
}

func skipString(record []byte, i int) int {
	for i++; i < len(record); i++ {
		for ; i+8 < len(record); i += 8 {
			word := binary.LittleEndian.Uint64(record[i:])
			quotes, slashes := word^'"'*eachByte, word^'\\'*eachByte
			if stops := ((quotes-eachByte)&^quotes | (slashes-eachByte)&^slashes) & highBits; stops != 0 {
				i += bits.TrailingZeros64(stops) / 8
				break
			}
		}
		switch record[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(record)
}

var endsScalar = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}

func skipScalar(record []byte, i int) int {
	for ; i+8 <= len(record); i += 8 {
		word := binary.LittleEndian.Uint64(record[i:])
		// The minus sign, the point and the digits lie between '-' and '9'.
		if stops := ((word - '-'*eachByte) | (word + (0x7f-'9')*eachByte)) & highBits; stops != 0 {
			i += bits.TrailingZeros64(stops) / 8
			break
		}
	}
	for i < len(record) && !endsScalar[record[i]] {
		i++
	}
	return i
}

func skipContainer(record []byte, i int) int {
	for depth := 0; i < len(record); i++ {
		switch record[i] {
		case '"':
			i = skipString(record, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(record)
}

func skipValue(record []byte, i int) int {
	switch record[i] {
	case '"':
		return skipString(record, i)
	case '{', '[':
		return skipContainer(record, i)
	}
	return skipScalar(record, i)
}
