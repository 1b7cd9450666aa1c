package saved

import (
	"slices"

	"github.com/tidegate/tidegate/ratecontrol"
)

const (
	pageRecords = 1024
	untouched   = 0
	settled     = -1
)

// page is what notes have said about consecutive records: untouched, settled, or a weight.
type page struct {
	settled int
	records *[pageRecords]float64 // nil once all are settled, as most soon are
}

// Standing follows a lane from its checkpoint through the journal after it.
type Standing struct {
	Lane
	Ledger ratecontrol.Ledger
	pages  map[uint64]*page
}

// NewStanding starts from a lane of a checkpoint.
func NewStanding(lane Lane) *Standing {
	lane.NextSeqs = slices.Clone(lane.NextSeqs)
	return &Standing{Lane: lane, Ledger: lane.ledger(), pages: map[uint64]*page{}}
}

// Receive takes records of a journal, in order. It skips those that the checkpoint knows, and streams that the lane did not read.
func (s *Standing) Receive(seq uint64, count int) {
	if next, end := s.NextSeqIn(seq), seq+uint64(count); next != nil && end > *next {
		seq = max(seq, *next)
		s.Pending, *next = ratecontrol.AppendSpan(s.Pending, ratecontrol.Span{Seq: seq, Count: int(end - seq), Weight: 1}), end
	}
}

// Apply takes an event that the checkpoint does not include.
func (s *Standing) Apply(e Event) {
	mark := e.Weight
	if !e.Reweighted {
		mark = settled
		s.Ledger.Settle(e.Outcome, e.Count, e.Weight, e.Late)
	}
	for seq, end := e.Seq, e.Seq+uint64(e.Count); seq < end; {
		p := s.pages[seq/pageRecords]
		if p == nil {
			p = &page{records: new([pageRecords]float64)}
			s.pages[seq/pageRecords] = p
		}
		pageEnd := min(end, (seq/pageRecords+1)*pageRecords)
		for ; seq < pageEnd && p.records != nil; seq++ {
			if old := &p.records[seq%pageRecords]; *old != settled {
				if *old = mark; mark == settled {
					p.settled++
				}
			}
		}
		if seq = pageEnd; p.settled == pageRecords {
			p.records = nil
		}
	}
}

// StillPending is the records that no event has settled, in order.
func (s *Standing) StillPending() (spans []ratecontrol.Span) {
	for _, span := range s.Pending {
		for end := span.Seq + uint64(span.Count); span.Seq < end; span.Seq += uint64(span.Count) {
			p, piece := s.pages[span.Seq/pageRecords], span
			span.Count = int(min(end-span.Seq, pageRecords-span.Seq%pageRecords))
			if p == nil {
				piece.Count = span.Count
				spans = ratecontrol.AppendSpan(spans, piece)
			} else if p.records != nil {
				span.Count, piece.Count = 1, 1
				if mark := p.records[span.Seq%pageRecords]; mark != settled {
					if mark != untouched {
						piece.Weight = mark
					}
					spans = ratecontrol.AppendSpan(spans, piece)
				}
			}
		}
	}
	return spans
}
