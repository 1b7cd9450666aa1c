package ringbuf

import "bytes"

type segment struct {
	buf       []byte // filled up to its length
	liveBytes int    // bytes that zones and batches refer to
	nextSpare *segment
}

func (s *segment) room() int { return cap(s.buf) - len(s.buf) }

// store is the segments of one ring.
type store struct {
	pool       *Pool
	spare      *segment // the most recently used comes first: it is still in the CPU cache
	spareBytes int
	heldBytes  int // all segments, and bookkeeping
}

// write copies as many records of run as fit into *head, moving on to another segment
// if not even one does. Nothing is written when the budget is spent.
func (s *store) write(head **segment, run *Run) (copied []byte, count int) {
	lines, count := run.Lines, run.Count
	if *head == nil || len(lines) > (*head).room() {
		if first := bytes.IndexByte(lines, '\n') + 1; *head == nil || first > (*head).room() {
			s.retire(head)
			if *head = s.acquire(first); *head == nil {
				return nil, 0
			}
		}
		fits, _ := run.CutBytes((*head).room())
		lines, count = fits.Lines, fits.Count
	}
	target := *head
	start := len(target.buf)
	target.liveBytes += len(lines)
	target.buf = append(target.buf, lines...)
	return target.buf[start:], count
}

// acquire returns a segment to write to. It counts one live byte for the writer, until retire.
func (s *store) acquire(size int) *segment {
	seg := s.spare
	if seg != nil && size <= SegmentBytes {
		s.spare, s.spareBytes = seg.nextSpare, s.spareBytes-SegmentBytes
	} else if seg = s.allocate(size); seg == nil {
		return nil
	}
	seg.liveBytes, seg.nextSpare = 1, nil
	return seg
}

func (s *store) allocate(size int) *segment {
	buf := s.pool.Get(size)
	if buf == nil {
		return nil
	}
	s.heldBytes += cap(buf)
	return &segment{buf: buf}
}

func (s *store) retire(head **segment) {
	if *head != nil {
		s.unref(*head, 1)
		*head = nil
	}
}

func (s *store) retain(run Run) { run.segment.liveBytes += len(run.Lines) }

func (s *store) release(run Run) { s.unref(run.segment, len(run.Lines)) }

func (s *store) unref(seg *segment, size int) {
	if seg.liveBytes -= size; seg.liveBytes > 0 {
		return
	}
	if cap(seg.buf) == SegmentBytes {
		s.link(seg)
		return
	}
	s.giveBack(seg)
}

func (s *store) link(seg *segment) {
	seg.buf, seg.nextSpare = seg.buf[:0], s.spare
	s.spare, s.spareBytes = seg, s.spareBytes+SegmentBytes
}

func (s *store) unlink() {
	seg := s.spare
	s.spare, s.spareBytes = seg.nextSpare, s.spareBytes-SegmentBytes
	s.giveBack(seg)
}

func (s *store) giveBack(seg *segment) {
	s.heldBytes -= cap(seg.buf)
	s.pool.Put(seg.buf)
}

func (s *store) chargeBookkeeping(size int) {
	s.heldBytes += size
	s.pool.charge(size)
}
