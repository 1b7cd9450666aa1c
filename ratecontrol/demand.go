package ratecontrol

import "time"

const (
	binsPerDeadline, demandBins = 16, 1024
	shortestBin                 = 5 * time.Millisecond
	// A load's peak is expected again for between one and two of these spans, or of its whole history if that is longer.
	peakMemory = time.Minute
)

// Demand is the capacity that would keep every record within T, over the capacity that there is. It is 0 until that is known.
type Demand struct {
	Now  float64 `json:"now"`
	Peak float64 `json:"peak"` // that the load is expected to come to
}

// arrivals is the recent load, with what was shed.
type arrivals struct {
	counts  [demandBins]float64
	width   time.Duration
	current int64 // the bin that is filling

	peaks    [2]float64 // of the needed capacity, in this span and in the one before
	peakSpan int64
}

func (d *Dispatcher) countArrivals(records int) {
	d.turnBins(d.now)
	d.arrivals.counts[d.arrivals.current%demandBins] += float64(records)
}

func (d *Dispatcher) turnBins(now time.Duration) {
	a, width := &d.arrivals, max(d.config.Deadline/binsPerDeadline, shortestBin)
	bin := int64(now/width) + demandBins // so that none before it is negative
	if width != a.width {
		*a = arrivals{width: width, current: bin}
	}
	if bin <= a.current {
		return
	}
	a.peaks[0] = max(a.peaks[0], d.neededRate())
	for i := range min(bin-a.current, demandBins) {
		a.counts[(bin-i)%demandBins] = 0
	}
	span := int64(now / max(peakMemory, width*demandBins))
	for range min(span-a.peakSpan, int64(len(a.peaks))) {
		a.peaks = [2]float64{0, a.peaks[0]}
	}
	a.current, a.peakSpan = bin, span
}

// neededRate is the least capacity that has the newest records done in time: all that came in any span up to now must be done in that span
// and the usable part of T. Once a burst is over, what it needed no longer counts.
func (d *Dispatcher) neededRate() float64 {
	a := &d.arrivals
	slack := max(d.usableTime(), d.config.Deadline/4).Seconds()
	var records, needed, lately float64
	for i := range int64(demandBins) {
		records += a.counts[(a.current-i)%demandBins]
		span := (time.Duration(i+1) * a.width).Seconds()
		if needed = max(needed, records/(span+slack)); i == binsPerDeadline {
			lately = records / slack
		}
	}
	return min(needed, lately)
}

// Demand reads how far the job's capacity is from what the load needs.
func (d *Dispatcher) Demand(now time.Duration) Demand {
	d.turnBins(now)
	capacity := d.plan.capacityRate
	if capacity <= 0 {
		return Demand{}
	}
	needed := d.neededRate()
	return Demand{Now: needed / capacity, Peak: max(needed, d.arrivals.peaks[0], d.arrivals.peaks[1]) / capacity}
}
