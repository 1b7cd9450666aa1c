package lane

import (
	"context"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Save catches the lane between two calls of a stateful processor. Records go on arriving meanwhile.
func (l *Lane) Save(ctx context.Context) (lane saved.Lane, err error) {
	processor := l.traits.stateful
	if processor != nil && l.turn != nil {
		select {
		case l.turn <- struct{}{}:
			defer l.endTurn()
		case <-ctx.Done():
			return lane, ctx.Err()
		}
	}
	l.mu.Lock()
	lane = saved.Lane{Name: l.Name(), Pending: l.dispatcher.Pending(), Filtered: l.filtered}
	for _, in := range l.inputs {
		lane.NextSeqs = append(lane.NextSeqs, in.nextSeq)
	}
	l.notes.Flush(l.inputs[0].disk.Note)
	lane.Notes = l.notes.Written
	lane.SetLedger(l.dispatcher.Ledger())
	l.mu.Unlock()
	if processor != nil {
		err = panics.Guard(func() (err error) {
			lane.State, err = processor.Snapshot()
			return err
		})
	}
	return lane, err
}

// Stateful reports whether the processor has state to restore.
func (l *Lane) Stateful() bool { return l.traits.stateful != nil }

// Restore gives a stateful processor its snapshot.
func (l *Lane) Restore(state []byte) error {
	return panics.Guard(func() error { return l.traits.stateful.Restore(state) })
}

// Redo brings a stateful processor up to date by what its lane did, and not by what it would do now: shedding depends on timing.
func (l *Lane) Redo(run ringbuf.Run, outcome ratecontrol.Outcome) error {
	if outcome == ratecontrol.Processed {
		return l.hand(l.ctx, &ringbuf.Batch{Runs: []ringbuf.Run{run}})
	}
	if l.traits.lossListener != nil {
		l.traits.lossListener.Missed(run)
	}
	return nil
}

// Reads reports whether a record is of a stream that the lane reads.
func (l *Lane) Reads(seq uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inputOf(seq) != nil
}

// Refilter applies the lane's condition again to records that it reads, since no note tells of the ones that it left out.
// It appends those that pass to kept, and counts the others.
func (l *Lane) Refilter(kept []ratecontrol.Span, span ratecontrol.Span, reader Reader) (_ []ratecontrol.Span, filtered uint64, _ error) {
	if l.config.Where == "" {
		return ratecontrol.AppendSpan(kept, span), 0, nil
	}
	l.mu.Lock()
	route := l.inputOf(span.Seq).route
	l.mu.Unlock()
	for span.Count > 0 {
		run, err := reader.Read(span.Seq, span.Count)
		if err != nil {
			return nil, 0, err
		}
		pieces := []screen.Piece{{Run: run}} // what is gone stays pending, to be counted as damaged
		if run.Lines != nil {
			route.Judge(&run)
			pieces = route.Pieces()
		}
		for _, piece := range pieces {
			if piece.Filtered {
				filtered += uint64(piece.Count)
			} else {
				kept = ratecontrol.AppendSpan(kept, ratecontrol.Span{Seq: piece.Seq, Count: piece.Count, Weight: span.Weight, Class: span.Class})
			}
		}
		span.Seq, span.Count = span.Seq+uint64(run.Count), span.Count-run.Count
	}
	return kept, filtered, nil
}

// Resume carries on from an earlier run, before any record is delivered. from has the counts beside the ledger.
func (l *Lane) Resume(ledger ratecontrol.Ledger, pending []ratecontrol.Span, from saved.Lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes.Written, l.filtered = from.Notes, from.Filtered
	l.dispatcher.Resume(ledger, pending)
	ledger = l.dispatcher.Ledger()
	l.log.shedBefore = ledger.Shed()
	if ledger.Received > 0 {
		l.log.log.Info().Uint64("received", ledger.Received).Uint64("pending", ledger.Pending).Msg("the lane carries on")
	}
}

// SkipTo tells an input that records below seq will not be delivered to it.
func (in *Input) SkipTo(seq uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.nextSeq = seq
}
