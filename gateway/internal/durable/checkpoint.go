package durable

import (
	"context"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

// Checkpoint takes a checkpoint now, and frees the parts of the journals that neither it nor the one before needs.
func (s *Store) Checkpoint() (checkpoint.Sample, error) {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	sample := checkpoint.Sample{Features: s.features()}
	plan := s.plan(sample.Features)
	ctx, cancel := context.WithTimeout(context.Background(), plan.Timeout)
	defer cancel()

	began := time.Now()
	next, err := s.save(ctx)
	sample.Duration = time.Since(began)
	s.record(sample, plan, err)
	if err != nil {
		return sample, err
	}
	for i, log := range s.logs {
		needed := mark{journal.Position(next.Streams[i].Position), next.OldestSeq(next.Streams[i])}
		log.Trim(min(needed.position, log.previous.position), min(needed.seq, log.previous.seq))
		log.previous = needed
	}
	return sample, nil
}

func (s *Store) save(ctx context.Context) (*saved.Checkpoint, error) {
	next := new(saved.Checkpoint)
	for _, log := range s.logs {
		position := log.Position()
		log.stream.AwaitAppends() // then the lanes have every record that lies before position
		at := log.stream.Standing()
		next.Streams = append(next.Streams, saved.Stream{
			Name: log.name, Position: uint64(position), NextSeq: at.NextSeq, Received: at.Received, Invalid: at.Invalid, Rejected: at.Rejected,
		})
	}
	for _, l := range s.lanes() {
		lane, err := l.Save(ctx)
		if err != nil {
			return nil, fmt.Errorf("lane %s: %w", l.Name(), err)
		}
		next.Lanes = append(next.Lanes, lane)
	}
	data, err := next.Encode()
	if err != nil {
		return nil, err
	}
	return next, s.logs[0].SaveCheckpoint(ctx, data)
}
