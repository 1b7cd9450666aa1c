package shape

import "math"

const (
	// A shape is kept while about four lines fit for each that does not.
	missCost, maxCredit = 4, 16
	// So many lines pass before another is learnt, and twice as many each time while none lasts.
	firstPause, longestPause = 4, 256
)

// Follower holds the shape that most lines have had lately. Its zero value holds none.
type Follower struct {
	shape               shape
	known               bool
	credit, pause, wait int
}

// Follow returns the length and number of the lines at the start of p that have the shape and up to maxBytes. It stops short of p's end.
// Unless marks is nil, it gets the offset of each step of each line, and limits their number.
func (f *Follower) Follow(p []byte, maxBytes int, marks []uint32) (length, count int) {
	if !f.known {
		return 0, 0
	}
	var unwanted [1]uint32
	maxLines, stride := len(marks)/f.shape.length, 1
	if marks == nil {
		marks, maxLines, stride = unwanted[:], math.MaxInt, 0
	}
	length, count = followVector(p[:min(len(p), math.MaxInt32)], &f.shape.steps, maxBytes, maxLines, marks, stride)
	if f.credit = min(f.credit+count, maxCredit); f.credit >= missCost {
		f.pause, f.wait = 0, 0
	}
	return length, count
}

// Missed is told of each line that did not fit, and reports whether that is one to learn.
func (f *Follower) Missed() bool {
	if f.credit -= missCost; f.credit >= 0 {
		return false
	}
	f.known, f.credit, f.wait = false, 0, f.wait-1
	return f.wait < 0
}

// Learn takes the shape of a valid line with its newline. Given only a line's start, up to
// the byte after a value, it lets the rest of a line be anything.
func (f *Follower) Learn(line []byte) bool {
	f.known, f.pause = f.shape.learn(line), min(max(2*f.pause, firstPause), longestPause)
	f.wait = f.pause
	return f.known
}

// Steps is the number of marks for each line.
func (f *Follower) Steps() int { return f.shape.length }
