package ratecontrol

import "math"

// predictor forecasts the arrival rate of the next period.
type predictor interface {
	observe(rate float64)
	predict() float64
}

// Forecast is a way to predict the arrival rate.
type Forecast string

// The forecasts. The last two are for measuring what the first adds.
const (
	ForecastOn   Forecast = "on"
	ForecastLast Forecast = "last" // the next period repeats the last
	ForecastOff  Forecast = "off"  // nothing is expected
)

func (f Forecast) predictor() predictor {
	switch f {
	case ForecastLast:
		return new(repeater)
	case ForecastOff:
		return nothing{}
	}
	return new(panel)
}

type repeater struct{ last float64 }

func (r *repeater) observe(rate float64) { r.last = rate }
func (r *repeater) predict() float64     { return r.last }

type nothing struct{}

func (nothing) observe(float64)  {}
func (nothing) predict() float64 { return 0 }

const (
	maxRhythmPeriods = 32
	// Another forecast is followed once its error is under this share of the simplest one's, over at least so many periods.
	clearLead, leastPeriods = 0.85, 8
)

// smoothings run from "the next period repeats the last" to a long average.
var smoothings = [...]float64{1, 0.5, 0.2, 0.05}

// panel runs several simple forecasts side by side and follows the one that has
// lately been best: levels for trends and noise, and rhythms, which expect what
// happened some periods ago, for clients that flush on a timer.
type panel struct {
	levels       [len(smoothings)]float64
	levelErrors  [len(smoothings)]float64
	history      [maxRhythmPeriods]float64 // newest first
	rhythmErrors [maxRhythmPeriods]float64
	periods      int
}

func (p *panel) observe(rate float64) {
	const memory = 0.97
	for i, smoothing := range smoothings {
		if p.periods == 0 {
			p.levels[i] = rate
		}
		p.levelErrors[i] = memory*p.levelErrors[i] + math.Abs(rate-p.levels[i])
		p.levels[i] += smoothing * (rate - p.levels[i])
	}
	for i, then := range p.history {
		if i >= p.periods { // too young to have a forecast of its own
			then = p.history[0]
		}
		p.rhythmErrors[i] = memory*p.rhythmErrors[i] + math.Abs(rate-then)
	}
	copy(p.history[1:], p.history[:])
	p.history[0] = rate
	p.periods++
}

func (p *panel) predict() float64 {
	// Among so many forecasts one is often ahead by luck, so it has to be well ahead of the simplest.
	forecast, leastError := p.levels[0], clearLead*p.levelErrors[0]
	if p.periods < leastPeriods {
		return forecast
	}
	for i, err := range p.levelErrors {
		if err < leastError {
			forecast, leastError = p.levels[i], err
		}
	}
	for i, err := range p.rhythmErrors {
		if err < clearLead*leastError {
			forecast, leastError = p.history[i], err/clearLead
		}
	}
	return forecast
}
