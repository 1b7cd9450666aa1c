package durable

import (
	"context"
	"io"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
	"github.com/tidegate/tidegate/sinks/snapshot"
)

// Checkpoint takes a checkpoint now, and frees the parts of the journals that neither it nor the one before needs.
func (s *Store) Checkpoint() (checkpoint.Sample, error) {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	sample := checkpoint.Sample{Features: s.features()}
	s.previous.addContention(&sample.Features, s.logs[0].Stats())
	plan := s.plan(sample.Features)
	ctx, cancel := context.WithTimeout(context.Background(), plan.Timeout)
	defer cancel()

	began := time.Now()
	next, err := s.save(ctx)
	sample.Duration = time.Since(began)
	s.previous = taken{sample, s.logs[0].Stats()}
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
			Name: log.name, TimeUnit: log.stream.TimeUnit(), Position: uint64(position), NextSeq: at.NextSeq, Received: at.Received, Invalid: at.Invalid, Rejected: at.Rejected,
		})
	}
	if stateBytes := int(s.config.Load().StateBytes); stateBytes > 0 && s.config.Copies.Reserve(stateBytes) { // without room, it is taken anyway
		defer s.config.Copies.Release(stateBytes)
	}
	var lanes []saved.Source
	for _, l := range s.lanes() {
		lanes = append(lanes, func() (saved.Lane, func(io.Writer) error, error) { return l.Save(ctx) })
	}
	return next, s.write(ctx, next, lanes)
}

func (s *Store) write(ctx context.Context, next *saved.Checkpoint, lanes []saved.Source) error {
	return s.logs[0].SaveCheckpoint(ctx, func(w io.Writer) error {
		contents := &snapshot.Counter{Writer: w}
		err := next.Write(contents, lanes)
		if err == nil {
			s.lastBytes.Store(int64(contents.Bytes))
		}
		return err
	})
}

// keepReserve holds room for notes, and for the two checkpoints that it takes to free a segment.
func (s *Store) keepReserve() {
	const notesPart, mostNoteBytes = 16, 2 << 20
	noteBytes := int64(min(s.config.MaxBytes/notesPart, mostNoteBytes))
	s.reserve.Keep(noteBytes + 2*max(s.lastBytes.Load(), int64(s.config.Load().StateBytes)/2))
}
