package loadgen

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tidegate/tidegate/loadgen/trace"
)

// Load is a rate over time: [Steps], or a [trace.Trace].
type Load interface {
	Length() time.Duration
	Records() float64
	// Bins yields spans in order of time. No record comes between them.
	Bins() iter.Seq[trace.Bin]
	// Resolution is the span within which the load does not say when its records come.
	Resolution() time.Duration
}

// finestTick is the grain of a schedule.
const finestTick = time.Millisecond

// schedule yields each tick at which records are due, and how many.
type schedule = iter.Seq2[time.Duration, int]

// evenly spreads the records of each bin.
func evenly(bins iter.Seq[trace.Bin], tick time.Duration) schedule {
	return func(yield func(time.Duration, int) bool) {
		var before float64 // records due before the bin
		due, next := 0, tick
		emit := func(total float64) bool {
			count := int(total+1e-6+total*1e-12) - due
			due += count
			return count == 0 || yield(next, count)
		}
		for bin := range bins {
			if next <= bin.Start {
				if !emit(before) {
					return
				}
				next = bin.Start.Truncate(tick) + tick
			}
			for end := bin.Start + bin.Length; next <= end; {
				total := before + bin.Rate*(next-bin.Start).Seconds()
				if !emit(total) {
					return
				}
				idleSeconds := min((float64(due+1)-total)/bin.Rate, (end - next).Seconds())
				next += max(seconds(idleSeconds).Truncate(tick), tick)
			}
			before += bin.Rate * bin.Length.Seconds()
		}
		emit(before)
	}
}

// scattered puts each record of a bin at a random tick of it. A bin's count is known, but that of a part of one is drawn.
func scattered(bins iter.Seq[trace.Bin], resolution, tick time.Duration, seed uint64) iter.Seq[trace.Bin] {
	return func(yield func(trace.Bin) bool) {
		random := rand.New(rand.NewPCG(seed, 2))
		for bin := range bins {
			records := bin.Rate * bin.Length.Seconds()
			left := math.Floor(records + random.Float64())
			if bin.Length < resolution/2 {
				left = poisson(random, records)
			}
			for at, ticks := bin.Start, math.Ceil(float64(bin.Length)/float64(tick)); left > 0; {
				skipped, count := nextScattered(random, left, ticks)
				at, ticks, left = at+time.Duration(skipped)*tick, ticks-skipped-1, left-count
				if !yield(trace.Bin{Start: at, Length: tick, Rate: count / tick.Seconds()}) {
					return
				}
				at += tick
			}
		}
	}
}

// manyRecords is the mean from which a count is about normally distributed.
const manyRecords = 30

// nextScattered draws how many ticks pass before the first that gets any of the records, and how many it gets.
func nextScattered(random *rand.Rand, records, ticks float64) (skipped, count float64) {
	if mean := records / ticks; mean > manyRecords {
		return 0, min(max(math.Round(mean+random.NormFloat64()*math.Sqrt(mean*(1-1/ticks))), 1), records)
	}
	// The earliest of n uniform draws, n at a time.
	earliest := func(from, n float64) float64 { return from - (ticks-from)*math.Expm1(-random.ExpFloat64()/n) }
	at := earliest(0, records)
	skipped = min(math.Floor(at), ticks-1)
	for count = 1; count < records; count++ {
		if at = earliest(at, records-count); at >= skipped+1 && skipped+1 < ticks {
			break
		}
	}
	return skipped, count
}

func poisson(random *rand.Rand, mean float64) (count float64) {
	if mean > manyRecords {
		return max(math.Round(mean+random.NormFloat64()*math.Sqrt(mean)), 0)
	}
	for sum := random.ExpFloat64(); sum < mean; sum += random.ExpFloat64() {
		count++
	}
	return count
}
