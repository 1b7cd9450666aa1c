package scan

import "github.com/tidegate/tidegate/sinks/field/shape"

// Learning a shape does not pay for so few lines.
const fewLines = 4

// Lines returns the length and number of the lines at the start of p that are each what [Object] accepts, of up to maxBytes, and a newline.
func Lines(p []byte, maxDepth, maxBytes int) (length, count int) {
	for ; count < fewLines; count++ {
		size := line(p[length:], maxDepth, maxBytes)
		if size == 0 {
			return length, count
		}
		length += size
	}
	var follower shape.Follower
	for ; ; count++ {
		size, lines := follower.Follow(p[length:], maxBytes, nil)
		length, count = length+size, count+lines
		if size = line(p[length:], maxDepth, maxBytes); size == 0 {
			return length, count
		}
		if follower.Missed() {
			follower.Learn(p[length : length+size])
		}
		length += size
	}
}

// line is the length of the first line, or 0 if it is not one for Lines.
func line(p []byte, maxDepth, maxBytes int) int {
	size := Object(p[:min(len(p), maxBytes)], maxDepth)
	if size == 0 || size == len(p) || p[size] != '\n' {
		return 0
	}
	return size + 1
}
