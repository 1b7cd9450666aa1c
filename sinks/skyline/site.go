package skyline

import (
	"maps"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks/internal/steps"
)

const maxEarlyDeltas = 1024

// site is what a merger knows of one site.
type site struct {
	run      uint64
	protocol Protocol
	heardAt  time.Duration
	records  uint64
	bytes    uint64

	seq   uint64           // all deltas up to this one are here
	early map[uint64]int64 // deltas beyond a gap, and the step that each completes
	// The points that are here give the site's skyline at each step from validFrom through through.
	validFrom, through int64
	newest             int64 // the latest step that it has told of
	gap                bool
	stoppedAtSeq       uint64
	stopped            bool
	lastStepKnown      bool // the message that said so had a delta, so newest is its last step

	inexactUntil int64
	restarted    bool // and has not yet told of a step, so its loss has no end yet
	// youngUntil is the last step that would lack the candidates of an earlier run, if the merger first met this one at its start.
	youngUntil int64

	shared uint64              // the number of the last strong point that it was sent
	mirror map[uint64]struct{} // with keys: the points of its skyline
}

func newSite(run uint64) *site {
	return &site{run: run, validFrom: steps.None, through: steps.None, newest: steps.None, inexactUntil: steps.None, youngUntil: steps.None, mirror: map[uint64]struct{}{}}
}

// restart follows a site that has lost its state: its hidden candidates are gone, and will be missed for a window.
func (s *site) restart(run uint64, now, windowSteps int64) {
	fresh := newSite(run)
	fresh.records, fresh.bytes, fresh.restarted = s.records, s.bytes, true
	if fresh.inexactUntil = s.inexactUntil; max(s.newest, now) != steps.None {
		fresh.inexactUntil = max(s.inexactUntil, max(s.newest, now)+1+windowSteps)
	}
	*s = *fresh
}

// note books a delta, and reports whether it is new.
func (s *site) note(d delta, windowSteps int64) bool {
	if _, seen := s.early[d.Seq]; seen || d.Seq <= s.seq {
		return false
	}
	if s.restarted {
		s.restarted, s.inexactUntil = false, max(s.inexactUntil, d.Step+windowSteps)
	}
	s.newest, s.records = max(s.newest, d.Step), s.records+uint64(len(d.Points))
	if repeats := d.Seq == s.seq+1 && d.Step == s.through; d.Snapshot && !repeats {
		s.seq, s.validFrom, s.early = d.Seq-1, d.Step, nil
	}
	if s.early == nil || len(s.early) >= maxEarlyDeltas {
		s.early = map[uint64]int64{}
	}
	if s.early[d.Seq] = d.Step; d.Partial {
		s.early[d.Seq] = steps.None
	}
	for step, ok := s.early[s.seq+1]; ok; step, ok = s.early[s.seq+1] {
		s.seq++
		delete(s.early, s.seq)
		s.through = max(s.through, step)
	}
	return true
}

// follow is note for a site with keys, whose deltas take points away too, and so count only in order.
// It returns the delta as it is to be applied: no sooner than those before it, and with all that a snapshot lacks removed.
func (s *site) follow(d delta, windowSteps int64) (applied delta, isNew bool) {
	if d.Seq <= s.seq || d.Seq > s.seq+1 && !d.Snapshot {
		return d, false
	}
	before := s.newest
	if d.Snapshot {
		s.through = steps.None // a site that resumes from a checkpoint goes back
		for _, p := range d.Points {
			delete(s.mirror, p.ID)
		}
		d.Removed = slices.Sorted(maps.Keys(s.mirror))
	}
	repeats, validFrom := d.Seq == s.seq+1 && d.Step == before, s.validFrom
	if s.note(d, windowSteps); d.Snapshot && repeats {
		s.validFrom = validFrom
	} else if d.Snapshot {
		s.validFrom = s.newest
	}
	for _, id := range d.Removed {
		delete(s.mirror, id)
	}
	for _, p := range d.Points {
		s.mirror[p.ID] = struct{}{}
	}
	d.Step = s.newest
	return d, true
}

// finished says that the site has stopped, and that all it sent is here.
func (s *site) finished() bool { return s.stopped && s.seq >= s.stoppedAtSeq }

// expired says that the site stopped over a window before step, so that no delta of it is missed any more.
func (s *site) expired(step, windowSteps int64) bool {
	return s.stopped && s.lastStepKnown && step > max(s.newest+windowSteps, s.inexactUntil)
}

// covers reports whether the merger has all that this site contributes to a step's skyline.
func (s *site) covers(step, windowSteps int64) bool {
	switch {
	case s.inexactUntil != steps.None && step <= s.inexactUntil:
		return false
	case s.newest == steps.None: // it has closed no step
		return !s.gap
	case s.finished() && step > s.through+windowSteps:
		return true
	}
	return step >= s.validFrom && step <= s.through
}
