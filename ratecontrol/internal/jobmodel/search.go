package jobmodel

import "math"

const (
	// Each step of the search for the round trip is half the last, from a quarter of the fastest call down to 1/256.
	roundTripSteps = 7
	// A survey blurs the likelihood by a third of the worst of so many latest residuals, and by this much at most.
	blurredSamples, mostBlur = 8, 0.1
	// The slope beyond a knee must have been measured over this factor in size, or a flat one would be a mere hope.
	kneeSpan = 1.5
)

var (
	crowdings  = [...]float64{0, 0.1, 0.3, 0.6}
	kneeNudges = [...]float64{1.4, 1 / 1.4, 1.15, 1 / 1.15}
)

// searcher holds the best fit so far.
type searcher struct {
	model *Model
	blur  float64 // the least spread
	best  fit
	bar   float64 // the score to beat
}

func (s *searcher) try(guess shape, knee float64) {
	if guess != s.best.shape || knee != s.best.knee {
		s.offer(s.model.evaluate(guess, knee, s.blur))
	}
}

func (s *searcher) offer(f fit) {
	// Only calls that wait tell the round trip from the cost of a request.
	if score := s.model.score(&f); score < s.bar && (f.queued > 0 || f.roundTrip <= s.model.best.roundTrip) {
		s.best, s.bar = f, score
	}
}

// search improves on a fit, one trait after another. A wide search also starts afresh.
func (m *Model) search(from fit, wide bool) fit {
	s := searcher{model: m, blur: leastSpread, best: from, bar: m.score(&from) - changePenalty}
	s.tryKnees()
	s.try(shape{workers: maxWorkers, roundTrip: from.roundTrip}, s.best.knee)
	s.climb()
	if !wide {
		return s.best
	}

	crowded, blur := m.attribute(shape{workers: maxWorkers}).crowded, 2*leastSpread
	m.evaluate(s.best.shape, s.best.knee, leastSpread)
	for _, p := range m.samples[max(len(m.samples)-blurredSamples, 0):] {
		blur = min(max(blur, math.Abs(p.residual)/3), mostBlur)
	}
	// Distance and a pool both let calls overlap, so each is given its best chance.
	for _, start := range [...]shape{{}, {roundTrip: m.fastest / 2}, {roundTrip: m.fastest}, {roundTrip: from.roundTrip, sliced: true}} {
		rough := m.survey(start, crowded, s.best.knee, blur)
		if rough.workers == 0 || rough.shape == s.best.shape {
			continue
		}
		fine := searcher{model: m, blur: leastSpread, bar: math.Inf(1)}
		if fine.try(rough.shape, rough.knee); fine.bar < s.bar+float64(len(m.samples)) { // or else it is too far behind to catch up
			fine.climb()
			s.offer(fine.best)
		}
	}
	return s.best
}

// survey looks over all numbers of workers. For a steady job only the exact shape scores well, so it blurs the likelihood until near ones do too.
func (m *Model) survey(guess shape, crowded int, knee, blur float64) fit {
	s := searcher{model: m, blur: blur, bar: math.Inf(1)}
	for guess.workers = 1; guess.workers < crowded; guess.workers += max(guess.workers*2/3, 1) {
		s.try(guess, knee)
	}
	if s.best.queued > 0 {
		s.tryWorkers()
		s.tryRoundTrips()
	}
	return s.best
}

func (s *searcher) climb() {
	if s.best.queued > 0 {
		s.tryWorkers()
		s.tryRoundTrips()
		s.tryContention()
	}
}

func (s *searcher) tryWorkers() {
	for step := max(s.best.workers/4, 1); step > 0; {
		from := s.best.shape
		for _, workers := range [...]int{from.workers + step, from.workers - step} {
			if guess := from; workers >= 1 && workers <= s.best.crowded {
				guess.workers = workers
				s.try(guess, s.best.knee)
			}
		}
		if s.best.shape == from {
			step /= 2
		}
	}
}

func (s *searcher) tryRoundTrips() {
	step, finest := s.model.fastest/4, (s.model.floor+s.model.fastest)*s.blur/4
	for range roundTripSteps {
		guess := s.best.shape
		for _, roundTrip := range [...]float64{guess.roundTrip + step, guess.roundTrip - step} {
			guess.roundTrip = min(max(roundTrip, 0), s.model.fastest)
			s.try(guess, s.best.knee)
		}
		if step /= 2; step < finest {
			return
		}
	}
}

func (s *searcher) tryContention() {
	guess := s.best.shape
	guess.sliced = !guess.sliced
	s.try(guess, s.best.knee)
	guess = s.best.shape
	for _, guess.crowding = range crowdings {
		s.try(guess, s.best.knee)
	}
}

func (s *searcher) tryKnees() {
	s.try(s.best.shape, math.Inf(1))
	top := s.model.largestPoint(s.model.largestPoint(math.Inf(1)) / kneeSpan)
	for knee := top; knee >= 2; knee /= 3 {
		s.try(s.best.shape, knee)
	}
	for _, factor := range kneeNudges {
		if knee := s.best.knee * factor; knee >= 2 && knee <= top*math.Sqrt(kneeSpan) {
			s.try(s.best.shape, knee)
		}
	}
}

// largestPoint is the most records, up to limit, of which the whole work is known.
func (m *Model) largestPoint(limit float64) (records float64) {
	for _, p := range m.points {
		if !p.isOpen && p.records <= limit {
			records = max(records, p.records)
		}
	}
	return records
}
