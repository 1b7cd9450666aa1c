package loadgen

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidegate/tidegate/loadgen/trace"
)

// Step is a rate, in records per second, that holds for a while.
type Step struct {
	Length time.Duration
	Rate   float64
}

// Steps is a [Load] of one rate after another.
type Steps []Step

// Length is how long the load lasts.
func (s Steps) Length() (length time.Duration) {
	for _, step := range s {
		length += step.Length
	}
	return length
}

// Records is how many records the load holds.
func (s Steps) Records() (records float64) {
	for _, step := range s {
		records += step.Rate * step.Length.Seconds()
	}
	return records
}

// Bins yields the steps with their times.
func (s Steps) Bins() iter.Seq[trace.Bin] {
	return func(yield func(trace.Bin) bool) {
		var start time.Duration
		for _, step := range s {
			if !yield(trace.Bin{Start: start, Length: step.Length, Rate: step.Rate}) {
				return
			}
			start += step.Length
		}
	}
}

// Resolution is 0: the records of a step are meant to come evenly.
func (Steps) Resolution() time.Duration { return 0 }

func (s Steps) mean() float64 { return s.Records() / s.Length().Seconds() }

// Scaled is the load squeezed or stretched to a mean rate and a length. Zero keeps either as it is.
func (s Steps) Scaled(mean float64, length time.Duration) Steps {
	rateFactor, timeFactor := 1.0, 1.0
	if mean > 0 && s.Records() > 0 {
		rateFactor = mean / s.mean()
	}
	if length > 0 {
		timeFactor = float64(length) / float64(s.Length())
	}
	scaled := make(Steps, len(s))
	var elapsed, scaledElapsed time.Duration
	for i, step := range s {
		elapsed += step.Length
		end := time.Duration(math.Round(float64(elapsed) * timeFactor))
		scaled[i], scaledElapsed = Step{end - scaledElapsed, step.Rate * rateFactor}, end
	}
	return scaled
}

func seconds(s float64) time.Duration { return time.Duration(math.Round(s * float64(time.Second))) }

// Wave holds the settings of the built-in shapes. Rates are in records per second.
type Wave struct {
	Low, High float64
	Period    time.Duration
	Length    time.Duration
}

// Constant holds the rate halfway between Low and High.
func (w Wave) Constant() Steps { return Steps{{w.Length, (w.Low + w.High) / 2}} }

// Sine swings from Low to High and back in each period.
func (w Wave) Sine() Steps {
	return w.sampled(w.Period/64, func(t time.Duration) float64 {
		return w.between((1 - math.Cos(2*math.Pi*float64(t)/float64(w.Period))) / 2)
	})
}

// Square spends the first half of each period at Low and the second at High.
func (w Wave) Square() Steps { return w.pulses(w.Period/2, w.High, w.Low) }

// Spikes stays at Low but for the last tenth of each period, at High.
func (w Wave) Spikes() Steps { return w.pulses(w.Period/10, w.High, w.Low) }

// Flushes is a client that gathers records at the mean of Low and High, and sends them all at the end of each period.
func (w Wave) Flushes() Steps {
	return w.pulses(finestTick, (w.Low+w.High)/2*float64(w.Period)/float64(finestTick), 0)
}

// Ramp goes straight from Low to High over the whole length. It falls if Low is the larger.
func (w Wave) Ramp() Steps {
	return w.sampled(w.Length/500, func(t time.Duration) float64 { return w.between(float64(t) / float64(w.Length)) })
}

// Random draws a rate between Low and High for each period.
func (w Wave) Random(seed uint64) Steps {
	random := rand.New(rand.NewPCG(seed, 0))
	return w.sampled(w.Period, func(time.Duration) float64 { return w.between(random.Float64()) })
}

func (w Wave) between(share float64) float64 { return w.Low + share*(w.High-w.Low) }

// sampled takes the rate at the middle of each step.
func (w Wave) sampled(step time.Duration, rate func(time.Duration) float64) (steps Steps) {
	step = max(step, finestTick)
	for t := time.Duration(0); t < w.Length; t += step {
		length := min(step, w.Length-t)
		steps = append(steps, Step{length, rate(t + length/2)})
	}
	return steps
}

func (w Wave) pulses(width time.Duration, high, low float64) (steps Steps) {
	period := max(w.Period, finestTick)
	for t := time.Duration(0); t < w.Length; t += period {
		rest := min(period-width, w.Length-t)
		steps = append(steps, Step{rest, low}, Step{min(width, w.Length-t-rest), high})
	}
	return steps
}
