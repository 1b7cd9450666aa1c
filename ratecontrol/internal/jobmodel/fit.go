package jobmodel

import "math"

const (
	// Residuals follow Student's t with this many degrees of freedom, so that one slow call spoils no fit.
	tailDegrees = 4.0
	// The spread is taken to be this before any call is seen, with the weight of one call.
	firstSpread = 0.1
	// No clock and no network is steadier than this.
	leastSpread = 0.006
	// The cost's terms use up about this many samples, which then say nothing of the spread.
	fittedTerms = 1.5
	// A call that is open at its median time will, on average, take about this many spreads longer.
	openSpreads = 0.6
	// Reweighted least squares has all but converged after this many steps.
	fitRounds = 2
)

// fit is a shape, the cost that goes best with it, and how well they explain the log.
type fit struct {
	shape
	cost
	spread  float64 // of the residuals
	misfit  float64 // negative log-likelihood
	queued  int     // calls that found every worker busy
	crowded int     // the most calls that were in the job at once
}

// evaluate fits a cost under a shape, with a spread of at least blur.
func (m *Model) evaluate(s shape, knee, blur float64) fit {
	f := m.attribute(s)
	first := leastSquares{knee: knee}
	for _, p := range m.points {
		if !p.isOpen { // errors are relative, but a point that is far too low must not get a huge weight
			scale := max(p.work, m.best.at(p.records)+m.best.roundTrip-s.roundTrip) + p.offset
			first.add(p.records, p.work, p.weight/(scale*scale))
		}
	}
	f.cost = first.solve()
	m.compare(&f.cost)
	var roots, weights float64
	for _, p := range m.samples { // a start that outliers hardly move
		roots, weights = roots+p.weight*math.Sqrt(math.Abs(p.residual)), weights+p.weight
	}
	f.spread = max(m.fitSpread(max(roots*roots/(weights*weights), blur)), blur)
	for range fitRounds {
		f.cost = m.refine(&f)
		m.compare(&f.cost)
		f.spread = max(m.fitSpread(m.fitSpread(f.spread)), blur)
	}

	f.misfit += math.Log(f.spread) + surprisal(firstSpread, f.spread)
	for _, p := range m.samples {
		f.misfit += p.weight * math.Log((p.work+p.offset)*f.spread)
	}
	for _, p := range m.points {
		f.misfit += p.weight * surprisal(p.residual, f.spread)
	}
	return f
}

// compare leaves in each point its residual from a cost.
func (m *Model) compare(c *cost) {
	for i := range m.points {
		p := &m.points[i]
		p.expected = c.at(p.records)
		if p.residual = math.Log((p.work + p.offset) / (p.expected + p.offset)); p.isOpen {
			p.residual = max(p.residual+openSpreads*m.best.spread, 0)
		}
	}
}

// surprisal is the negative logarithm of Student's density, but for its constant and its scale.
func surprisal(residual, spread float64) float64 {
	return (tailDegrees + 1) / 2 * math.Log(1+residual*residual/(spread*spread*tailDegrees))
}

// trust is the weight that Student's t gives a residual: near 1 for a usual one, near 0 for an outlier.
func trust(residual, spread float64) float64 {
	return (tailDegrees + 1) * spread * spread / (tailDegrees*spread*spread + residual*residual)
}

// refine takes one Gauss-Newton step on the residuals.
func (m *Model) refine(f *fit) cost {
	q := leastSquares{knee: f.knee}
	for _, p := range m.points {
		if scale := p.expected + p.offset; !p.isOpen || p.residual > 0 {
			q.add(p.records, p.expected+p.residual*scale, max(p.weight*trust(p.residual, f.spread), p.leastWeight)/(scale*scale))
		}
	}
	return q.solve()
}

func (m *Model) fitSpread(spread float64) float64 {
	squares, weights := trust(firstSpread, spread)*firstSpread*firstSpread, 0.0
	for _, p := range m.samples {
		squares, weights = squares+p.weight*trust(p.residual, spread)*p.residual*p.residual, weights+p.weight
	}
	return math.Sqrt(squares / (max(weights-fittedTerms, 0) + 1))
}
