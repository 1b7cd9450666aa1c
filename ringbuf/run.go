package ringbuf

import (
	"bytes"
	"time"
)

// streamShift leaves a stream's records the low bits of a sequence number: decades' worth at any rate.
const streamShift = 52

// MaxStreams is how many streams sequence numbers can tell apart.
const MaxStreams = 1 << (64 - streamShift)

// StreamOf is the number of the stream that a record is in. Records of different streams have no order.
func StreamOf(seq uint64) int { return int(seq >> streamShift) }

// FirstSeq is the lowest sequence number of a stream.
func FirstSeq(stream int) uint64 { return uint64(stream) << streamShift }

func precedes(a, b uint64) bool { return a < b && StreamOf(a) == StreamOf(b) }

// Class is what a shedding rule knows about a record.
type Class struct {
	Key  uint32 // identifies the sender, for fairness
	Rank uint8  // higher ranks are shed later
}

// Run is consecutive records that are alike in all but their bytes.
type Run struct {
	Lines   []byte        // Count records, each ending in '\n'
	Count   int           // how many records
	Seq     uint64        // sequence number of the first
	Arrival time.Duration // on the caller's clock
	Weight  float64       // how many records each one stands for; Append reads 0 as 1
	Origin  uint64        // the connection or partition within which they have an order; 0 for none
	Class   Class

	segment *segment
}

// Cut splits the run after its first n records.
func (r Run) Cut(n int) (head, tail Run) {
	if n >= r.Count {
		return r.cutAt(len(r.Lines), r.Count)
	}
	return r.cutAt(offsetOfLine(r.Lines, n), n)
}

// CutBytes splits off as many whole records as fit in maxBytes, which may be none.
func (r Run) CutBytes(maxBytes int) (head, tail Run) {
	if len(r.Lines) <= maxBytes {
		return r.cutAt(len(r.Lines), r.Count)
	}
	end := bytes.LastIndexByte(r.Lines[:max(maxBytes, 0)], '\n') + 1
	return r.cutAt(end, bytes.Count(r.Lines[:end], newline))
}

func (r Run) cutAt(offset, count int) (head, tail Run) {
	head, tail = r, r
	head.Lines, head.Count = r.Lines[:offset], count
	tail.Lines, tail.Count, tail.Seq = r.Lines[offset:], r.Count-count, r.Seq+uint64(count)
	return head, tail
}

// absorb extends r by next if that follows it directly, in sequence and in memory.
func (r *Run) absorb(next *Run) bool {
	follows := r.segment == next.segment && r.Seq+uint64(r.Count) == next.Seq &&
		cap(r.Lines)-len(r.Lines) == cap(next.Lines)
	if !follows || r.Arrival != next.Arrival || r.Origin != next.Origin || r.Class != next.Class || r.Weight != next.Weight {
		return false
	}
	r.Lines = r.Lines[:len(r.Lines)+len(next.Lines)]
	r.Count += next.Count
	return true
}

var newline = []byte{'\n'}

// offsetOfLine finds where line n starts. Counting by blocks is several times faster than finding each newline.
func offsetOfLine(lines []byte, n int) int {
	const blockBytes, fewLines = 1024, 16
	offset := 0
	for n > fewLines && offset+blockBytes < len(lines) {
		inBlock := bytes.Count(lines[offset:offset+blockBytes], newline)
		if inBlock >= n {
			break
		}
		offset, n = offset+blockBytes, n-inBlock
	}
	for ; n > 0; n-- {
		offset += bytes.IndexByte(lines[offset:], '\n') + 1
	}
	return offset
}
