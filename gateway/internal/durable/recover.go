package durable

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
)

// recovery is a restart in progress.
type recovery struct {
	lanes     []*lane.Lane
	reader    lane.Reader
	standings map[string]*saved.Standing
}

// Recover brings a stream and its lanes back to where they stood. revive is told of each
// lane that has state in the folder, and may attach one that is started only on demand.
func (s *Store) Recover(into *stream.Stream, revive func(lane string)) error {
	began := time.Now()
	s.stream = into
	lanesChanged, err := s.replay(revive)
	// Both checkpoints must know every lane, or a fall back to the older would forget one.
	for i := 0; i < 2 && lanesChanged && err == nil; i++ {
		_, err = s.Checkpoint()
	}
	if err != nil {
		return fmt.Errorf("--data-dir %s: %w", s.config.Dir, err)
	}
	s.counts.RecoverySeconds = time.Since(began).Seconds()
	return nil
}

// replay restores the newest whole checkpoint, and plays the journal after it.
func (s *Store) replay(revive func(lane string)) (lanesChanged bool, err error) {
	last, err := s.loadCheckpoint()
	if err != nil {
		return false, err
	}
	for _, lane := range last.Lanes {
		if lane.State != nil {
			revive(lane.Name)
		}
	}
	r := &recovery{lanes: s.stream.Lanes(), reader: s.Journal().NewReader(), standings: map[string]*saved.Standing{}}
	for _, lane := range last.Lanes {
		if err := r.restore(lane); err != nil {
			return false, err
		}
	}

	at := stream.Standing{NextSeq: last.NextSeq, Received: last.Received, Invalid: last.Invalid, Rejected: last.Rejected}
	err = s.journal.Replay(journal.Position(last.Position), func(span journal.Span) {
		if span.Seq >= last.NextSeq {
			at.Received += uint64(span.Count)
		}
		for _, standing := range r.standings {
			standing.Receive(span.Seq, span.Count)
		}
	}, r.playNote)
	if err != nil {
		return false, err
	}
	for name, standing := range r.standings {
		at.NextSeq = max(at.NextSeq, standing.NextSeq)
		if r.lane(name) == nil && len(standing.StillPending()) > 0 {
			return false, r.missingLane(name, "pending records")
		}
	}

	s.journal.SkipTo(at.NextSeq)
	at.NextSeq = s.journal.NextSeq()
	s.stream.Resume(at)
	s.previous = journalMark{journal.Position(last.Position), last.OldestSeq()}
	for _, l := range r.lanes {
		standing := r.standings[l.Name()]
		lanesChanged = lanesChanged || standing == nil || standing.Settled == nil
		if standing != nil {
			l.Resume(standing.Ledger, standing.StillPending(), standing.Notes)
		}
	}
	return lanesChanged, nil
}

// loadCheckpoint makes up an empty one if there is none, so that all of the journal counts for every lane.
func (s *Store) loadCheckpoint() (*saved.Checkpoint, error) {
	data, err := s.journal.LoadCheckpoint()
	if err != nil {
		return nil, err
	}
	last := new(saved.Checkpoint)
	if data == nil {
		for _, l := range s.stream.Lanes() {
			last.Lanes = append(last.Lanes, saved.Lane{Name: l.Name()})
		}
		return last, nil
	}
	if last, err = saved.Decode(data); err != nil {
		return nil, fmt.Errorf("the checkpoint cannot be read: %w", err)
	}
	return last, nil
}

func (r *recovery) lane(name string) *lane.Lane {
	if i := slices.IndexFunc(r.lanes, func(l *lane.Lane) bool { return l.Name() == name }); i >= 0 {
		return r.lanes[i]
	}
	return nil
}

func (r *recovery) missingLane(name, what string) error {
	var names []string
	for _, l := range r.lanes {
		names = append(names, l.Name())
	}
	return fmt.Errorf("it holds %s of the lane %q, and the lanes are now %q; start with that lane, or with another folder. Nothing was deleted", what, name, names)
}

func (r *recovery) restore(from saved.Lane) error {
	state := from.State
	from.State = nil
	r.standings[from.Name] = saved.NewStanding(from)
	if state == nil {
		return nil
	}
	l := r.lane(from.Name)
	if l == nil || !l.Stateful() {
		return r.missingLane(from.Name, "the state")
	}
	if err := l.Restore(state); err != nil {
		return fmt.Errorf("lane %s: %w. Nothing was deleted", from.Name, err)
	}
	return nil
}

func (r *recovery) playNote(note []byte) error {
	name, number, events, err := saved.ReadNote(note)
	standing := r.standings[name]
	if err != nil || standing == nil || number <= standing.Notes {
		return err
	}
	standing.Notes = number
	l := r.lane(name)
	for _, event := range events {
		standing.Apply(event)
		if l != nil && l.Stateful() && !event.Reweighted {
			if err := r.redo(l, event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recovery) redo(l *lane.Lane, event saved.Event) error {
	for seq, left := event.Seq, event.Count; left > 0; {
		run, err := r.reader.Read(seq, left)
		if err != nil {
			return err
		}
		seq, left, run.Weight = seq+uint64(run.Count), left-run.Count, event.Weight
		if run.Lines == nil {
			continue
		}
		if err := l.Redo(run, event.Outcome); err != nil {
			return fmt.Errorf("lane %s fails on records that it had processed: %w", l.Name(), err)
		}
	}
	return nil
}
