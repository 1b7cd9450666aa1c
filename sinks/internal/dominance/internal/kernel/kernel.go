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

// Scan looks at the blocks from the last of alive down to the first. It returns
// the first with hits and those hits, a bit for each point, or -1. alive has a bit for each point that counts.
func Scan(codes []byte, alive []uint64, probe Probe) (block int, hits uint64) {
	if hasVectors && len(alive) > 0 {
		_ = codes[len(alive)*len(probe)*BlockPoints-1]
		return scanVectors(&codes[0], &alive[0], len(alive), &probe[0], len(probe))
	}
	return scanWords(codes, alive, probe)
}

// scanWords is the portable twin. It compares eight codes at once in a machine word.
func scanWords(codes []byte, alive []uint64, probe Probe) (block int, hits uint64) {
	const high = 0x8080808080808080
	for block = len(alive) - 1; block >= 0; block-- {
		columns := codes[block*len(probe)*BlockPoints:]
		for word := 0; word < BlockPoints; word += 8 {
			allAtLeast, allAtMost := uint64(high), uint64(high)
			for dimension, code := range probe {
				c, p := binary.LittleEndian.Uint64(columns[dimension*BlockPoints+word:]), uint64(code)<<32|uint64(code)
				signsDiffer := c ^ p
				allAtLeast &= signsDiffer&p | ^signsDiffer&(c|high-p&^high)
				allAtMost &= signsDiffer&c | ^signsDiffer&(p|high-c&^high)
			}
			const gatherHighBits = 0x0002040810204081
			hits |= (allAtLeast | allAtMost) * gatherHighBits >> 56 << word
		}
		if hits &= alive[block]; hits != 0 {
			return block, hits
		}
	}
	return -1, 0
}
