package durable

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// recovery is a restart in progress.
type recovery struct {
	*replay
	lanes []*lane.Lane
	heirs map[string]*lane.Lane // by the key of the checkpoint's lane that each carries on
}

// Recover brings the streams of the config, and their lanes, back to where they stood. revive is
// told of each lane that the folder knows, and of its streams, and may attach one that is started only on demand.
func (s *Store) Recover(streams []*stream.Stream, revive func(lane string, streams []string)) error {
	began := time.Now()
	for i, log := range s.logs {
		log.stream = stream.New(stream.Config{Name: log.name, TimeUnit: log.from.TimeUnit}) // one that has left the settings only carries its counts
		if i < len(streams) {
			log.stream = streams[i]
		}
	}
	changed, err := s.recover(revive)
	if err != nil {
		return Refusal{fmt.Errorf("--data-dir %s: %w. Nothing was deleted; 'tidegate inspect %[1]s' shows each lane, and can export or drop one", s.config.Dir, err)}
	}
	s.last = nil
	// Both checkpoints must know every lane and stream, or a fall back to the older would forget one.
	for i := 0; i < 2 && changed; i++ {
		if _, err := s.Checkpoint(); err != nil {
			return fmt.Errorf("--data-dir %s: %w", s.config.Dir, err)
		}
	}
	s.counts.RecoverySeconds = time.Since(began).Seconds()
	return nil
}

// recover reports whether the lanes or streams differ from the checkpoint's.
func (s *Store) recover(revive func(lane string, streams []string)) (changed bool, err error) {
	last := s.last
	if last == nil {
		last = s.emptyCheckpoint()
	}
	for _, lane := range last.Lanes {
		var read []string
		for _, seq := range lane.NextSeqs {
			if i := slices.IndexFunc(s.logs, func(log *streamLog) bool { return ringbuf.StreamOf(log.from.NextSeq) == ringbuf.StreamOf(seq) }); i >= 0 {
				read = append(read, s.logs[i].name)
			}
		}
		revive(lane.Name, read)
	}
	r := &recovery{replay: s.newReplay(last), lanes: s.lanes()}
	r.heirs, r.redo = heirsOf(last.Lanes, r.lanes), r.redoState
	for _, lane := range last.Lanes {
		if err := r.restore(lane); err != nil {
			return false, err
		}
	}
	for _, log := range s.logs {
		at, err := r.play(log)
		if err != nil {
			return false, err
		}
		log.stream.Resume(at)
		log.previous = mark{journal.Position(log.from.Position), last.OldestSeq(log.from)}
	}
	for _, lane := range last.Lanes {
		if err := r.resume(lane); err != nil {
			return false, err
		}
	}
	return s.last == nil || len(last.Streams) < len(s.logs) || r.hasNewReader(), nil
}

// heirsOf goes by what a lane's state belongs to. Names count only for a lane that was given one, and for a checkpoint that has nothing else.
func heirsOf(stored []saved.Lane, lanes []*lane.Lane) map[string]*lane.Lane {
	heirs, free := map[string]*lane.Lane{}, slices.Clone(lanes)
	for _, matches := range []func(saved.Lane, *lane.Lane) bool{
		func(from saved.Lane, l *lane.Lane) bool { return from.ID == l.ID() },
		func(from saved.Lane, l *lane.Lane) bool {
			return from.Name == l.Name() && (from.ID == "" || l.ID() == l.Name())
		},
	} {
		for _, from := range stored {
			if i := slices.IndexFunc(free, func(l *lane.Lane) bool { return matches(from, l) }); i >= 0 && heirs[from.Key()] == nil {
				heirs[from.Key()] = free[i]
				free = slices.Delete(free, i, i+1)
			}
		}
	}
	return heirs
}

// emptyCheckpoint stands in if there is none, so that all of the journals count for the lanes that read them.
func (s *Store) emptyCheckpoint() *saved.Checkpoint {
	empty := new(saved.Checkpoint)
	for _, l := range s.lanes() {
		lane := saved.Lane{ID: l.ID(), Name: l.Name(), Where: l.Where()}
		for _, log := range s.logs {
			if l.Reads(log.from.NextSeq) {
				lane.NextSeqs = append(lane.NextSeqs, log.from.NextSeq)
			}
		}
		empty.Lanes = append(empty.Lanes, lane)
	}
	return empty
}

func (r *recovery) restore(from saved.Lane) error {
	l := r.heirs[from.Key()]
	switch {
	case from.State() == nil:
		return nil
	case l == nil || !l.Stateful():
		return missingLane(from, "the state")
	}
	if err := l.Restore(from.State()); err != nil {
		return fmt.Errorf("lane %s: %w", from.Name, err)
	}
	return nil
}

func missingLane(from saved.Lane, what string) error {
	return fmt.Errorf("it holds %s of the lane %q, whose sink is gone or has another address now; start with that sink, or give the one that should carry on 'name: %[2]q' in --config", what, from.Name)
}

func (r *recovery) redoState(key string, event saved.Event) error {
	l := r.heirs[key]
	if l == nil || !l.Stateful() {
		return nil
	}
	return r.read(event.Span, func(run ringbuf.Run) error {
		if run.Lines == nil {
			return nil
		}
		if err := l.Redo(run, event.Outcome); err != nil {
			return fmt.Errorf("lane %s fails on records that it had processed: %w", l.Name(), err)
		}
		return nil
	})
}

// resume gives a lane of the checkpoint what is still pending.
func (r *recovery) resume(from saved.Lane) error {
	l := r.heirs[from.Key()]
	if l != nil && from.ID == "" {
		from.Where = l.Where()
	}
	pending, err := r.pending(from)
	if err == nil {
		err = r.checkHeir(from, l, pending)
	}
	if err == nil && l != nil {
		standing := r.standings[from.Key()]
		l.Resume(standing.Ledger, pending, standing.Lane)
	}
	return err
}

func (r *recovery) checkHeir(from saved.Lane, l *lane.Lane, pending ratecontrol.Backlog) error {
	if l == nil && pending.Len() > 0 {
		return missingLane(from, fmt.Sprint(pending.Len(), " pending records"))
	}
	for number, log := range r.logs {
		if seq, count := pending.From(ringbuf.FirstSeq(number)); count > 0 && ringbuf.StreamOf(seq) == number && !l.Reads(seq) {
			return fmt.Errorf("it holds pending records of the stream %s for the lane %q, which no longer reads it; start with 'from' as it was", log.name, from.Name)
		}
	}
	return nil
}

// hasNewReader reports whether a lane, its name, its condition or a stream that it reads is not in the checkpoint.
func (r *recovery) hasNewReader() bool {
	return slices.ContainsFunc(r.lanes, func(l *lane.Lane) bool {
		standing := r.standings[l.ID()]
		if standing == nil || standing.ID == "" || standing.Name != l.Name() || standing.Where != l.Where() {
			return true
		}
		for _, log := range r.logs {
			if l.Reads(log.from.NextSeq) && standing.NextSeqIn(log.from.NextSeq) == nil {
				return true
			}
		}
		return false
	})
}
