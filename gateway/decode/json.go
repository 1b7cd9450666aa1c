package decode

import "github.com/tidegate/tidegate/gateway/decode/internal/scan"

// JSON decodes JSON objects that come as lines, in arrays, pretty-printed or
// back to back. It is not safe for concurrent use.
//
// After a broken record, decoding resumes at the first later line that begins
// with '{' and is indented no deeper than that record. Inside an array, it
// resumes at the next element if the brackets of the broken one still match.
type JSON struct {
	opts Options
	out  Output
	stream

	scanner scan.Scanner
	held    buffer // the part of an unfinished record that earlier writes brought
	block   buffer // gathered records; empty between writes
	skipped buffer // the text for the complaint
}

// stream is the state that Reset clears.
type stream struct {
	err    error
	mode   mode
	place  place
	offset int64 // of the first byte of the slice being decoded

	line        int
	indent      int // blanks at the start of this line
	atLineStart bool
	markBytes   uint8 // how much of a byte-order mark has been read

	// damaged is set from an error in an array up to the next comma. Until then
	// it is unsure whether this is an array at all, and not "[INFO] text".
	damaged      bool
	arrayLine    int
	reportedLine int
	complaint    complaint

	// rereadEnd is the offset of the furthest byte that broke a record.
	rereadEnd int64
	record    record
	skip      skip

	blockRecords int
}

// mode says what the next byte belongs to.
type mode uint8

const (
	betweenRecords mode = iota
	inRecord
	inByteOrderMark
	inBadElement // this and the rest skip broken input
	inBadLine
	afterBadLine
)

// place is the position in the grammar that surrounds records.
type place uint8

const (
	topLevel place = iota
	arrayStart
	afterComma
	afterElement
)

const byteOrderMark = "\xEF\xBB\xBF"

// NewJSON returns a decoder that delivers to out.
func NewJSON(opts Options, out Output) *JSON {
	d := &JSON{opts: opts.withDefaults(), out: out}
	d.Reset()
	return d
}

// Write decodes the next bytes of the input and delivers every record that they
// complete. It neither changes nor keeps p. Broken input is no error here: it
// goes to [Output.Invalid]. After an error, all writes fail until Reset.
func (d *JSON) Write(p []byte) (int, error) {
	rest := p
	for len(d.held.bytes) > 0 && len(rest) > 0 && d.err == nil {
		rest = d.continueHeld(rest)
	}
	d.decode(rest)
	if !d.midComplaint() {
		d.complain()
	}
	d.finishBlock()
	if d.err != nil {
		return 0, d.err
	}
	return len(p), nil
}

// Close ends the input: it reports what is unfinished, delivers the records that
// this held back, and releases all memory. It returns the error that stopped
// decoding, if there was one.
func (d *JSON) Close() error {
	for len(d.held.bytes) > 0 && d.err == nil {
		d.breakRecord(errUnfinishedRecord, false)
		d.rereadHeld()
	}
	switch {
	case d.mode == inBadElement:
		d.report(d.record.line, d.skip.cause)
	case d.mode == inByteOrderMark:
		d.report(d.line, notAnObject(byteOrderMark[0]))
	case d.place != topLevel && !d.damaged:
		d.report(d.arrayLine, errUnclosedArray)
	}
	d.complain()
	d.mode, d.place = betweenRecords, topLevel
	d.finishBlock()
	d.held.free(d.opts.Memory)
	return d.err
}

// Reset drops all state and prepares for a new input. It does not allocate.
func (d *JSON) Reset() {
	d.held.free(d.opts.Memory)
	d.block.free(d.opts.Memory)
	d.skipped.free(d.opts.Memory)
	d.stream = stream{line: 1, atLineStart: true}
}

// decode reads p, which continues no held record. Each step returns the index
// of the next byte to read.
func (d *JSON) decode(p []byte) {
	for i := 0; i < len(p) && d.err == nil; {
		from, skips := i, d.mode >= inBadElement
		switch d.mode {
		case betweenRecords:
			i = d.readBetween(p, i)
		case inRecord:
			i = d.readRecord(p, i)
		case inByteOrderMark:
			i = d.readByteOrderMark(p, i)
		case inBadElement:
			i = d.skipElement(p, i)
		case inBadLine:
			i = d.skipLine(p, i)
		case afterBadLine:
			i = d.seekRecord(p, i)
		}
		if skips {
			d.quote(p[from:i])
		}
	}
	d.offset += int64(len(p))
}

// skipSpace moves over white space, keeping track of line and indentation.
func (d *JSON) skipSpace(p []byte, i int) int {
	for ; i < len(p) && scan.IsSpace(p[i]); i++ {
		if p[i] == '\n' {
			d.newLine()
		} else if d.atLineStart && p[i] != '\r' {
			d.indent++
		}
	}
	return i
}

func (d *JSON) newLine() {
	d.line++
	d.indent, d.atLineStart = 0, true
}

// readBetween takes the next thing that stands outside any record.
func (d *JSON) readBetween(p []byte, i int) int {
	if i = d.skipSpace(p, i); i == len(p) {
		return i
	}
	c := p[i]
	firstOnLine := d.atLineStart
	d.atLineStart = false
	if d.place == afterElement && d.damaged && c != ',' && c != ']' {
		d.place = topLevel
	}
	inArray := d.place != topLevel

	switch {
	case c == '{':
		if d.place == afterElement {
			d.report(d.line, errMissingComma)
			d.damaged = true
		}
		return d.beginRecord(p, i)
	case c == '[' && (!inArray || firstOnLine && d.indent == 0 && d.place != arrayStart):
		if inArray && !d.damaged {
			d.report(d.arrayLine, errUnclosedArray)
		}
		d.place, d.damaged, d.arrayLine = arrayStart, false, d.line
		if firstOnLine {
			d.indent++ // later elements may line up with one that follows the bracket
		}
	case c == ',' && inArray:
		if d.place != afterElement && !d.damaged {
			d.report(d.line, errStrayComma)
		}
		d.place, d.damaged = afterComma, false
	case c == ']' && inArray:
		if d.place == afterComma && !d.damaged {
			d.report(d.line, errStrayComma)
		}
		d.place, d.record.indent = topLevel, 0
	case c == byteOrderMark[0] && !inArray:
		d.mode, d.markBytes, d.atLineStart = inByteOrderMark, 1, firstOnLine
	case inArray:
		d.record = record{line: d.line, indent: d.indent}
		d.beginBadElement(notAnElement(c), false)
		return i
	default:
		d.beginStrayText(c)
	}
	return i + 1
}

// readByteOrderMark drops a mark wherever a record may begin, since files that
// were joined have one each.
func (d *JSON) readByteOrderMark(p []byte, i int) int {
	if p[i] != byteOrderMark[d.markBytes] {
		d.beginStrayText(byteOrderMark[0])
		return i
	}
	if d.markBytes++; int(d.markBytes) == len(byteOrderMark) {
		d.mode = betweenRecords
	}
	return i + 1
}
