package jobmodel

import "math"

// answerRace is how far apart two answers that left the job together may be seen.
const answerRace = 0.0005

// Occupancy is for a call that the job has just turned away, at no cost in work. It returns how many other calls the job
// had then, and the share of the accepted calls that found at least as many. Call it before Finish.
func (m *Model) Occupancy(id ID, now float64) (found int, acceptedShare float64) {
	refused := m.log.find(id)
	if refused == nil {
		return 0, 0
	}
	for i, e := range m.log.entries {
		other := m.log.first + ID(i)
		if other != id && !e.absent && e.end > now-answerRace && (other < id || e.start < refused.start+answerRace && math.IsInf(e.end, 1)) {
			found++
		}
	}
	// A call that began earlier and is still out was accepted, or its refusal would be back too.
	roundTrip, accepted, asMany := now-refused.start+answerRace, 0, 0
	earlier := m.log.entries[:id-m.log.first]
	for i := max(len(earlier)-latestSamples, 0); i < len(earlier); i++ {
		if !earlier[i].absent && earlier[i].start < refused.start-raceSeconds {
			if accepted++; m.log.stillIn(i, earlier[i].start+roundTrip) >= found {
				asMany++
			}
		}
	}
	return found, float64(asMany) / float64(max(accepted, 1))
}
