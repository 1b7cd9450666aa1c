package skyline

import (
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
}

func newSite(run uint64) *site {
	return &site{run: run, validFrom: steps.None, through: steps.None, newest: steps.None, inexactUntil: steps.None}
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
