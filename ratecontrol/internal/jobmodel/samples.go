package jobmodel

import (
	"math"
	"slices"
)

const (
	// A fit takes this many of the latest calls, and about as many of the older ones, which bounds its time.
	latestSamples = 64
	// A sample's weight halves with this many newer ones.
	halfLifeSamples = 64
	// Under this spread, a job's errors are the clock's and the network's, and go with the whole latency.
	steadySpread = 0.03
	// A residual within this many spreads is no outlier.
	usualSpreads = 5
	// A call within this many spreads of its expected time was not held up.
	unheldSpreads = 2.5
	// Hardly any call's work is more than this many spreads under the median.
	luckySpreads = 1.5
	// A wider spread than this is a sign of a wrong fit, and would allow no batch at all.
	mostSpread = 1.0
)

// sample is one point of a fit.
type sample struct {
	index           int // in the log
	records, weight float64
	leastWeight     float64 // which it keeps even as an outlier
	isOpen          bool    // its work is only what it has had so far
	work, expected  float64
	offset          float64 // added to each of those before their logarithms are taken
	residual        float64 // the difference of the logarithms
}

func (m *Model) entryOf(p *sample) *entry { return &m.log.entries[p.index] }

func (m *Model) counts(e *entry) bool {
	return !e.paused && e.start >= max(m.log.completeFrom, m.since)
}

// gather picks the samples, and reports whether there are any.
func (m *Model) gather() bool {
	m.samples = m.samples[:0]
	older := len(m.log.ended) - latestSamples
	stride := ID(max(older/latestSamples, 1))
	for i, id := range m.log.ended {
		if e := m.log.find(id); m.counts(e) && (i >= older || id%stride == 0) {
			m.samples, m.fastest = append(m.samples, sample{index: int(id - m.log.first), records: e.records}), min(m.fastest, e.latency())
		}
	}
	weight, decay := 1.0, math.Exp2(-1.0/halfLifeSamples)
	for i := range slices.Backward(m.samples) {
		m.samples[i].weight, weight = weight, weight*decay
	}
	m.visits = slices.Grow(m.visits[:0], len(m.log.entries))[:len(m.log.entries)]
	return len(m.samples) > 0
}

// attribute works out each point's work under a shape, and begins its fit.
func (m *Model) attribute(s shape) fit {
	f := fit{shape: s}
	m.log.replay(s, m.visits)
	// If a steady job's errors were measured against the work alone, a guess would gain by calling all else a wait.
	steadiness := min(steadySpread/m.spread, 1)
	offset := func(latency, work float64) float64 { return m.floor + steadiness*(latency-work) }
	visit := func(i int) *visit {
		if m.visits[i].ahead >= s.workers {
			f.queued++
		}
		f.crowded = max(f.crowded, m.visits[i].ahead+1)
		return &m.visits[i]
	}
	for i := range m.samples {
		p := &m.samples[i]
		v := visit(p.index)
		p.work, p.offset, f.misfit = v.work, offset(m.entryOf(p).latency(), v.work), f.misfit+p.weight*v.penalty
	}

	m.points = m.samples
	hint := m.spread * m.spread // the weight of a point that is known to within a factor of e
	for _, c := range m.summary {
		if work := max(c.alone-s.roundTrip, 0); c.weight > 0 {
			m.points = append(m.points, sample{records: c.records, weight: max(c.weight, hint), leastWeight: hint, work: work, offset: offset(c.alone, work)})
		}
	}
	// Without the open calls, the quick ones would speak for all.
	now := m.log.find(m.log.ended[len(m.log.ended)-1]).end
	for i := 0; i < len(m.log.entries); i += m.log.open/latestSamples + 1 {
		if e := &m.log.entries[i]; e.isOpen() && m.counts(e) && visit(i).work > 0 {
			work := m.visits[i].work
			m.points = append(m.points, sample{isOpen: true, records: e.records, weight: 1, work: work, offset: offset(now-e.start, work)})
		}
	}
	m.samples = m.points[:len(m.samples)]
	return f
}

// The rest of this file reads the residuals that the last evaluation left.

// workSpread is the spread of the work alone. Large calls count most, since only theirs can cost a deadline.
func (m *Model) workSpread(f *fit) float64 {
	var squares, weights float64
	for _, p := range m.samples {
		if scale := p.expected + m.floor; math.Abs(p.residual) < usualSpreads*f.spread {
			residual := min(math.Abs(math.Log((p.work+m.floor)/scale)), 2*mostSpread)
			squares, weights = squares+p.weight*scale*residual*residual, weights+p.weight*scale
		}
	}
	return min(max(math.Sqrt(squares/max(weights, m.floor)), f.spread), mostSpread)
}

// provenWorkers needs no shape. A call that was not held up must have been at work for the
// last part of its stay, and so must all the earlier calls that the job had then.
func (m *Model) provenWorkers(f *fit) int {
	most, held := 1, unheldSpreads*max(min(f.spread, m.best.spread), leastSpread)
	for _, p := range m.samples[max(len(m.samples)-latestSamples, 0):] {
		if p.residual <= held {
			atWork := m.entryOf(&p).end - min(p.work, p.expected*math.Exp(-luckySpreads*m.spread)) + m.floor/2
			most = max(most, 1+m.log.stillIn(p.index, atWork))
		}
	}
	return most
}

func (m *Model) noteSizes() {
	var records, weights float64
	for _, p := range m.samples {
		records, weights = records+p.weight*p.records, weights+p.weight
		if p.residual < usualSpreads*m.best.spread || !m.Known() {
			m.largest = max(m.largest, p.records)
		}
	}
	m.usualRecords = records / weights
}

// retire moves the oldest calls from the log to the summary.
func (m *Model) retire() {
	for _, p := range m.samples {
		if p.index < len(m.log.entries)-m.log.length() && math.Abs(p.residual) < usualSpreads*m.best.spread {
			m.summary.add(p.records, p.work+m.best.roundTrip)
		}
	}
	m.log.trim()
}
