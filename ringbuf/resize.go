package ringbuf

// Grow links segments in until spareBytes stand ready or the budget is spent. It reports whether it linked any.
func (r *Ring) Grow(spareBytes int) (grew bool) {
	for r.store.spareBytes < spareBytes {
		seg := r.store.allocate(SegmentBytes)
		if seg == nil {
			break
		}
		r.store.link(seg)
		grew = true
	}
	return grew
}

// Shrink unlinks segments until at most spareBytes stand ready. It reports whether it unlinked any.
func (r *Ring) Shrink(spareBytes int) (shrank bool) {
	for r.store.spareBytes > max(spareBytes, 0) {
		r.store.unlink()
		shrank = true
	}
	return shrank
}

// Compact turns thinly used segments into spare ones by gathering their records,
// if more than half the space is wasted. It and Squeeze are the only operations that move records.
func (r *Ring) Compact() {
	const toleratedWasteBytes = 4 * SegmentBytes
	for _, z := range r.zones() {
		z.fit()
	}
	recordBytes := r.waiting.bytes + r.discard.bytes + r.inFlightBytes + r.window.bytes
	if r.store.heldBytes-r.store.spareBytes > 2*recordBytes+toleratedWasteBytes {
		r.gather(SegmentBytes / 2)
	}
}

// Squeeze is Compact for a ring that is short of memory: it goes after smaller
// waste, and works when the budget is spent, which it may exceed by one segment.
func (r *Ring) Squeeze() {
	if r.store.spare == nil {
		r.store.chargeBookkeeping(SegmentBytes)
		r.store.link(&segment{buf: make([]byte, 0, SegmentBytes)})
	}
	r.gather(SegmentBytes * 7 / 8)
}

func (r *Ring) zones() [3]*zone { return [...]*zone{&r.window, &r.discard, &r.waiting} }

// gather empties the segments that hold at most maxLiveBytes.
func (r *Ring) gather(maxLiveBytes int) {
	var target *segment
	for _, z := range r.zones() {
		for i := range z.length {
			if run := z.at(i); run.segment != r.head && run.segment.liveBytes <= maxLiveBytes {
				r.relocate(run, &target)
			}
		}
	}
	r.store.retire(&target)
}

func (r *Ring) relocate(run *Run, target **segment) {
	if *target != nil && (*target).room() < len(run.Lines) {
		r.store.retire(target) // a run moves whole
	}
	if moved, count := r.store.write(target, run); count > 0 {
		r.store.release(*run)
		run.Lines, run.segment = moved, *target
	}
}
