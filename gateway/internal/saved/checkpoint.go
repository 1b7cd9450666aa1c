// Package saved is what a gateway writes about its lanes: checkpoints, and the
// notes in the journal between them. From the two it works out where each lane stood.
package saved

import (
	"cmp"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ratecontrol/seqset"
	"github.com/tidegate/tidegate/ringbuf"
)

// The first byte of each is its version.
const checkpointVersion, noteVersion = 3, 1

// Checkpoint is a gateway at one time. Each lane is caught at a moment of its own, after the streams' positions.
type Checkpoint struct {
	Streams []Stream
	Lanes   []Lane
}

// Stream is one stream of a checkpoint.
type Stream struct {
	Name, TimeUnit    string
	Position          uint64 // in its journal
	NextSeq, Received uint64
	Invalid, Rejected uint64
}

// Lane is one lane of a checkpoint.
type Lane struct {
	ID          string // by which its notes go; empty before version 3, where they go by Name
	Name, Where string
	NextSeqs    []uint64 // one for each stream that it reads
	Notes       uint64   // how many of its notes this includes
	Settled     []uint64 // by outcome
	Late        uint64
	Filtered    uint64
	LostWeight  float64
	Pages       []seqset.Page      // of the pending records
	Weighted    []ratecontrol.Span // among those
	StateBytes  uint64             // of its processor's snapshot
	state       []byte
}

// Key is what the lane's notes call it.
func (l *Lane) Key() string { return cmp.Or(l.ID, l.Name) }

// State is the snapshot in a checkpoint that was read, or nil.
func (l *Lane) State() []byte { return l.state }

// Pending shares the lane's memory.
func (l *Lane) Pending() ratecontrol.Backlog {
	set, _ := seqset.Of(l.Pages) // Decode has checked them
	return ratecontrol.Backlog{Set: set, Weighted: l.Weighted}
}

// SetPending takes the backlog over.
func (l *Lane) SetPending(b ratecontrol.Backlog) { l.Pages, l.Weighted = b.Pages(), b.Weighted }

// NextSeqIn is the lane's place in the stream of a record, or nil if it does not read that stream.
func (l *Lane) NextSeqIn(seq uint64) *uint64 {
	for i, next := range l.NextSeqs {
		if ringbuf.StreamOf(next) == ringbuf.StreamOf(seq) {
			return &l.NextSeqs[i]
		}
	}
	return nil
}

// SetLedger notes the settled counts.
func (l *Lane) SetLedger(ledger ratecontrol.Ledger) {
	l.Settled, l.Late, l.LostWeight = nil, ledger.Late, ledger.LostWeight
	for outcome := ratecontrol.Processed; outcome.Known(); outcome++ {
		l.Settled = append(l.Settled, ledger.Count(outcome))
	}
}

func (l *Lane) ledger() (ledger ratecontrol.Ledger) {
	for outcome := ratecontrol.Processed; outcome.Known() && int(outcome) < len(l.Settled); outcome++ {
		ledger.Settle(outcome, int(l.Settled[outcome]), 1, false)
	}
	ledger.Late, ledger.LostWeight = l.Late, l.LostWeight
	return ledger
}

// OldestSeq is the first record of a stream that a restart from this checkpoint may need.
func (c *Checkpoint) OldestSeq(s Stream) uint64 {
	oldest := s.NextSeq
	for _, lane := range c.Lanes {
		if next := lane.NextSeqIn(oldest); next != nil {
			oldest = min(oldest, *next)
		}
		pending := lane.Pending()
		if seq, count := pending.From(ringbuf.FirstSeq(ringbuf.StreamOf(oldest))); count > 0 {
			oldest = min(oldest, seq)
		}
	}
	return oldest
}
