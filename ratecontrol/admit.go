package ratecontrol

import "time"

// LeastStanding is the standing for the least important records: it keeps room for the others.
const LeastStanding = 0.6

// Admits says whether records that came now could be processed in time, for a
// caller that would rather refuse than shed them; if not, wait is when that is expected to change.
// standing, from [LeastStanding] to 1, is how much of the backlog these records may use.
func (d *Dispatcher) Admits(now time.Duration, records int, standing float64) (ok bool, wait time.Duration) {
	d.advance(now)
	deadline := d.pace.horizon()
	oldest, waits := d.ring.Oldest()
	if held, _ := d.retries.size(); held == d.pending() { // only a new record can show whether they are bad, or the job is
		return true, 0
	}
	if !d.knowsRate() { // there is only the backlog's age to go by, and the least that the job can do
		keepsUp := d.Health() == Healthy && (!waits || float64(d.pending()) < d.pace.sizing.rate*deadline.Seconds()/2)
		if keepsUp || waits && now-oldest < deadline/2 {
			return true, 0
		}
		d.fallBehind(records)
		return false, max(deadline/2, d.monitor.pausedUntil-now)
	}

	rate, batch := d.pace.sizing.rate, d.pace.sizing.records
	// Of the calls that keep the job busy, only one has to end before the next can start.
	underWay := whole(rate*(d.pace.roundTrip()+d.pace.work(batch)).Seconds()) - batch
	waiting := d.pending() - min(d.flight.load, max(underWay, 0))
	room := rate * max(d.usableTime()-deadline/32, 0).Seconds() * standing
	// A lane that is nearly idle takes anything, or a request too large for T would never get in.
	excess := float64(waiting) - max(room-float64(records), room/8)
	if excess <= 0 {
		return true, 0
	}
	d.fallBehind(records)
	// Others are expected to compete for the room that comes free.
	competition := min(max(d.plan.predictedRate/rate, 1), 4)
	return false, seconds(excess / rate * competition)
}
