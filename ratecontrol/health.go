package ratecontrol

import "time"

// Health says whether the job is taking records.
type Health string

// The states of a job. In the last two it gets single records as probes.
const (
	Healthy Health = "ok"
	Failing Health = "failing" // it answers with errors, or cannot be reached
	Stalled Health = "stalled" // it hangs, or needs longer than T for a single record
)

const (
	failuresBeforeProbing = 3
	maxFirstBackoff       = 50 * time.Millisecond
	maxBackoff            = 2 * time.Second
	// A mistaken Retry-After must not silence a lane for days.
	maxRetryAfter = 5 * time.Minute
)

// monitor follows the job's failures and silences.
type monitor struct {
	failures    int // in a row
	pausedUntil time.Duration
	stalled     bool
	lastOnTime  time.Duration // start of the newest call that was answered within T
}

func (m *monitor) health() Health {
	switch {
	case m.failures >= failuresBeforeProbing:
		return Failing
	case m.stalled:
		return Stalled
	}
	return Healthy
}

// fail backs off, but never for long against T: each moment of a pause that outlasts the outage loses records.
func (m *monitor) fail(now, deadline, retryAfter time.Duration) {
	backoff := min(deadline/64, maxFirstBackoff) << min(m.failures, 10)
	backoff = max(min(backoff, deadline/8, maxBackoff), time.Millisecond)
	m.failures++
	m.pausedUntil = max(m.pausedUntil, now+max(backoff, min(retryAfter, maxRetryAfter)))
}

func (m *monitor) answer(call *Call) {
	m.failures = 0
	if !call.overdue {
		m.stalled, m.lastOnTime = false, max(m.lastOnTime, call.start)
	}
}

// miss notes an overdue call. One straggler among calls that are answered is no stall.
func (m *monitor) miss(call *Call) {
	if m.lastOnTime <= call.start {
		m.stalled, m.failures = true, 0
	}
}
