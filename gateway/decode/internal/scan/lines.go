package scan

import "bytes"

// The records of a stream mostly differ in their values alone. So the shape of a valid one, which is all but
// its values, is compared with those that follow. What fits is valid; what does not is scanned in full.
const (
	maxSteps = 64
	// A step loads up to so many bytes from where it begins.
	stepReach = 40
	// So many records are scanned in full before a shape is tried, and again, but twice as many each time, while none lasts.
	firstPause, lasting = 4, 4
)

// What follows a step's literal.
const (
	moreLiteral = iota
	plainText   // ASCII with no escape, up to the next literal's quote
	decimal     // a number with no exponent
	word        // true, false or null
	lineEnd
)

// step is known to the kernel by its offsets.
type step struct {
	literal    [16]byte
	mask       uint32 // a bit for each of its bytes
	size, then uint8
	_          [2]uint8 // the kernel's guesses at the value's length
}

type shape [maxSteps]step

// Lines returns the length and number of the lines at the start of p that are each what [Object] accepts, of up to maxBytes, and a newline.
func Lines(p []byte, maxDepth, maxBytes int) (length, count int) {
	for pause, wait := firstPause, firstPause; ; {
		size := Object(p[length:min(len(p), length+maxBytes)], maxDepth)
		if size == 0 || length+size == len(p) || p[length+size] != '\n' {
			return length, count
		}
		line := p[length : length+size+1]
		length, count = length+size+1, count+1
		if wait--; wait > 0 {
			continue
		}
		size, lines, shaped := linesLike(line, p[length:], maxDepth, maxBytes)
		length, count = length+size, count+lines
		if pause *= 2; shaped >= lasting {
			pause = 1
		}
		wait = pause
	}
}

// linesLike is Lines for as long as most have the shape of that one. It also says how many had.
func linesLike(line, p []byte, maxDepth, maxBytes int) (length, count, shaped int) {
	var s shape
	if !s.learn(line) {
		return 0, 0, 0
	}
	for credit := 0; ; credit -= lasting {
		size, lines := followVector(p[length:], &s, maxBytes)
		length, count, shaped, credit = length+size, count+lines, shaped+lines, min(credit+lines, 4*lasting)
		if credit < lasting {
			return length, count, shaped
		}
		size = Object(p[length:min(len(p), length+maxBytes)], maxDepth)
		if size == 0 || length+size == len(p) || p[length+size] != '\n' {
			return length, count, shaped
		}
		length, count = length+size+1, count+1
	}
}

// learn takes a valid line. It fails if that has an escape, or too many parts.
func (s *shape) learn(line []byte) bool {
	steps, start := 0, 0
	add := func(end int, then uint8) {
		for ; steps < maxSteps; steps++ {
			size := copy(s[steps].literal[:], line[start:end])
			s[steps].mask, s[steps].size, s[steps].then = 1<<size-1, uint8(size), moreLiteral
			if start += size; start == end {
				s[steps].then = then
				steps++
				return
			}
		}
	}
	if bytes.IndexByte(line, '\\') >= 0 {
		return false
	}
	for i := 0; i < len(line) && steps < maxSteps; i++ {
		switch c := line[i]; {
		case c == '"':
			end := i + 1 + bytes.IndexByte(line[i+1:], '"')
			next := end + 1
			for isBlank[line[next]] {
				next++
			}
			if line[next] != ':' {
				add(i+1, plainText)
				start = end
			}
			i = end
		case c == '-' || isDigit(c) || c == 't' || c == 'f' || c == 'n':
			if c > '9' {
				add(i, word)
			} else {
				add(i, decimal)
			}
			for c = line[i+1]; c != ',' && c != '}' && c != ']' && !isBlank[c]; c = line[i+1] {
				i++
			}
			start = i + 1
		}
	}
	add(len(line), lineEnd)
	return s[steps-1].then == lineEnd
}
