package lane

import (
	"context"
	"io"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// Save catches the lane between two calls of a stateful processor. Records go on arriving meanwhile. writeState may be nil.
func (l *Lane) Save(ctx context.Context) (lane saved.Lane, writeState func(io.Writer) error, err error) {
	lane = saved.Lane{ID: l.ID(), Name: l.Name(), Where: l.Where()}
	if l.Stateful() && l.turn != nil {
		select {
		case l.turn <- struct{}{}:
			defer l.endTurn()
		case <-ctx.Done():
			return lane, nil, ctx.Err()
		}
	}
	l.mu.Lock()
	lane.SetPending(l.dispatcher.Pending())
	for _, in := range l.inputs {
		lane.NextSeqs = append(lane.NextSeqs, in.nextSeq)
	}
	l.notes.Flush(l.inputs[0].disk.Note)
	lane.Notes, lane.Filtered = l.notes.Written, l.filtered
	lane.SetLedger(l.dispatcher.Ledger())
	l.mu.Unlock()
	err = panics.Guard(func() (err error) {
		writeState, err = l.freeze()
		return err
	})
	return lane, writeState, err
}

func (l *Lane) freeze() (func(io.Writer) error, error) {
	switch {
	case !l.Stateful():
		return nil, nil
	case l.traits.freezer != nil:
		return l.traits.freezer.Freeze(), nil
	}
	state, err := l.traits.stateful.Snapshot()
	return func(w io.Writer) error {
		_, err := w.Write(state)
		return err
	}, err
}

// Where is the lane's condition, or empty.
func (l *Lane) Where() string { return l.config.Where }

// Stateful reports whether the processor has state to restore.
func (l *Lane) Stateful() bool { return l.traits.stateful != nil }

// Restore gives a stateful processor its snapshot.
func (l *Lane) Restore(state []byte) error {
	return panics.Guard(func() error { return l.traits.stateful.Restore(state) })
}

// Redo brings a stateful processor up to date by what its lane did, and not by what it would do now: shedding depends on timing.
func (l *Lane) Redo(run ringbuf.Run, outcome ratecontrol.Outcome) error {
	if outcome == ratecontrol.Processed {
		defer func() { l.late = lateRecords{} }() // they were passed on the first time
		return l.hand(l.ctx, &ringbuf.Batch{Runs: []ringbuf.Run{run}})
	}
	l.traits.tellOfLoss(run, outcome)
	return nil
}

// Reads reports whether a record is of a stream that the lane reads.
func (l *Lane) Reads(seq uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inputOf(seq) != nil
}

// Resume carries on from an earlier run, before any record is delivered. from has the counts beside the ledger.
func (l *Lane) Resume(ledger ratecontrol.Ledger, pending ratecontrol.Backlog, from saved.Lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes.Written, l.filtered = from.Notes, from.Filtered
	l.dispatcher.Resume(ledger, pending)
	ledger = l.dispatcher.Ledger()
	if from.Key() != l.ID() && ledger.Received > 0 {
		l.log.log.Info().Str("stored_as", from.Name).Int("sink_number", l.config.Number).Str("id", l.ID()).Uint64("pending", ledger.Pending).
			Msg("the stored lane of that name, with its spool, belongs to this sink from now on")
	} else if ledger.Received > 0 {
		l.log.log.Info().Uint64("received", ledger.Received).Uint64("pending", ledger.Pending).Msg("the lane carries on")
	}
}

// SkipTo tells an input that records below seq will not be delivered to it.
func (in *Input) SkipTo(seq uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.nextSeq, in.firstSeq = seq, seq
}
