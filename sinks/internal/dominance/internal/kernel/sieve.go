package kernel

const (
	// GroupBlocks is how many blocks a sieve rules on at once.
	GroupBlocks = 8

	levels = 16 // a code's level is its high four bits
)

// ladder has, for each level of one dimension, a bit for each point of a group at that level or above. A rung is one cache line.
type ladder [levels + 1][GroupBlocks]uint64

// Sieve rules out most blocks, and reads a quarter of the bytes that their codes take to do so. Its zero value covers no group.
type Sieve struct {
	ladders []ladder // group by group
	groups  int
}

func levelOf(code byte) byte { return (code ^ 0x80) >> 4 }

// Reset is for when points have moved.
func (s *Sieve) Reset() { s.ladders, s.groups = s.ladders[:0], 0 }

// Cover extends the sieve over all full groups among so many points, and returns their number.
func (s *Sieve) Cover(codes []byte, points, dimensions int) (groups int) {
	for ; s.groups < points/(GroupBlocks*BlockPoints); s.groups++ {
		for dimension := range dimensions {
			var rungs ladder
			for block := range GroupBlocks {
				for point, code := range codes[((s.groups*GroupBlocks+block)*dimensions+dimension)*BlockPoints:][:BlockPoints] {
					rungs[levelOf(code)][block] |= 1 << point
				}
				for level := levels - 1; level > 0; level-- {
					rungs[level-1][block] |= rungs[level][block]
				}
			}
			s.ladders = append(s.ladders, rungs)
		}
	}
	return s.groups
}

// Sift looks at the groups below end, from the last. It returns the first that may have hits, and a bit
// for each block of it that may, or -1. alive has a bit for each point that counts.
func (s *Sieve) Sift(end int, alive []uint64, probe Probe) (group int, blocks uint8) {
	ladders, alive := s.ladders[:end*len(probe)], alive[:end*GroupBlocks]
	if hasVectors && end > 0 {
		return siftByVectors(&ladders[0], &alive[0], end, &probe[0], len(probe))
	}
	return siftByWords(ladders, alive, probe)
}

// siftByWords is the portable twin.
func siftByWords(ladders []ladder, alive []uint64, probe Probe) (group int, blocks uint8) {
	for group = len(alive)/GroupBlocks - 1; group >= 0; group-- {
		own := ladders[group*len(probe):][:len(probe)]
		for block := range GroupBlocks {
			noneBelow, someAbove := ^uint64(0), uint64(0)
			for dimension, code := range probe {
				level := levelOf(byte(code))
				noneBelow, someAbove = noneBelow&own[dimension][level][block], someAbove|own[dimension][level+1][block]
			}
			if (noneBelow|^someAbove)&alive[group*GroupBlocks+block] != 0 {
				blocks |= 1 << block
			}
		}
		if blocks != 0 {
			break
		}
	}
	return group, blocks
}
