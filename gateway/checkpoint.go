package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
	"github.com/tidegate/tidegate/sinks"
)

// Checkpoint takes a checkpoint now, and frees the part of the journal that neither it nor the one before needs.
func (g *Gateway) Checkpoint() (checkpoint.Sample, error) {
	s := g.store
	if s == nil {
		return checkpoint.Sample{}, errors.New("a checkpoint needs a data folder")
	}
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	sample := checkpoint.Sample{Features: g.checkpointFeatures()}
	plan := s.plan(sample.Features)
	ctx, cancel := context.WithTimeout(context.Background(), plan.Timeout)
	defer cancel()

	began := time.Now()
	mark, err := g.saveCheckpoint(ctx)
	sample.Duration = time.Since(began)
	if s.record(sample, plan, err); err == nil {
		s.journal.Trim(min(mark.position, s.previous.position), min(mark.seq, s.previous.seq))
		s.previous = mark
	}
	return sample, err
}

func (g *Gateway) saveCheckpoint(ctx context.Context) (journalMark, error) {
	position := g.store.journal.Position()
	g.awaitAppends() // then the lanes have every record that lies before position
	g.commitMu.Lock()
	lanes := g.lanes
	next := saved.Checkpoint{
		Position: uint64(position), NextSeq: lanes[0].nextSeq(),
		Received: g.received.Load(), Invalid: g.invalid.Load(), Rejected: g.rejected.Load(),
	}
	g.commitMu.Unlock()
	for _, l := range lanes {
		lane, err := l.save(ctx)
		if err != nil {
			return journalMark{}, fmt.Errorf("lane %s: %w", l.name, err)
		}
		next.Lanes = append(next.Lanes, lane)
	}
	data, err := next.Encode()
	if err == nil {
		err = g.store.journal.SaveCheckpoint(ctx, data)
	}
	return journalMark{position, next.OldestSeq()}, err
}

// save catches the lane between two calls of a stateful processor. Records go on arriving meanwhile.
func (l *lane) save(ctx context.Context) (lane saved.Lane, err error) {
	processor, stateful := l.processor.(sinks.Stateful)
	if stateful && l.turn != nil {
		select {
		case l.turn <- struct{}{}:
			defer l.endTurn()
		case <-ctx.Done():
			return lane, ctx.Err()
		}
	}
	l.mu.Lock()
	lane = saved.Lane{Name: l.name, Pending: l.dispatcher.Pending(), NextSeq: l.dispatcher.NextSeq()}
	l.disk.notes.Flush(l.disk.journal.Note)
	lane.Notes = l.disk.notes.Written
	lane.SetLedger(l.dispatcher.Ledger())
	l.mu.Unlock()
	if stateful {
		err = panics.Guard(func() (err error) {
			lane.State, err = processor.Snapshot()
			return err
		})
	}
	return lane, err
}

// keepQueries makes a change of the registered queries survive a crash.
func (g *Gateway) keepQueries() {
	if g.store == nil {
		return
	}
	if _, err := g.Checkpoint(); err != nil {
		g.config.Log.Error().Err(err).Msg("the change of queries is not on disk yet")
	}
}

func (g *Gateway) takeLastCheckpoint() {
	if g.store == nil {
		return
	}
	g.store.stop()
	g.store.running.Wait()
	if _, err := g.Checkpoint(); err != nil {
		g.config.Log.Error().Err(err).Msg("the last checkpoint failed; the next start plays the journal instead")
	}
}
