package ringbuf

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"
)

// Ring holds records from their arrival until they leave the window.
type Ring struct {
	store store
	head  *segment // being written

	waiting, discard, window zone
	inFlightRecords          int
	inFlightBytes            int
	windowLimit              WindowLimit
}

// WindowLimit bounds the window zone. The tighter of the two applies.
type WindowLimit struct {
	Records int
	Bytes   int
}

// Usage says what a ring holds.
type Usage struct {
	Waiting, Discard, InFlight, Window int // records

	WaitingBytes int
	WindowBytes  int
	SpareBytes   int // free segments that stand ready
	HeldBytes    int // everything charged to the pool
}

// New returns an empty ring that takes its memory from pool.
func New(pool *Pool, window WindowLimit) *Ring {
	r := &Ring{store: store{pool: pool}, windowLimit: window}
	r.waiting.store, r.discard.store, r.window.store = &r.store, &r.store, &r.store
	return r
}

// Usage reports the size of each zone.
func (r *Ring) Usage() Usage {
	return Usage{
		Waiting: r.waiting.records, Discard: r.discard.records, InFlight: r.inFlightRecords, Window: r.window.records,
		WaitingBytes: r.waiting.bytes,
		WindowBytes:  r.window.bytes,
		SpareBytes:   r.store.spareBytes,
		HeldBytes:    r.store.heldBytes,
	}
}

// Waiting is the number and size of the records in the waiting area.
func (r *Ring) Waiting() (records, bytes int) { return r.waiting.records, r.waiting.bytes }

// HeldBytes is everything that the ring has charged to the pool.
func (r *Ring) HeldBytes() int { return r.store.heldBytes }

// Charge counts memory that the caller keeps about the ring's records, or gives it back. It may pass the pool's limit.
func (r *Ring) Charge(bytes int) { r.store.chargeBookkeeping(bytes) }

// Oldest is the arrival time of the first waiting record.
func (r *Ring) Oldest() (arrival time.Duration, ok bool) {
	if r.waiting.length == 0 {
		return 0, false
	}
	return r.waiting.at(0).Arrival, true
}

// Runs yields the waiting runs, oldest first. The ring must not change meanwhile.
func (r *Ring) Runs() iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for i := range r.waiting.length {
			if !yield(*r.waiting.at(i)) {
				return
			}
		}
	}
}

// Append copies run into the waiting area, and returns the part that the
// budget had no room for. The sequence numbers of each stream must rise from call to call.
func (r *Ring) Append(run Run) (rest Run) {
	for run.Count > 0 && r.waiting.makeRoom() {
		copied, count := r.store.write(&r.head, &run)
		if count == 0 {
			break
		}
		// Field by field: a copy of the whole would wait for the records' bytes to reach the cache.
		slot := r.waiting.at(r.waiting.length)
		slot.Lines, slot.Count, slot.segment = copied, count, r.head
		slot.Seq, slot.Arrival, slot.Weight, slot.Origin, slot.Class = run.Seq, run.Arrival, cmp.Or(run.Weight, 1), run.Origin, run.Class
		r.waiting.extend()
		if count == run.Count {
			return Run{}
		}
		_, run = run.cutAt(len(copied), count)
	}
	return run
}

// Take lends the oldest waiting records to batch, which must be empty.
// The first record is taken even if it is larger than maxBytes.
func (r *Ring) Take(batch *Batch, maxRecords, maxBytes int) {
	for r.waiting.length > 0 && maxRecords > 0 {
		first, run := r.waiting.at(0), Run{}
		if first.Count <= maxRecords && len(first.Lines) <= maxBytes {
			run = r.waiting.popWhole()
		} else {
			head, _ := first.Cut(maxRecords)
			if head, _ = head.CutBytes(maxBytes); head.Count == 0 && len(batch.Runs) > 0 {
				return
			}
			run = r.waiting.popFront(max(head.Count, 1))
		}
		batch.Runs = append(batch.Runs, run)
		r.inFlightRecords, r.inFlightBytes = r.inFlightRecords+run.Count, r.inFlightBytes+len(run.Lines)
		maxRecords, maxBytes = maxRecords-run.Count, maxBytes-len(run.Lines)
	}
}

// TakeAt lends one waiting record to batch, counted from the oldest.
func (r *Ring) TakeAt(batch *Batch, index int) {
	run := r.waiting.popAt(index)
	batch.Runs = append(batch.Runs, run)
	r.inFlightRecords, r.inFlightBytes = r.inFlightRecords+1, r.inFlightBytes+len(run.Lines)
}

// Confirm moves a taken batch into the window zone, and empties it.
func (r *Ring) Confirm(batch *Batch) {
	for _, run := range batch.Runs {
		r.window.insertFromBack(run)
	}
	r.trimWindow(r.windowLimit)
	r.land(batch)
}

// Requeue puts a taken batch back in its place in the waiting area, and empties it.
func (r *Ring) Requeue(batch *Batch) {
	for _, run := range slices.Backward(batch.Runs) {
		r.waiting.insertFromFront(run)
	}
	r.land(batch)
}

// Release drops a taken batch, and empties it.
func (r *Ring) Release(batch *Batch) {
	for _, run := range batch.Runs {
		r.store.release(run)
	}
	r.land(batch)
}

func (r *Ring) land(batch *Batch) {
	r.inFlightRecords, r.inFlightBytes = r.inFlightRecords-batch.Len(), r.inFlightBytes-batch.Bytes()
	batch.reset()
}

// PinWindow lends the window zone to batch, which must be empty. Its bytes
// stay valid until Unpin, even when the window moves on.
func (r *Ring) PinWindow(batch *Batch) {
	for i := range r.window.length {
		run := *r.window.at(i)
		r.store.retain(run)
		batch.Runs = append(batch.Runs, run)
	}
}

// Unpin ends a loan of PinWindow, and empties the batch.
func (r *Ring) Unpin(batch *Batch) {
	for _, run := range batch.Runs {
		r.store.release(run)
	}
	batch.reset()
}

// ClearWindow empties the window zone.
func (r *Ring) ClearWindow() { r.trimWindow(WindowLimit{}) }

// TrimWindow drops the oldest runs of the window zone that arrived before cutoff, until wantedBytes have gone.
func (r *Ring) TrimWindow(cutoff time.Duration, wantedBytes int) (records int) {
	for wantedBytes > 0 && r.window.length > 0 && r.window.at(0).Arrival < cutoff {
		run := r.window.popWhole()
		r.store.release(run)
		wantedBytes, records = wantedBytes-len(run.Lines), records+run.Count
	}
	return records
}

func (r *Ring) trimWindow(limit WindowLimit) {
	for r.window.records > limit.Records {
		r.store.release(r.window.popFront(r.window.records - limit.Records))
	}
	for r.window.bytes > limit.Bytes {
		excess, _ := r.window.at(0).CutBytes(r.window.bytes - limit.Bytes)
		r.store.release(r.window.popFront(max(excess.Count, 1)))
	}
}

// Close empties the ring and gives its segments back to the pool, but for those still on loan.
func (r *Ring) Close() {
	forget := func(Run) {}
	r.ShedOldest(math.MaxInt, forget)
	r.ShedDiscard(forget)
	r.ClearWindow()
	r.store.retire(&r.head)
	r.Shrink(0)
	for _, z := range r.zones() {
		z.resize(0)
	}
}
