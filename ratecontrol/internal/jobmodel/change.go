package jobmodel

import "math"

// A shift in the job's speed is found by a cumulative sum of the latest residuals, in units of their spread.
const (
	shiftDrift   = 0.6 // taken off each, so that noise sums to nothing
	shiftClip    = 6.0 // the most that one call adds
	shiftHeeded  = 5.0 // from here on, predictions follow the latest calls
	shiftCertain = 12.0
	// The least unit. A smaller shift is left to the ordinary forgetting, however steady the job.
	leastShift = 0.04
	// Before this many samples there is no speed to shift from.
	settledSamples = 6
	// A shift makes the job seem no more than this many times faster. Calls under this part of the usual one hardly count.
	mostSpeedUp = 8.0
	// A call this many times the largest that the cost explains, or twice over the usual one, tests the cost and not the speed.
	unusualFactor = 1.5
)

// shift is a run of the latest calls that were all slower, or all faster, than the model expects.
type shift struct {
	evidence float64
	factor   float64
	first    int // in the samples
	later    int // of them, those that started after the first had ended
}

// flux is a shift that may yet turn out to be a pause.
type flux struct {
	factor   float64 // 0 if there is none
	from, to float64 // the ends of its calls
}

// follow fits the log, unless the job is in flux. A shift is first taken for the model's own
// fault if that is possible, then for a pause, and for a change only when it lasts.
func (m *Model) follow(surprised bool) (_ fit, ok bool) {
	s, was := m.latestShift(), m.flux
	m.flux = flux{}
	// A call that beats the round trip shows that to be wrong, whatever the job's speed.
	if s.evidence < shiftHeeded || m.fastest+m.floor < m.best.roundTrip {
		m.markPause(was)
		if !m.gather() {
			return fit{}, false
		}
		return m.improve(surprised), true
	}
	if m.novel(&m.samples[s.first]) {
		m.surveyGap /= 2
		if f := m.improve(true); m.explains(&f, s) {
			return f, true
		}
	}
	// A pause holds up only the calls that are out at the time.
	run := m.samples[s.first:]
	if s.evidence < shiftCertain || 4*s.later < len(run) {
		m.flux = flux{factor: s.factor, from: m.entryOf(&run[0]).end, to: m.entryOf(&run[len(run)-1]).end}
		return fit{}, false
	}
	m.forgetBefore(s)
	return m.improve(true), true
}

func (m *Model) latestShift() (s shift) {
	m.attribute(m.current())
	m.compare(&m.best.cost)
	newest := len(m.samples) - 1
	unit, sum := math.Copysign(max(m.best.spread, leastShift), m.samples[newest].residual), 0.0
	for i := newest; i >= 0 && sum >= 0; i-- {
		if sum += min(m.samples[i].residual/unit, shiftClip) - shiftDrift; sum > s.evidence {
			s.evidence, s.first = sum, i
		}
	}
	// Nothing is lost by waiting for a second quick call.
	quick := unit < 0 && (s.first == newest || m.unusual(m.samples[s.first].records))
	if quick || s.first < settledSamples && m.Learning() {
		return shift{}
	}

	var usual float64
	for _, p := range m.samples {
		usual += (p.expected + m.floor) / (mostSpeedUp * float64(len(m.samples)))
	}
	// Calls that were under way when the job changed show only a part of the change, so later ones speak if there are any.
	var all, later struct{ work, expected float64 }
	noticed := m.entryOf(&m.samples[s.first]).end
	for i, p := range m.samples[s.first:] {
		if m.entryOf(&p).start >= noticed {
			later.work, later.expected, s.later = later.work+p.work, later.expected+p.expected, s.later+1
		}
		if 2*i >= newest-s.first {
			all.work, all.expected = all.work+p.work, all.expected+p.expected
		}
	}
	if s.later > 0 {
		all = later
	}
	s.factor = max((all.work+usual)/(all.expected+usual), 1/mostSpeedUp)
	return s
}

// novel reports whether a call went beyond what the model is sure of.
func (m *Model) novel(p *sample) bool {
	passedQueue := p.residual < 0 && m.visits[p.index].ahead >= m.best.workers
	return m.unusual(p.records) || passedQueue || !m.bounded || m.best.queued < convincingWaits
}

func (m *Model) unusual(records float64) bool {
	return records > unusualFactor*min(m.largest, unusualFactor*m.usualRecords)
}

// explains reports whether the last evaluation leaves next to nothing of a shift, and did not hide it in a wider spread.
func (m *Model) explains(f *fit, s shift) bool {
	const toleratedShare = 1.0 / 8
	left, run := 0.0, m.samples[s.first:]
	for _, p := range run {
		if p.residual*(s.factor-1) > 0 && math.Abs(p.residual) > unheldSpreads*max(f.spread, leastShift) {
			left++
		}
	}
	return left < toleratedShare*float64(len(run)) && f.spread < 2*max(m.best.spread, leastShift)
}

// markPause takes out of the fit the calls of a shift that has passed, or they would look like a queue.
func (m *Model) markPause(f flux) {
	for i := range m.log.entries {
		if e := &m.log.entries[i]; f.factor != 0 && e.end >= f.from && e.end <= f.to && !m.unusual(e.records) {
			e.paused = true
		}
	}
}

// forgetBefore keeps of the old job only its shape, and a hint at its cost.
func (m *Model) forgetBefore(s shift) {
	for _, p := range m.samples[:s.first] {
		m.summary.add(p.records, m.best.at(p.records)+m.best.roundTrip)
	}
	m.summary.rescale(s.factor, m.best.roundTrip)
	for i := range m.best.terms {
		m.best.terms[i] *= s.factor
	}
	m.since = m.entryOf(&m.samples[s.first]).end
	m.changes, m.fastest, m.bounce = m.changes+1, math.Inf(1), 0
	m.gather()
}
