package decode

import (
	"bytes"
	"fmt"

	"github.com/tidegate/tidegate/gateway/decode/internal/scan"
)

// skip is the state of the search for the end of something broken.
type skip struct {
	opener byte // its first byte
	// firstLineBytes counts, up to 2, the bytes of its first line that are no
	// white space. It is 2 after that line.
	firstLineBytes uint8
	// pretty says that the lines indented under it are its own.
	pretty bool

	// The rest serves array elements only.
	overLimit bool
	inString  bool
	escaped   bool
	previous  byte
	depth     int
	arrays    uint64 // a bit for each of the outer 64 levels: 1 in an array
	cause     error
}

// note counts a byte that is no white space.
func (s *skip) note(c byte) {
	if s.firstLineBytes == 0 {
		s.opener = c
	}
	s.firstLineBytes = min(s.firstLineBytes+1, 2)
}

func (s *skip) endLine() {
	if s.firstLineBytes == 1 && (s.opener == '{' || s.opener == '[') {
		s.pretty = true
	}
	s.firstLineBytes = 2
}

// mayClose reports whether bracket can close the innermost level.
func (s *skip) mayClose(bracket byte) bool {
	return s.depth > 64 || (s.arrays>>(s.depth-1)&1 != 0) == (bracket == ']')
}

// expectsValue reports whether a nested value can begin here.
func (s *skip) expectsValue() bool {
	return s.previous == ':' || (s.previous == ',' || s.previous == '[') && s.mayClose(']')
}

// beginStrayText gives up the rest of a line, from a byte c that begins no record.
func (d *JSON) beginStrayText(c byte) {
	if d.reportedLine != d.line {
		d.report(d.line, notAnObject(c))
	}
	d.quote([]byte{c})
	d.mode, d.skip = inBadLine, skip{firstLineBytes: 2}
}

func (d *JSON) beginBadElement(cause error, overLimit bool) {
	d.complain()
	d.mode, d.skip = inBadElement, skip{cause: cause, overLimit: overLimit}
	d.place, d.damaged = afterComma, true
}

// skipElement follows only the quotes and brackets of a bad array element. Where
// these stop making sense, it leaves the search to lines and indentation.
func (d *JSON) skipElement(p []byte, i int) int {
	s := &d.skip
	for ; i < len(p); i++ {
		c := p[i]
		switch {
		case c == '\n':
			s.endLine()
			if s.depth == 0 {
				return d.endBadElement(i, betweenRecords)
			}
			if s.inString || s.pretty && !s.overLimit {
				return d.endBadElement(i, inBadLine)
			}
			d.newLine()
			continue
		case s.inString:
			s.inString = s.escaped || c != '"'
			s.escaped = !s.escaped && c == '\\'
			continue
		case scan.IsSpace(c):
			d.skipSpace(p[:i+1], i)
			continue
		case d.atLineStart && d.indent <= d.record.indent && (!s.overLimit || c == '{' && !s.expectsValue()):
			return d.endBadElement(i, afterBadLine)
		case s.depth == 0 && (c == ',' || c == ']'):
			return d.endBadElement(i, betweenRecords)
		case c == '"':
			s.inString = true
		case c == '{':
			s.arrays &^= 1 << s.depth
			s.depth++
		case c == '[':
			s.arrays |= 1 << s.depth
			s.depth++
		case s.depth > 0 && (c == '}' || c == ']'):
			if !s.mayClose(c) {
				return d.endBadElement(i, inBadLine)
			}
			if s.depth--; s.depth == 0 {
				d.atLineStart = false
				return d.endBadElement(i+1, betweenRecords)
			}
		}
		s.note(c)
		s.previous, d.atLineStart = c, false
	}
	return i
}

// endBadElement reports the element, now that its cost is known, and goes on at i.
func (d *JSON) endBadElement(i int, next mode) int {
	cause := d.skip.cause
	if next != betweenRecords {
		cause = fmt.Errorf("%w (skipped up to the next element that begins a line)", cause)
	}
	d.report(d.record.line, cause)
	d.mode = next
	return i
}

func (d *JSON) skipLine(p []byte, i int) int {
	for ; i < len(p) && p[i] != '\n' && d.skip.firstLineBytes < 2; i++ {
		if !scan.IsSpace(p[i]) {
			d.skip.note(p[i])
		}
	}
	length := bytes.IndexByte(p[i:], '\n')
	if length < 0 {
		return len(p)
	}
	d.skip.endLine()
	d.newLine()
	d.mode = afterBadLine
	return i + length + 1
}

// canResumeAt reports whether a line that begins with c looks like the start of
// something new, and not like a part of the current record.
func (d *JSON) canResumeAt(c byte) bool {
	return c == '{' && d.indent <= d.record.indent || d.indent == 0 && (c == '[' || c == byteOrderMark[0])
}

// seekRecord judges a line that follows a broken one by its first byte: it
// begins something new, belongs to the broken record, or is broken by itself.
func (d *JSON) seekRecord(p []byte, i int) int {
	if i = d.skipSpace(p, i); i == len(p) {
		return i
	}
	c, s := p[i], &d.skip
	nested := d.indent > d.record.indent
	closing := c == '}' || c == ']'
	// Before the byte that broke a record, that record cannot have ended.
	mayEnd := !nested && d.offset+int64(i) >= d.rereadEnd

	switch {
	case d.canResumeAt(c):
		if c != '{' {
			d.place = topLevel
		}
		d.mode = betweenRecords
		return i
	case mayEnd && (c == '}' && s.opener == '{' || c == ']' && s.opener == '[' && d.indent == d.record.indent):
		d.mode, d.atLineStart = betweenRecords, false
		return i + 1
	case mayEnd && d.place != topLevel && (c == ',' || c == ']'):
		d.mode = betweenRecords
		return i
	case s.pretty && (nested || closing || c == '"'):
	case s.opener == '{' && nested && c == '"':
		s.pretty = true
	case c == '{':
		d.report(d.line, errIndentedAfterBroken)
	default:
		d.report(d.line, notAnObject(c))
	}
	d.mode = inBadLine
	return i
}
