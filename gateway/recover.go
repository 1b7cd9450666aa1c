package gateway

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// recovery is a restart in progress. It writes nothing, so a refusal leaves the folder as it was.
type recovery struct {
	g         *Gateway
	reader    *journal.Reader
	standings map[string]*saved.Standing
}

// recoverLanes restores the newest whole checkpoint, and plays the journal after it.
func (g *Gateway) recoverLanes() (lanesChanged bool, err error) {
	j := g.store.journal
	last, err := g.loadCheckpoint()
	if err != nil {
		return false, err
	}
	g.commitMu.Lock() // no tick may move time on meanwhile
	defer g.commitMu.Unlock()
	r := &recovery{g: g, reader: j.NewReader(), standings: map[string]*saved.Standing{}}
	defer r.reader.Close()
	for _, lane := range last.Lanes {
		if err := r.restore(lane); err != nil {
			return false, err
		}
	}

	received, nextSeq := last.Received, last.NextSeq
	err = j.Replay(journal.Position(last.Position), func(span journal.Span) {
		if span.Seq >= last.NextSeq {
			received += uint64(span.Count)
		}
		for _, standing := range r.standings {
			standing.Receive(span.Seq, span.Count)
		}
	}, r.playNote)
	if err != nil {
		return false, err
	}
	for name, standing := range r.standings {
		if nextSeq = max(nextSeq, standing.NextSeq); r.lane(name) == nil && len(standing.StillPending()) > 0 {
			return false, r.missingLane(name, "pending records")
		}
	}

	j.SkipTo(nextSeq)
	g.received.Store(received)
	g.invalid.Store(last.Invalid)
	g.rejected.Store(last.Rejected)
	g.store.previous = journalMark{journal.Position(last.Position), last.OldestSeq()}
	for _, l := range g.lanes {
		standing := r.standings[l.name]
		lanesChanged = lanesChanged || standing == nil || standing.Settled == nil
		l.resume(standing, max(j.NextSeq(), nextSeq))
	}
	return lanesChanged, nil
}

// loadCheckpoint makes up an empty one if there is none, so that all of the journal counts for every lane.
func (g *Gateway) loadCheckpoint() (*saved.Checkpoint, error) {
	data, err := g.store.journal.LoadCheckpoint()
	if err != nil {
		return nil, err
	}
	last := new(saved.Checkpoint)
	if data == nil {
		for _, l := range g.lanes {
			last.Lanes = append(last.Lanes, saved.Lane{Name: l.name})
		}
		return last, nil
	}
	if last, err = saved.Decode(data); err != nil {
		return nil, fmt.Errorf("the checkpoint cannot be read: %w", err)
	}
	if g.queries.lane == nil {
		spec, _ := g.lateQueryLane()
		if slices.ContainsFunc(last.Lanes, func(l saved.Lane) bool { return l.Name == spec.Name && l.State != nil }) {
			g.startQueryLane()
		}
	}
	return last, nil
}

func (r *recovery) lane(name string) *lane {
	if i := slices.IndexFunc(r.g.lanes, func(l *lane) bool { return l.name == name }); i >= 0 {
		return r.g.lanes[i]
	}
	return nil
}

func (r *recovery) missingLane(name, what string) error {
	var names []string
	for _, l := range r.g.lanes {
		names = append(names, l.name)
	}
	return fmt.Errorf("it holds %s of the lane %q, and the lanes are now %q; start with that lane, or with another folder. Nothing was deleted", what, name, names)
}

func (r *recovery) restore(lane saved.Lane) error {
	state := lane.State
	lane.State = nil
	if r.standings[lane.Name] = saved.NewStanding(lane); state == nil {
		return nil
	}
	if l := r.lane(lane.Name); l != nil {
		if processor, ok := l.processor.(sinks.Stateful); ok {
			if err := panics.Guard(func() error { return processor.Restore(state) }); err != nil {
				return fmt.Errorf("lane %s: %w. Nothing was deleted", lane.Name, err)
			}
			return nil
		}
	}
	return r.missingLane(lane.Name, "the state")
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
		if standing.Apply(event); l != nil && !event.Reweighted {
			if err := r.redo(l, event); err != nil {
				return err
			}
		}
	}
	return nil
}

// redo brings a processor's state up to date, by what its lane did and not by what it would do now: shedding depends on timing.
func (r *recovery) redo(l *lane, event saved.Event) error {
	_, stateful := l.processor.(sinks.Stateful)
	for seq, left := event.Seq, event.Count; left > 0 && stateful; {
		run, err := r.reader.Read(seq, left)
		if err != nil && !errors.Is(err, journal.ErrMissing) {
			return err
		}
		seq, left, run.Weight = seq+uint64(run.Count), left-run.Count, event.Weight
		if listener, listens := l.processor.(sinks.LossListener); err == nil && listens && event.Outcome != ratecontrol.Processed {
			listener.Missed(run)
		} else if err == nil && event.Outcome == ratecontrol.Processed {
			batch, release := l.weighed(&ringbuf.Batch{Runs: []ringbuf.Run{run}})
			err := panics.Guard(func() error { return l.processor.Process(l.ctx, batch) })
			if release(); err != nil {
				return fmt.Errorf("lane %s fails on records that it had processed: %w", l.name, err)
			}
		}
	}
	return nil
}

// resume takes over a lane's standing, which is nil for a new lane.
func (l *lane) resume(standing *saved.Standing, nextSeq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if standing != nil {
		l.disk.notes.Written = standing.Notes
		l.dispatcher.Resume(standing.Ledger, standing.StillPending())
		ledger := l.dispatcher.Ledger()
		if l.log.shedBefore = ledger.Shed(); ledger.Received > 0 {
			l.log.log.Info().Uint64("received", ledger.Received).Uint64("pending", ledger.Pending).Msg("the lane carries on")
		}
	}
	l.dispatcher.SetNextSeq(nextSeq)
}
