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
	// A call that the job passes over for this many T holds no worker.
	stragglerDeadlines = 4
)

// monitor follows the job's failures and silences.
type monitor struct {
	failures    int           // in a row
	failedAt    time.Duration // calls that were out then add nothing by failing too
	pausedUntil time.Duration
	stalled     bool
	answeredAt  time.Duration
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

func (m *monitor) fail(now, deadline time.Duration) {
	m.pause(now, backoff(m.failures, deadline))
	m.failures, m.failedAt = m.failures+1, now
}

// backoff is never long against T: each moment of a pause that outlasts the outage loses records.
func backoff(earlierFailures int, deadline time.Duration) time.Duration {
	pause := min(deadline/64, maxFirstBackoff) << min(earlierFailures, 10)
	return max(min(pause, deadline/8, maxBackoff), time.Millisecond)
}

func (m *monitor) pause(now, length time.Duration) {
	m.pausedUntil = max(m.pausedUntil, now+min(length, maxRetryAfter))
}

func (m *monitor) answer(now time.Duration, inTime bool) {
	m.failures, m.answeredAt = 0, now
	m.stalled = m.stalled && !inTime
}

// overdueAt is when a call is taken to hang: when the job has been silent for T, or has passed it over for several.
func (d *Dispatcher) overdueAt(call *Call) time.Duration {
	horizon := d.pace.horizon()
	if call.Probe {
		return call.start + horizon
	}
	return min(max(call.start+min(2*call.expected, 2*horizon), max(call.start, d.monitor.answeredAt)+horizon), call.start+stragglerDeadlines*horizon)
}

// noteSilence writes off the calls that seem to hang. One straggler among calls that are answered is no stall.
func (d *Dispatcher) noteSilence() {
	for call := d.flight.oldestActive(); call != nil && d.now > d.overdueAt(call); call = d.flight.oldestActive() {
		d.flight.markOverdue(call)
		d.slotAt = d.now
		if call.Probe || d.now-d.monitor.answeredAt > d.pace.horizon() {
			d.monitor.stalled, d.monitor.failures = true, 0
		}
	}
}
