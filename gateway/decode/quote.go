package decode

import (
	"bytes"
	"errors"
)

// maxQuotedBytes is how much of a piece of broken input its error holds.
const maxQuotedBytes = 64 << 10

type quoted struct {
	error
	text []byte
}

func (q quoted) Unwrap() error { return q.error }

// Quote adds the input to an error for [Output.Invalid].
func Quote(cause error, text []byte) error {
	return quoted{cause, bytes.TrimSpace(text[:min(len(text), maxQuotedBytes)])}
}

// TextOf is the first 64 KiB of the input that [Output.Invalid] is being told of. It is valid only during that call.
func TextOf(err error) []byte {
	q, _ := errors.AsType[quoted](err)
	return q.text
}

// complaint is broken input whose end may not have been read yet.
type complaint struct {
	line  int
	cause error // nil for none
}

func (d *JSON) report(line int, cause error) {
	if d.complaint.cause != nil {
		d.complain()
	}
	d.flushBlock()
	d.reportedLine, d.complaint = line, complaint{line, cause}
	if !d.opts.Quote {
		d.complain()
	}
}

// quote adds to the text of the broken input, as far as memory allows.
func (d *JSON) quote(piece []byte) {
	piece = piece[:min(len(piece), maxQuotedBytes-len(d.skipped.bytes))]
	if d.opts.Quote && d.skipped.grow(len(d.skipped.bytes)+len(piece), 0, d.opts.Memory) {
		d.skipped.bytes = append(d.skipped.bytes, piece...)
	}
}

// complain follows the end of broken input.
func (d *JSON) complain() {
	if c := d.complaint; c.cause != nil && d.err == nil {
		d.out.Invalid(c.line, Quote(c.cause, d.skipped.bytes))
	}
	d.complaint = complaint{}
	d.skipped.free(d.opts.Memory)
}

// midComplaint reports whether the next write may bring more of the broken input.
func (d *JSON) midComplaint() bool {
	return d.mode == inBadLine || d.mode == inBadElement || d.mode == afterBadLine && d.skip.pretty
}
