package durable

import (
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// play follows one journal from the checkpoint on, and resumes its stream.
func (r *recovery) play(log *streamLog) error {
	at := stream.Standing{Received: log.from.Received, Invalid: log.from.Invalid, Rejected: log.from.Rejected}
	err := log.Replay(journal.Position(log.from.Position), func(span journal.Span) {
		if span.Seq >= log.from.NextSeq {
			at.Received += uint64(span.Count)
		}
		for _, standing := range r.standings {
			standing.Receive(span.Seq, span.Count)
		}
	}, r.playNote)
	for _, standing := range r.standings {
		if next := standing.NextSeqIn(log.from.NextSeq); next != nil {
			log.SkipTo(*next)
		}
	}
	at.NextSeq = log.NextSeq()
	log.stream.Resume(at)
	return err
}

// resume gives a lane of the checkpoint what is still pending.
func (r *recovery) resume(from saved.Lane) error {
	standing, l := r.standings[from.Name], r.lane(from.Name)
	var pending []ratecontrol.Span
	for _, span := range standing.StillPending() {
		switch number := ringbuf.StreamOf(span.Seq); {
		case l == nil:
			return r.missingLane(from.Name, "pending records")
		case !l.Reads(span.Seq):
			return fmt.Errorf("it holds pending records of the stream %s for the lane %q, which no longer reads it; start with 'from' as it was, or with another folder. Nothing was deleted",
				r.logs[number].name, from.Name)
		case span.Seq+uint64(span.Count) <= *from.NextSeqIn(span.Seq): // the checkpoint has these, so they have passed
			pending = ratecontrol.AppendSpan(pending, span)
		default:
			kept, filtered, err := l.Refilter(pending, span, r.readers[number])
			if err != nil {
				return err
			}
			pending, standing.Filtered = kept, standing.Filtered+filtered
		}
	}
	if l != nil {
		l.Resume(standing.Ledger, pending, standing.Lane)
	}
	return nil
}

// hasNewReader reports whether a lane reads a stream that the checkpoint does not have it reading.
func (r *recovery) hasNewReader() bool {
	for _, l := range r.lanes {
		standing := r.standings[l.Name()]
		for _, log := range r.logs {
			if l.Reads(log.from.NextSeq) && (standing == nil || standing.NextSeqIn(log.from.NextSeq) == nil) {
				return true
			}
		}
	}
	return false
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
		run, err := r.readers[ringbuf.StreamOf(seq)].Read(seq, left)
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
