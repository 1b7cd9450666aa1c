package durable

import (
	"context"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

// Checkpoint takes a checkpoint now, and frees the part of the journal that neither it nor the one before needs.
func (s *Store) Checkpoint() (checkpoint.Sample, error) {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	sample := checkpoint.Sample{Features: s.features()}
	plan := s.plan(sample.Features)
	ctx, cancel := context.WithTimeout(context.Background(), plan.Timeout)
	defer cancel()

	began := time.Now()
	mark, err := s.save(ctx)
	sample.Duration = time.Since(began)
	s.record(sample, plan, err)
	if err == nil {
		s.journal.Trim(min(mark.position, s.previous.position), min(mark.seq, s.previous.seq))
		s.previous = mark
	}
	return sample, err
}

func (s *Store) save(ctx context.Context) (journalMark, error) {
	position := s.journal.Position()
	s.stream.AwaitAppends() // then the lanes have every record that lies before position
	var next saved.Checkpoint
	s.stream.Hold(func(at stream.Standing) {
		next = saved.Checkpoint{Position: uint64(position), NextSeq: at.NextSeq, Received: at.Received, Invalid: at.Invalid, Rejected: at.Rejected}
	})
	for _, l := range s.stream.Lanes() {
		lane, err := l.Save(ctx)
		if err != nil {
			return journalMark{}, fmt.Errorf("lane %s: %w", l.Name(), err)
		}
		next.Lanes = append(next.Lanes, lane)
	}
	data, err := next.Encode()
	if err == nil {
		err = s.journal.SaveCheckpoint(ctx, data)
	}
	return journalMark{position, next.OldestSeq()}, err
}
