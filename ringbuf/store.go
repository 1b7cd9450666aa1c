package ringbuf

import "bytes"

type segment struct {
	buf       []byte // filled up to its length
	liveBytes int    // bytes that zones and batches refer to
	nextSpare *segment
}

// store is the segments of one ring.
type store struct {
	pool       *Pool
	spare      *segment // the most recently used comes first: it is still in the CPU cache
	spareBytes int
	heldBytes  int // all segments, and bookkeeping
}

// write copies as much of run as fits into *head, moving on to another segment
// if not even one record does. Nothing is written when the budget is spent.
func (s *store) write(head **segment, run Run) (written, rest Run) {
	if seg := *head; seg != nil && len(run.Lines) <= cap(seg.buf)-len(seg.buf) {
		written = run
	} else if seg != nil {
		written, rest = run.CutBytes(cap(seg.buf) - len(seg.buf))
	}
	if written.Count == 0 {
		s.retire(head)
		if *head = s.acquire(bytes.IndexByte(run.Lines, '\n') + 1); *head == nil {
			return Run{}, run
		}
		written, rest = run.CutBytes(cap((*head).buf))
	}
	target := *head
	start := len(target.buf)
	target.buf = append(target.buf, written.Lines...)
	written.Lines, written.segment = target.buf[start:], target
	s.retain(written)
	return written, rest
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
