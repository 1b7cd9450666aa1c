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

// Compact turns thinly used segments into spare ones by gathering their records.
// It is the only operation that moves records, and does so only when more than half the space is wasted.
func (r *Ring) Compact() {
	const toleratedWasteBytes = 4 * SegmentBytes
	zones := []*zone{&r.window, &r.discard, &r.waiting}
	segmentBytes := r.store.heldBytes - r.store.spareBytes
	for _, z := range zones {
		z.fit()
	}
	if segmentBytes <= 2*r.Usage().RecordBytes+toleratedWasteBytes {
		return
	}
	var target *segment
	for _, z := range zones {
		for i := range z.length {
			r.relocate(z.at(i), &target)
		}
	}
	r.store.retire(&target)
}

func (r *Ring) relocate(run *Run, target **segment) {
	if run.segment == r.head || run.segment.liveBytes > SegmentBytes/2 {
		return
	}
	if *target != nil && cap((*target).buf)-len((*target).buf) < len(run.Lines) {
		r.store.retire(target) // a run moves whole
	}
	if moved, _ := r.store.write(target, *run); moved.Count > 0 {
		r.store.release(*run)
		*run = moved
	}
}
