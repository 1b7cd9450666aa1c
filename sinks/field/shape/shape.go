// Package shape reads JSON lines by comparing them with an earlier one.
//
// The records of a stream mostly differ in their values alone. A line's shape is all but its values. A line that
// has the shape of a valid one is valid too, and has its fields in the same places.
package shape

import "bytes"

const (
	// MaxSteps is the most steps that a shape has. A step is up to 16 fixed bytes, and the value after them.
	MaxSteps = 64
	// A step loads up to so many bytes from where it begins.
	stepReach = 40
)

// What follows a step's literal.
const (
	moreLiteral = iota
	plainText   // ASCII with no escape, up to the next literal's quote
	decimal     // a number with no exponent
	word        // true, false or null
	lineEnd
	restOfLine // anything
)

// step is known to the kernel by its offsets.
type step struct {
	literal    [16]byte
	mask       uint32 // a bit for each of its bytes
	size, then uint8
	_          [2]uint8 // the kernel's guesses at the value's length
}

type shape struct {
	steps  [MaxSteps]step
	starts [MaxSteps]int32 // in the line that it was learnt from
	length int
}

// learn takes a valid line with its newline, or the start of one. It fails if that has an escape, or too many parts.
func (s *shape) learn(line []byte) bool {
	if s.length = 0; bytes.IndexByte(line, '\\') >= 0 {
		return false
	}
	start := 0
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"':
			end := i + 1 + bytes.IndexByte(line[i+1:], '"')
			if !bytes.HasPrefix(bytes.TrimLeft(line[end+1:], " \t"), []byte{':'}) {
				if end == i || !s.add(line[:i+1], start, plainText) {
					return false
				}
				start = end
			}
			i = end
		case c == '-' || isDigit(c) || c == 't' || c == 'f' || c == 'n':
			then := uint8(decimal)
			if c > '9' {
				then = word
			}
			size := bytes.IndexAny(line[i:], ",}] \t")
			if size < 0 || !s.add(line[:i], start, then) {
				return false
			}
			start, i = i+size, i+size-1
		}
	}
	if line[len(line)-1] == '\n' {
		return s.add(line, start, lineEnd)
	}
	return s.add(line, start, restOfLine)
}

// add makes steps of line[start:].
func (s *shape) add(line []byte, start int, then uint8) bool {
	for ; s.length < MaxSteps; s.length++ {
		next := &s.steps[s.length]
		*next = step{} // a guess for another kind of value could mislead the kernel
		size := copy(next.literal[:], line[start:])
		next.mask, next.size, s.starts[s.length] = 1<<size-1, uint8(size), int32(start)
		if start += size; start == len(line) {
			next.then = then
			s.length++
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return c-'0' < 10 }
