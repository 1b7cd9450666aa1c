// Package scan validates JSON objects by RFC 8259, and as UTF-8, without
// recursion. [Object] is the fast path for a whole object on one line; a
// [Scanner] takes any object in pieces and explains what is wrong with it.
// Whatever Object accepts, a Scanner accepts too.
package scan

// fastDepth is how many levels fit into the fast path's one-word stack.
const fastDepth = 63

var (
	isBlank = byteSet(" \t")
	isSpace = byteSet(" \t\r\n")
)

// Object returns the length of the valid one-line object at the start of p.
// It returns 0 for anything else, and for nesting beyond maxDepth or 63 levels.
func Object(p []byte, maxDepth int) int { return object(p, maxDepth, &isBlank) }

// MultiLineObject is like [Object], but allows line breaks between tokens.
func MultiLineObject(p []byte, maxDepth int) int { return object(p, maxDepth, &isSpace) }

func object(p []byte, maxDepth int, space *[256]bool) int {
	if len(p) == 0 || p[0] != '{' {
		return 0
	}
	full := uint64(1) << (min(uint(maxDepth), fastDepth))
	if len(p) < vectorBytes {
		return objectPortable(p, full, space)
	}
	return objectVector(p, full, space)
}

// IsSpace reports whether c is JSON white space.
func IsSpace(c byte) bool { return isSpace[c] }

func isDigit(c byte) bool { return c-'0' < 10 }
