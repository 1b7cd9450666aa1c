package ratecontrol

import (
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// The spool keeps two batches loaded, or this much if that is more, but no more than its share of the memory.
const leastAheadBytes, aheadShare = 2 << 20, 16

// spool is pending records that have left the ring. They come back through a ring of their own, and never expire.
type spool struct {
	unloaded     Backlog
	chargedBytes int // for that
	stream       int // whose turn it is to be loaded
	loaded       *ringbuf.Ring
}

func (s *spool) add(run ringbuf.Run) {
	s.unloaded.Add(run.Seq, run.Count)
	s.charge()
}

func (s *spool) remove(run ringbuf.Run) {
	s.unloaded.Remove(run.Seq, run.Count)
	if s.stream = (ringbuf.StreamOf(run.Seq) + 1) % ringbuf.MaxStreams; s.unloaded.Len() == 0 {
		s.unloaded = Backlog{}
	}
	s.charge()
}

func (s *spool) charge() {
	if bytes := s.unloaded.Bytes(); bytes != s.chargedBytes {
		s.loaded.Charge(bytes - s.chargedBytes)
		s.chargedBytes = bytes
	}
}

// SpoolBytes is the memory that it takes to know which records are in the spool.
func (d *Dispatcher) SpoolBytes() int { return d.spool.chargedBytes }

// spooled is the number of pending records that wait in the spool.
func (d *Dispatcher) spooled() int {
	loaded, _ := d.spool.loaded.Waiting()
	return d.spool.unloaded.Len() + loaded
}

// WantsLoaded names the records that the caller should now read from disk and pass to Load.
func (d *Dispatcher) WantsLoaded() (span Span, ok bool) {
	ahead := min(max(2*d.bytesOf(d.pace.sizing.records), leastAheadBytes), d.poolBytes/aheadShare)
	if _, bytes := d.spool.loaded.Waiting(); d.spool.unloaded.Len() == 0 || bytes >= ahead {
		return Span{}, false
	}
	if span = d.spool.unloaded.SpanFrom(ringbuf.FirstSeq(d.spool.stream)); span.Count == 0 {
		span = d.spool.unloaded.SpanFrom(0)
	}
	return span, true
}

// Load takes records that WantsLoaded named, with their weight and class, and reports whether there was memory for all.
func (d *Dispatcher) Load(run ringbuf.Run) bool {
	rest := d.spool.loaded.Append(run)
	run.Count -= rest.Count
	d.spool.remove(run)
	return rest.Count == 0
}

// Damaged settles records that WantsLoaded named, which the disk no longer has.
func (d *Dispatcher) Damaged(run ringbuf.Run) {
	d.spool.remove(run)
	run.Arrival = d.now
	d.settle(run, ShedDamaged)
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

// Resume carries on from an earlier run, before the first Offer. It takes the
// settled counts of ledger, and puts pending into the spool. Counts by rank start anew.
func (d *Dispatcher) Resume(ledger Ledger, pending Backlog) {
	d.ledger = ledger
	d.ledger.Received = ledger.Count(Processed) + ledger.Shed()
	d.receive(pending.Len(), 0)
	d.spool.unloaded = pending
	d.spool.charge()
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
func (d *Dispatcher) abandonRings(pending Backlog) {
	if d.rehearsal != nil {
		d.rehearsal.Close(d.now)
	}
	d.ring.Close()
	d.spool.loaded.Charge(-d.spool.chargedBytes)
	d.spool.loaded.Close()
	none := ringbuf.NewPool(0)
	d.aside = aside{}
	d.flight, d.ring, d.spool = flight{}, ringbuf.New(none, d.config.Window), spool{unloaded: pending, loaded: ringbuf.New(none, ringbuf.WindowLimit{})}
}
