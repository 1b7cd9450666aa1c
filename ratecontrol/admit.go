package ratecontrol

import "time"

// LeastStanding is the standing for the least important records: it keeps room for the others.
const LeastStanding = 0.6

// Admits says whether records that came now could be processed in time, for a
// caller that would rather refuse than shed them; if not, wait is when that is expected to change.
// standing, from [LeastStanding] to 1, is how much of the backlog these records may use.
func (d *Dispatcher) Admits(now time.Duration, records int, standing float64) (ok bool, wait time.Duration) {
	d.advance(now)
	deadline := d.config.Deadline
	oldest, waits := d.ring.Oldest()
	if !d.knowsRate() { // there is only the backlog's age to go by, and the least that the job can do
		keepsUp := d.Health() == Healthy && (!waits || float64(d.pending()) < d.pace.rate.perSecond()*deadline.Seconds()/2)
		if d.pending() == 0 || keepsUp || waits && now-oldest < deadline/2 {
			return true, 0
		}
		return false, max(deadline/2, d.monitor.pausedUntil-now)
	}

	rate := d.pace.rate.perSecond()
	waiting := d.pending() - min(d.flight.load, d.pace.window()) // a full window is allowed for already
	room := rate * (d.usableTime() - deadline/32).Seconds() * standing
	// A lane that is nearly idle takes anything, or a request too large for T would never get in.
	excess := float64(waiting) - max(room-float64(records), room/8)
	if excess <= 0 {
		return true, 0
	}
	// Others are expected to compete for the room that comes free.
	competition := min(max(d.plan.predictedRate/rate, 1), 4)
	return false, seconds(excess / rate * competition)
}
