package decode

import "github.com/tidegate/tidegate/gateway/decode/internal/scan"

const (
	// smallBlockBytes is the block that a write may use without asking Memory.
	smallBlockBytes = 4 << 10
	largeBlockBytes = 64 << 10

	// shortStretchBytes is the size below which copying clean lines into a block
	// costs less than a call of their own.
	shortStretchBytes = 1 << 10
)

// deliverLines passes clean lines on without copying, unless they are few and
// stand among other forms, as between blank lines.
func (d *JSON) deliverLines(lines []byte, count int, otherFormFollows bool) {
	if len(lines) < shortStretchBytes && (otherFormFollows || d.blockRecords > 0) {
		if d.makeRoom(len(lines)) {
			d.block.bytes = append(d.block.bytes, lines...)
			d.blockRecords += count
		}
		return
	}
	d.flushBlock()
	d.deliver(lines, count)
}

// gatherRecord copies a valid record into the block.
func (d *JSON) gatherRecord(raw []byte, multiLine bool) {
	if !d.makeRoom(len(raw) + 1) {
		return
	}
	start := len(d.block.bytes)
	block := d.block.bytes
	block = append(block, raw...)
	if multiLine {
		size, ok := d.compact(block[start:])
		if !ok {
			return
		}
		block = block[:start+size]
	}
	block = append(block, '\n')
	d.block.bytes = block
	d.blockRecords++
}

// deliverHeld passes on the held record, now complete, from its own buffer.
func (d *JSON) deliverHeld() {
	size, ok := len(d.held.bytes), true
	if d.record.multiLine {
		size, ok = d.compact(d.held.bytes)
	}
	if ok {
		d.flushBlock()
		d.deliver(append(d.held.bytes[:size], '\n'), 1)
	}
	d.held.free(d.opts.Memory)
}

// compact puts a record on one line, in place, and reports it if it is still too large.
func (d *JSON) compact(raw []byte) (size int, ok bool) {
	size = scan.Compact(raw)
	if size > d.opts.MaxRecordBytes {
		d.quote(raw[:size])
		d.report(d.record.line, tooLarge(d.opts.MaxRecordBytes))
		return 0, false
	}
	return size, true
}

// hold keeps a piece of an unfinished record, with room for its newline.
func (d *JSON) hold(piece []byte) {
	if !d.held.grow(len(d.held.bytes)+len(piece)+1, 0, d.opts.Memory) {
		d.failForMemory()
		return
	}
	d.held.bytes = append(d.held.bytes, piece...)
}

// makeRoom makes the block able to take size more bytes. When memory is short,
// it makes do with a small block.
func (d *JSON) makeRoom(size int) bool {
	needed := len(d.block.bytes) + size
	if needed <= cap(d.block.bytes) {
		return true
	}
	if needed > smallBlockBytes && needed <= largeBlockBytes && d.block.grow(largeBlockBytes, smallBlockBytes, d.opts.Memory) {
		return true
	}
	d.flushBlock()
	if d.err == nil && !d.block.grow(max(size, smallBlockBytes), smallBlockBytes, d.opts.Memory) {
		d.failForMemory()
	}
	return d.err == nil
}

func (d *JSON) failForMemory() {
	d.flushBlock()
	if d.err == nil {
		d.err = ErrMemory
	}
}

func (d *JSON) flushBlock() {
	if d.blockRecords > 0 {
		d.deliver(d.block.bytes, d.blockRecords)
		d.block.bytes, d.blockRecords = d.block.bytes[:0], 0
	}
}

func (d *JSON) finishBlock() {
	d.flushBlock()
	d.block.free(d.opts.Memory)
}

func (d *JSON) deliver(lines []byte, count int) {
	if d.err == nil {
		d.err = d.out.Records(lines, count)
	}
}
