package shape

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Place is where a value begins or ends in any line of the shape.
type Place struct{ step, offset uint32 }

// PlaceOf takes an offset in the line that was learnt.
func (f *Follower) PlaceOf(offset int) Place {
	after, _ := slices.BinarySearch(f.shape.starts[:f.shape.length], int32(offset)+1)
	return Place{uint32(after - 1), uint32(int32(offset) - f.shape.starts[after-1])}
}

// In takes a line's marks.
func (p Place) In(marks []uint32) uint32 { return marks[p.step] + p.offset }

// Repeats returns where the marks begin of the first line whose size bytes at p are not those of the first line.
func (p Place) Repeats(lines []byte, marks []uint32, steps, size int) int {
	lines, marks = lines[p.offset:], marks[p.step:]
	value, next := lines[marks[0]:][:size], steps
	if size > 16 {
		for next < len(marks) && bytes.HasPrefix(lines[marks[next]:], value) {
			next += steps
		}
		return next
	}
	// Follow stops so far short of the end that these loads are safe.
	low, high := words(value[:16])
	lowMask, highMask := ^uint64(0)>>max(64-8*size, 0), ^uint64(0)>>(128-8*size)
	for ; uint(next) < uint(len(marks)); next += steps {
		at := int(marks[next])
		if a, b := words(lines[at : at+16 : at+16]); (a^low)&lowMask|(b^high)&highMask != 0 {
			break
		}
	}
	return next
}

func words(p []byte) (low, high uint64) {
	return binary.LittleEndian.Uint64(p), binary.LittleEndian.Uint64(p[8:])
}
