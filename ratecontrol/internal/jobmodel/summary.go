package jobmodel

import (
	"math"
	"math/bits"
)

const (
	// A class counts for this many calls at most, so that it can be outweighed. At the least weight it is only a hint.
	mostClassWeight, leastClassWeight = 16, 0.001
	// Each call that joins takes this share off the weight of every class.
	classDecay = 0.001
	// A latency must have a logarithm.
	leastSeconds = 1e-9
)

// summary is what the calls that have left the log said, by powers of two of their size.
// A lane under steady load makes calls of one size, which cannot tell the cost of a request from that of its records.
type summary [bits.UintSize]sizeClass

type sizeClass struct {
	weight  float64
	records float64
	alone   float64 // the latency of such a call if it does not wait
}

func (s *summary) add(records, alone float64) {
	alone = max(alone, leastSeconds)
	for i := range s {
		if c := &s[i]; c.weight > 0 {
			c.weight = max(c.weight*(1-classDecay), leastClassWeight)
		}
	}
	c := &s[bits.Len(uint(records))]
	if c.weight <= leastClassWeight {
		*c = sizeClass{weight: 1, records: records, alone: alone}
		return
	}
	c.weight = min(c.weight+1, mostClassWeight)
	c.records *= math.Pow(records/c.records, 1/c.weight)
	c.alone *= math.Pow(alone/c.alone, 1/c.weight)
}

// rescale follows a change in the job's speed, after which the old sizes are only a hint.
func (s *summary) rescale(factor, roundTrip float64) {
	for i := range s {
		if c := &s[i]; c.weight > 0 {
			c.weight, c.alone = leastClassWeight, min(c.alone, roundTrip)+factor*max(c.alone-roundTrip, 0)
		}
	}
}
