// Package trace reads recorded loads: a record for each event, counts for each interval, or rates.
//
// A [Reader] takes any number of files, in any order of time, and gives one [Trace].
// It never guesses between counts and rates: a column whose name says neither needs [Options.Per].
package trace

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"time"
)

// Kind is what the rows of a file stand for.
type Kind string

// The kinds.
const (
	Events Kind = "events" // each row is one record
	Counts Kind = "counts" // each row counts an interval, and an interval with no row is empty
	Rates  Kind = "rates"  // each row's rate holds until the next row
)

// Bin is a span of a load, with its rate in records per second.
type Bin struct {
	Start, Length time.Duration
	Rate          float64
}

// Trace is a recorded load. Its time runs from 0.
type Trace struct {
	kind       Kind
	meaning    string    // of its rows, in words
	start      time.Time // zero if the file has no dates
	resolution time.Duration
	length     time.Duration
	records    float64

	bins   []Bin // of counts and rates
	events tally // sorted
	first  int64 // the tick of the first event

	rateFactor, timeFactor float64
}

// Length is how long the load lasts.
func (t Trace) Length() time.Duration { return t.stretched(t.length) }

// Records is how many records the load holds.
func (t Trace) Records() float64 { return t.records * t.rateFactor * t.timeFactor }

// Resolution is the span within which the trace does not say when records came.
func (t Trace) Resolution() time.Duration { return t.stretched(t.resolution) }

// Start is the date of time 0, or zero if the trace has none or has been stretched.
func (t Trace) Start() time.Time {
	if t.timeFactor != 1 {
		return time.Time{}
	}
	return t.start
}

func (t Trace) stretched(span time.Duration) time.Duration {
	if t.timeFactor == 1 {
		return span
	}
	return time.Duration(math.Round(float64(span) * t.timeFactor))
}

// Bins yields the spans that hold records, in order.
func (t Trace) Bins() iter.Seq[Bin] {
	return func(yield func(Bin) bool) {
		emit := func(start, length time.Duration, rate float64) bool {
			from := t.stretched(start)
			return yield(Bin{from, max(t.stretched(start+length)-from, 1), rate * t.rateFactor})
		}
		for _, bin := range t.bins {
			if !emit(bin.Start, bin.Length, bin.Rate) {
				return
			}
		}
		perSecond := 1 / t.resolution.Seconds()
		for at, count := range t.events.all() {
			if !emit(time.Duration(at-t.first)*grain, t.resolution, float64(count)*perSecond) {
				return
			}
		}
	}
}

// Seconds is Bins with those that are shorter than a second added up by the second.
func (t Trace) Seconds() iter.Seq[Bin] {
	return func(yield func(Bin) bool) {
		var second Bin
		for bin := range t.Bins() {
			if bin.Length < time.Second {
				bin = Bin{bin.Start.Truncate(time.Second), time.Second, bin.Rate * bin.Length.Seconds()}
			}
			if bin.Start == second.Start && bin.Length == second.Length {
				second.Rate += bin.Rate
				continue
			}
			if second.Length > 0 && !yield(second) {
				return
			}
			second = bin
		}
		yield(second)
	}
}

// Scaled is the load with its rates and its times multiplied.
func (t Trace) Scaled(rates, times float64) Trace {
	t.rateFactor, t.timeFactor = t.rateFactor*rates, t.timeFactor*times
	return t
}

// Summary says what was read. Rates are in records per second.
type Summary struct {
	Kind              Kind    `json:"kind"`
	Records           int64   `json:"records"`
	SpanSeconds       float64 `json:"span_seconds"`
	MeanRate          float64 `json:"mean_rate"`
	PeakRate          float64 `json:"peak_rate"` // of the busiest second, or interval if those are longer
	ResolutionSeconds float64 `json:"resolution_seconds"`

	meaning string
}

// Summary describes the load as it is scaled.
func (t Trace) Summary() Summary {
	s := Summary{
		Kind: t.kind, meaning: t.meaning, Records: int64(math.Round(t.Records())), SpanSeconds: t.Length().Seconds(),
		MeanRate: t.Records() / t.Length().Seconds(), ResolutionSeconds: t.Resolution().Seconds(),
	}
	for second := range t.Seconds() {
		s.PeakRate = max(s.PeakRate, second.Rate)
	}
	s.PeakRate = max(math.Round(s.PeakRate*1e6)/1e6, s.MeanRate)
	return s
}

func (s Summary) String() string {
	return fmt.Sprintf("%s records over %s, read as %s: %s a second on average, %s at the peak, with a resolution of %s",
		Amount(float64(s.Records)), Span(s.SpanSeconds), s.meaning, Amount(s.MeanRate), Amount(s.PeakRate), Span(s.ResolutionSeconds))
}

func median(spans []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(spans))[(len(spans)-1)/2]
}
