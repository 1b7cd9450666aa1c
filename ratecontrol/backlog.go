package ratecontrol

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tidegate/tidegate/ratecontrol/seqset"
	"github.com/tidegate/tidegate/ringbuf"
)

// Span names consecutive records of one weight.
type Span struct {
	Seq    uint64
	Count  int
	Weight float64
}

func (s Span) end() uint64 { return s.Seq + uint64(s.Count) }

// Backlog names pending records whose bytes the caller has on disk.
type Backlog struct {
	seqset.Set
	Weighted []Span // those whose weight is not 1, in order
}

// Put adds a span. SortWeights must follow if they come in no order.
func (b *Backlog) Put(span Span) {
	if b.Add(span.Seq, span.Count); span.Weight > 1 {
		b.Weighted = append(b.Weighted, span)
	}
}

func (b *Backlog) putRuns(runs ...ringbuf.Run) {
	for _, run := range runs {
		b.Put(Span{run.Seq, run.Count, run.Weight})
	}
}

// SortWeights follows Put.
func (b *Backlog) SortWeights() {
	slices.SortFunc(b.Weighted, func(a, b Span) int { return cmp.Compare(a.Seq, b.Seq) })
}

// SpanFrom is the first records that are not below seq. Its count is 0 for none.
func (b *Backlog) SpanFrom(seq uint64) (span Span) {
	span.Seq, span.Count = b.From(seq)
	span.Weight = 1
	if i := sort.Search(len(b.Weighted), func(i int) bool { return b.Weighted[i].end() > span.Seq }); i < len(b.Weighted) {
		limit := b.Weighted[i].Seq
		if limit <= span.Seq {
			limit, span.Weight = b.Weighted[i].end(), b.Weighted[i].Weight
		}
		span.Count = int(min(span.end(), limit) - span.Seq)
	}
	return span
}

// Pending lists every record that is not settled.
func (d *Dispatcher) Pending() Backlog {
	d.ring.ShedDiscard(d.shedAs(ShedDeadline)) // it is lost already
	all := Backlog{Set: d.spool.unloaded.Clone()}
	for _, span := range d.spool.unloaded.Weighted {
		if seq, count := all.From(span.Seq); count > 0 && seq < span.end() {
			all.Weighted = append(all.Weighted, Span{seq, int(span.end() - seq), span.Weight})
		}
	}
	for _, ring := range []*ringbuf.Ring{d.spool.loaded, d.ring} {
		for run := range ring.Runs() {
			all.putRuns(run)
		}
	}
	for _, call := range d.flight.calls {
		all.putRuns(call.Batch.Runs...)
	}
	for _, s := range d.retries.held {
		all.putRuns(s.batch.Runs...)
	}
	for _, run := range d.aside.runs {
		all.putRuns(run)
	}
	all.SortWeights()
	return all
}
