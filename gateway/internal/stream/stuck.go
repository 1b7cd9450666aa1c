package stream

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/lane"
)

// stuckAfter is how long a stream must refuse everything to be stuck. As long a time with no refusal ends that,
// since a gateway that is not ready may get no request that could show its recovery.
const stuckAfter = 10 * time.Second

// refusals is those since the last commit.
type refusals struct {
	last         error // nil for none
	since, until time.Duration
}

func (r *refusals) note(now time.Duration, cause error) {
	if r.last == nil || now-r.until > maxRetryAfter {
		r.since = now
	}
	r.last, r.until = cause, now
}

// Stuck names the lane and the cause, if the journal or a failing job has long made the stream refuse all records.
func (s *Stream) Stuck() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, now := s.refusals, s.config.Clock.Now()
	if r.last == nil || r.until-r.since < stuckAfter || now-r.until > stuckAfter {
		return nil
	}
	rejection, rejected := errors.AsType[*Rejection](r.last)
	var furthest *lane.Input
	for _, in := range s.inputs {
		if rejected && in.Name() == rejection.lane && in.Trouble() != "" {
			return fmt.Errorf("lane %s rejects all records, since %s", in.Name(), in.Trouble())
		}
		if furthest == nil || in.Pending() > furthest.Pending() {
			furthest = in
		}
	}
	if rejected {
		return nil
	}
	return fmt.Errorf("the journal takes no records (%w); lane %s has the most pending, %d, and %s", r.last, furthest.Name(), furthest.Pending(), cmp.Or(furthest.Trouble(), "its job is ok"))
}
