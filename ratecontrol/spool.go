package ratecontrol

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// The spool keeps two batches loaded, or this much if that is more, but no more than its share of the memory.
const leastAheadBytes, aheadShare = 2 << 20, 16

// Span names pending records whose bytes the caller has on disk.
type Span struct {
	Seq    uint64
	Count  int
	Weight float64
	Class  ringbuf.Class
}

// spool is pending records that have left the ring. They come back through a ring of their own, and never expire.
type spool struct {
	spans    []Span
	unloaded int
	loaded   *ringbuf.Ring
}

func spanOf(run ringbuf.Run) Span { return Span{run.Seq, run.Count, max(run.Weight, 1), run.Class} }

// AppendSpan appends next, or extends the last span by it.
func AppendSpan(spans []Span, next Span) []Span {
	if last := len(spans) - 1; last >= 0 {
		if s := &spans[last]; s.Seq+uint64(s.Count) == next.Seq && s.Weight == next.Weight && s.Class == next.Class {
			s.Count += next.Count
			return spans
		}
	}
	return append(spans, next)
}

func (s *spool) push(span Span) {
	s.spans, s.unloaded = AppendSpan(s.spans, span), s.unloaded+span.Count
}

func (s *spool) pop(records int) {
	first := &s.spans[0]
	first.Seq, first.Count, s.unloaded = first.Seq+uint64(records), first.Count-records, s.unloaded-records
	if first.Count == 0 {
		s.spans = s.spans[1:]
	}
}

// spooled is the number of pending records that wait in the spool.
func (d *Dispatcher) spooled() int {
	loaded, _ := d.spool.loaded.Waiting()
	return d.spool.unloaded + loaded
}

// WantsLoaded names the records that the caller should now read from disk and pass to Load.
func (d *Dispatcher) WantsLoaded() (span Span, ok bool) {
	ahead := min(max(2*d.bytesOf(d.pace.sizing.records), leastAheadBytes), d.poolBytes/aheadShare)
	if _, bytes := d.spool.loaded.Waiting(); len(d.spool.spans) == 0 || bytes >= ahead {
		return Span{}, false
	}
	return d.spool.spans[0], true
}

// Load takes the first records that WantsLoaded named, and reports whether there was memory for any.
func (d *Dispatcher) Load(run ringbuf.Run) bool {
	run.Weight, run.Class = d.spool.spans[0].Weight, d.spool.spans[0].Class
	taken := run.Count - d.spool.loaded.Append(run).Count
	d.spool.pop(taken)
	return taken > 0
}

// Damaged settles the first records that WantsLoaded named, which the disk no longer has.
func (d *Dispatcher) Damaged(records int) {
	first := d.spool.spans[0]
	d.spool.pop(records)
	d.settle(ringbuf.Run{Seq: first.Seq, Count: records, Weight: first.Weight, Class: first.Class, Arrival: d.now}, ShedDamaged)
}

// source is the ring that the next call comes from. Fresh records go first, unless they are few and have time to gather.
func (d *Dispatcher) source() *ringbuf.Ring {
	if d.spooled() == 0 {
		return d.ring
	}
	loaded, _ := d.spool.loaded.Waiting()
	fresh, _ := d.ring.Waiting()
	oldest, _ := d.ring.Oldest()
	if d.config.SpoolFirst || loaded > 0 && (fresh == 0 || fresh < d.pace.sizing.records && d.now-oldest < d.config.Deadline/8) {
		return d.spool.loaded
	}
	return d.ring
}

// Pending lists every record that is not settled, in sequence order.
func (d *Dispatcher) Pending() (spans []Span) {
	d.ring.ShedDiscard(d.shedAs(ShedDeadline)) // it is lost already
	all := slices.Clone(d.spool.spans)
	for _, ring := range []*ringbuf.Ring{d.spool.loaded, d.ring} {
		for run := range ring.Runs() {
			all = AppendSpan(all, spanOf(run))
		}
	}
	for _, call := range d.flight.calls {
		for _, run := range call.Batch.Runs {
			all = AppendSpan(all, spanOf(run))
		}
	}
	for _, s := range d.retries.held {
		for _, run := range s.batch.Runs {
			all = AppendSpan(all, spanOf(run))
		}
	}
	for _, run := range d.aside.runs {
		all = append(all, spanOf(run))
	}
	slices.SortFunc(all, func(a, b Span) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, span := range all {
		spans = AppendSpan(spans, span)
	}
	return spans
}

// Resume carries on from an earlier run, before the first Offer. It takes the
// settled counts of ledger, and puts pending into the spool. Counts by rank start anew.
func (d *Dispatcher) Resume(ledger Ledger, pending []Span) {
	d.ledger = ledger
	d.ledger.Received = ledger.Count(Processed) + ledger.Shed()
	for _, span := range pending {
		d.receive(ringbuf.Run{Count: span.Count, Class: span.Class})
		d.spool.push(span)
	}
	d.tally.at = d.ledger
}

// NextSeq is the sequence number that the next record gets.
func (d *Dispatcher) NextSeq() uint64 { return d.nextSeq }

// SetNextSeq makes sequence numbers those of the caller's disk. They must not go back within a stream.
func (d *Dispatcher) SetNextSeq(seq uint64) { d.nextSeq = seq }

// Suspend is Close for a lane whose records are on disk: what is pending stays so.
func (d *Dispatcher) Suspend(now time.Duration) {
	d.now = now
	d.requeueHeld()
	d.abandonRings(d.Pending())
}

// abandonRings gives all memory back, and keeps only the count of what stays pending.
func (d *Dispatcher) abandonRings(pending []Span) {
	if d.rehearsal != nil {
		d.rehearsal.Close(d.now)
	}
	d.ring.Close()
	d.spool.loaded.Close()
	none := ringbuf.NewPool(0)
	d.aside = aside{}
	d.flight, d.ring, d.spool = flight{}, ringbuf.New(none, d.config.Window), spool{loaded: ringbuf.New(none, ringbuf.WindowLimit{})}
	for _, span := range pending {
		d.spool.push(span)
	}
}
