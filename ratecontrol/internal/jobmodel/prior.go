package jobmodel

import "math"

// Log-odds against each way in which a guess is less plain, or less safe, than another.
const (
	// Without it, noise would move the guess at every call.
	changePenalty = 0.3
	// Too few workers is an error that no later call reveals, while too many shows at once.
	// The second is for any fewer workers than before, and again for each factor of e.
	queuePenalty, fewerPenalty = 1.5, 2.0
	// A flat cost invites huge calls. A steep one can be a single pause in the largest call.
	flattenPenalty, steepenPenalty = 2.5, 12.0
	// These are for each latency of the fastest call: in the round trip, in a change to it, and in its shortfall from a refusal's.
	// Too long a round trip floods the job, while too short a one only leaves it idle.
	tripPenalty, movePenalty, bouncePenalty = 1.0, 3.0, 8.0
	// Most jobs queue their calls, and do not mind a queue.
	slicedPenalty, crowdingPenalty = 3.0, 4.0
)

// score is a fit's misfit with its penalties. The lowest wins.
func (m *Model) score(f *fit) float64 {
	trip := tripPenalty*f.roundTrip + movePenalty*math.Abs(f.roundTrip-m.best.roundTrip) + bouncePenalty*max(m.bounce-f.roundTrip, 0)
	score := f.misfit + trip/(m.fastest+m.floor) + fewerPenalty*max(math.Log(m.pipeline(m.best.shape)/m.pipeline(f.shape)), 0)
	charge := func(applies bool, penalty float64) {
		if applies {
			score += penalty
		}
	}
	charge(f.queued > 0, queuePenalty)
	charge(f.queued > 0 && m.bounded && f.workers < m.best.workers, fewerPenalty)
	charge(f.bent() && f.terms[2] <= f.terms[1], flattenPenalty)
	charge(f.bent() && f.terms[2] > f.terms[1], steepenPenalty)
	charge(f.sliced, slicedPenalty)
	charge(f.crowding > 0, crowdingPenalty)
	return score
}

// pipeline is how many calls like the latest keep the job busy.
func (m *Model) pipeline(s shape) float64 {
	latency := m.entryOf(&m.samples[len(m.samples)-1]).latency() + m.floor
	return float64(s.workers) * latency / max(latency-s.roundTrip, m.floor)
}
