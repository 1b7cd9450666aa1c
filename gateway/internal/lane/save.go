package lane

import (
	"context"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/gateway/internal/saved"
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
	lane = saved.Lane{Name: l.Name(), Pending: l.dispatcher.Pending(), NextSeq: l.inputs[0].nextSeq}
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

// Resume carries on from an earlier run, before any record is delivered. notes is how many it has written.
func (l *Lane) Resume(ledger ratecontrol.Ledger, pending []ratecontrol.Span, notes uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes.Written = notes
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
