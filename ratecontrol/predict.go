package ratecontrol

import "math"

// predictor forecasts the arrival rate of the next period.
type predictor interface {
	observe(rate float64)
	predict() float64
}

const maxRhythmPeriods = 32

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
	forecast, leastError := 0.0, math.Inf(1)
	for i, err := range p.levelErrors {
		if err < leastError {
			forecast, leastError = p.levels[i], err
		}
	}
	// Among so many rhythms one is often ahead by luck, so it has to be well ahead.
	leastError *= 0.7
	for i, err := range p.rhythmErrors {
		if err < leastError {
			forecast, leastError = p.history[i], err
		}
	}
	return forecast
}
