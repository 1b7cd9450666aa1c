package saved

import (
	"slices"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ratecontrol/seqset"
)

// Standing follows a lane from its checkpoint through the journal after it.
type Standing struct {
	Lane
	Ledger ratecontrol.Ledger
	// A note can come before its records, which may be in the journal of another stream.
	received, settled seqset.Set
	weights           map[uint64]float64 // other than 1, of records that are not settled
}

// NewStanding starts from a lane of a checkpoint.
func NewStanding(lane Lane) *Standing {
	lane.NextSeqs = slices.Clone(lane.NextSeqs)
	pending := lane.Pending()
	s := &Standing{Lane: lane, Ledger: lane.ledger(), received: pending.Clone(), weights: map[uint64]float64{}}
	for _, span := range pending.Weighted {
		s.Apply(Event{Span: span, Reweighted: true})
	}
	return s
}

// ReceiveUpTo takes the records before end, in its stream, that the lane has not had. It skips a stream that the lane did not read.
func (s *Standing) ReceiveUpTo(end uint64) {
	if next := s.NextSeqIn(end); next != nil && end > *next {
		s.received.Add(*next, int(end-*next))
		*next = end
	}
}

// Apply takes an event that the checkpoint does not include.
func (s *Standing) Apply(e Event) {
	if !e.Reweighted {
		s.Ledger.Settle(e.Outcome, e.Count, e.Weight, e.Late)
		s.settled.Add(e.Seq, e.Count)
	}
	for seq := e.Seq; seq < e.Seq+uint64(e.Count) && (e.Reweighted || len(s.weights) > 0); seq++ {
		if e.Reweighted {
			s.weights[seq] = e.Weight
		} else {
			delete(s.weights, seq)
		}
	}
}

// StillPending is the records that no event has settled. It is called once.
func (s *Standing) StillPending() ratecontrol.Backlog {
	pending := ratecontrol.Backlog{Set: s.received}
	for seq, count := range s.settled.All() {
		pending.Remove(seq, count)
	}
	for seq, weight := range s.weights {
		if first, count := pending.From(seq); count > 0 && first == seq {
			pending.Put(ratecontrol.Span{Seq: seq, Count: 1, Weight: weight})
		}
	}
	pending.SortWeights()
	return pending
}
