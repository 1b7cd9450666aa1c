package decode

import (
	"bytes"

	"github.com/tidegate/tidegate/gateway/decode/internal/scan"
)

// record describes the record being read, or else the last one.
type record struct {
	offset    int64
	line      int
	indent    int // of its first line
	rawBytes  int // taken so far
	multiLine bool
}

// beginRecord takes the record at p[i] by the fast path if it can. Clean lines
// that follow go with it.
func (d *JSON) beginRecord(p []byte, i int) int {
	if d.opts.Quote {
		d.complain()
	}
	d.record.indent = d.indent
	length, count := 0, 0
	if d.place == topLevel && d.indent == 0 {
		length, count = scan.Lines(p[i:], d.opts.MaxDepth, d.opts.MaxRecordBytes)
	}
	if end := i + length; count > 0 {
		d.line, d.atLineStart = d.line+count, true
		d.deliverLines(p[i:end], count, end < len(p) && p[end] != '{')
		return end
	}
	size := d.objectSize(p[i:])
	if size == 0 {
		return d.beginIrregularRecord(p, i)
	}
	d.gatherRecord(p[i:i+size], false)
	d.endRecord()
	return i + size
}

// beginIrregularRecord starts on a record that spans lines or writes, or is broken.
func (d *JSON) beginIrregularRecord(p []byte, i int) int {
	d.record = record{offset: d.offset + int64(i), line: d.line, indent: d.indent}
	size := 0
	if d.record.offset >= d.rereadEnd {
		size = scan.MultiLineObject(p[i:min(len(p), i+d.opts.MaxRecordBytes)], d.opts.MaxDepth)
	}
	if size == 0 {
		d.mode = inRecord
		d.scanner.Start(d.opts.MaxDepth)
		return i
	}
	raw := p[i : i+size]
	if lastBreak := bytes.LastIndexByte(raw, '\n'); lastBreak >= 0 {
		d.line += bytes.Count(raw[:lastBreak], []byte{'\n'})
		d.skipSpace(raw, lastBreak)
	}
	d.gatherRecord(raw, true)
	d.endRecord()
	return i + size
}

func (d *JSON) objectSize(p []byte) int {
	return scan.Object(p[:min(len(p), d.opts.MaxRecordBytes)], d.opts.MaxDepth)
}

func (d *JSON) endRecord() {
	d.mode, d.atLineStart = betweenRecords, false
	if d.place != topLevel {
		d.place = afterElement
	}
}

// readRecord takes the record that begins at p[i] by the slow path.
func (d *JSON) readRecord(p []byte, i int) int {
	size, status := d.scanRecord(p[i:])
	switch status {
	case scan.Done:
		d.gatherRecord(p[i:i+size], d.record.multiLine)
	case scan.More:
		d.hold(p[i:])
	default:
		return i
	}
	return i + size
}

// continueHeld feeds p to the held record and returns what is left of p.
func (d *JSON) continueHeld(p []byte) []byte {
	size, status := d.scanRecord(p)
	if status == scan.Broken {
		d.rereadHeld()
		return p
	}
	d.hold(p[:size])
	d.offset += int64(size)
	if status == scan.Done && d.err == nil {
		d.deliverHeld()
	}
	return p[size:]
}

// rereadHeld goes over a broken record again, for the good ones that it may
// have swallowed. If the last of those is unfinished, hold moves it to the front
// of the same buffer.
func (d *JSON) rereadHeld() {
	broken := d.held.bytes
	d.held.bytes = broken[:0]
	d.offset = d.record.offset
	d.decode(broken)
	if len(d.held.bytes) == 0 {
		d.held.free(d.opts.Memory)
	}
}

// scanRecord feeds p to the current record and returns More, Done or Broken.
// After Broken, the caller must go back to the record's first byte.
func (d *JSON) scanRecord(p []byte) (int, scan.Status) {
	r := &d.record
	for i := 0; i < len(p); {
		limit := d.opts.MaxRecordBytes
		if r.multiLine {
			limit *= indentedSizeFactor
		}
		if r.rawBytes == limit {
			d.breakRecord(tooLarge(d.opts.MaxRecordBytes), true)
			return 0, scan.Broken
		}
		piece := p[i : i+min(len(p)-i, limit-r.rawBytes)]

		if d.atLineStart {
			if blanks := d.skipSpace(piece, 0); blanks > 0 {
				i += blanks
				r.rawBytes += blanks
				continue
			}
			// Among lines that are being read again, what looks like a new record is
			// one. Otherwise many truncated lines would each be read many times.
			if r.offset+int64(r.rawBytes) < d.rereadEnd && d.canResumeAt(piece[0]) {
				d.breakRecord(errCutShort, false)
				return 0, scan.Broken
			}
			d.atLineStart = false
		}

		size, status := d.scanner.Scan(piece)
		i += size
		r.rawBytes += size
		switch status {
		case scan.More:
		case scan.LineBreak:
			r.multiLine = true
			if p[i-1] == '\n' {
				d.newLine()
			}
		case scan.Done:
			d.endRecord()
			return i, scan.Done
		case scan.TooDeep:
			d.breakRecord(tooDeep(d.opts.MaxDepth), true)
			return 0, scan.Broken
		case scan.Broken:
			d.breakRecord(d.syntaxProblem(p[i]), false)
			return 0, scan.Broken
		}
	}
	return len(p), scan.More
}

// breakRecord gives up the current record and moves the position back to its
// first byte. overLimit says that its syntax was right so far.
func (d *JSON) breakRecord(cause error, overLimit bool) {
	r := &d.record
	d.rereadEnd = max(d.rereadEnd, r.offset+int64(r.rawBytes))
	d.line, d.indent, d.atLineStart = r.line, r.indent, false
	if d.place != topLevel {
		d.beginBadElement(cause, overLimit)
		return
	}
	d.report(r.line, cause)
	d.mode, d.skip = inBadLine, skip{}
}
