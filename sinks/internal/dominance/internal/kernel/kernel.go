// Package kernel finds, among many points, the few that may dominate a new one or be dominated by it.
//
// It works on codes: one signed byte for each value, in an order that never
// contradicts the values'. A point whose codes are above the new point's in one
// dimension and below in another is certainly incomparable. The rest are hits, to be checked on their values.
package kernel

import "encoding/binary"

// BlockPoints is how many points lie in a block. A block holds their codes dimension by dimension.
const BlockPoints = 64

// Probe is the new point's code in each dimension, repeated in all four bytes.
type Probe []uint32

// Set sets the code of one dimension.
func (p Probe) Set(dimension int, code byte) { p[dimension] = uint32(code) * 0x01010101 }

// Hits has a bit for each hit in one block of codes.
func Hits(codes []byte, block int, probe Probe) uint64 {
	size := len(probe) * BlockPoints
	if codes = codes[block*size:][:size]; hasVectors {
		return hitsByVectors(&codes[0], &probe[0], len(probe))
	}
	return hitsByWords(codes, probe)
}

// hitsByWords is the portable twin. It compares eight codes at once in a machine word.
func hitsByWords(codes []byte, probe Probe) (hits uint64) {
	const high = 0x8080808080808080
	for word := 0; word < BlockPoints; word += 8 {
		allAtLeast, allAtMost := uint64(high), uint64(high)
		for dimension, code := range probe {
			c, p := binary.LittleEndian.Uint64(codes[dimension*BlockPoints+word:]), uint64(code)<<32|uint64(code)
			signsDiffer := c ^ p
			allAtLeast &= signsDiffer&p | ^signsDiffer&(c|high-p&^high)
			allAtMost &= signsDiffer&c | ^signsDiffer&(p|high-c&^high)
		}
		const gatherHighBits = 0x0002040810204081
		hits |= (allAtLeast | allAtMost) * gatherHighBits >> 56 << word
	}
	return hits
}
