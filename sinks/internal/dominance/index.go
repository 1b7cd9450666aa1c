package dominance

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/tidegate/tidegate/sinks/internal/dominance/internal/kernel"
)

const (
	codeCount     = 256
	maxSampleSize = 1024
	fewCandidates = 8
)

// index lays candidates out for the kernel, in the order in which they came. Removed ones leave holes until a rebuild.
type index struct {
	dimensions int
	slots      []*candidate
	values     []float64 // slot by slot
	untils     []int64
	latest     []int64 // the largest Until of each slot and all before it
	codes      []byte
	alive      []uint64
	holes      int
	sieve      kernel.Sieve

	// Codes are ranks among quantiles of the candidates, so values may have any range and any skew.
	quantiles [][codeCount]uint64
	falseHits int
}

// noQuantiles is shared by all indexes that have had too few candidates to need their own.
var noQuantiles [MaxDimensions][codeCount]uint64

func newIndex(dimensions int) index {
	return index{dimensions: dimensions, quantiles: noQuantiles[:dimensions]}
}

func (x *index) valuesAt(slot int) []float64 { return x.values[slot*x.dimensions:][:x.dimensions] }

// encode searches all dimensions in step, without branches, so that their memory reads overlap.
func (x *index) encode(values []float64, probe kernel.Probe) {
	var keys, ranks [MaxDimensions]uint64
	quantiles := x.quantiles[:len(values)]
	for d, value := range values {
		keys[d] = orderKey(value)
	}
	for half := uint64(codeCount / 2); half > 0; half /= 2 {
		for d := range quantiles {
			rank := ranks[d%MaxDimensions]
			_, below := bits.Sub64(keys[d%MaxDimensions], quantiles[d][uint8(rank+half)], 0)
			ranks[d%MaxDimensions] = rank + half&(below-1)
		}
	}
	for d := range values {
		probe.Set(d, uint8(ranks[d])^0x80)
	}
}

// orderKey is an integer in the same order as the value. Adding 0 makes the two zeros one.
func orderKey(value float64) uint64 {
	key := math.Float64bits(value + 0)
	return key ^ (uint64(int64(key)>>63) | 1<<63)
}

func (x *index) add(c *candidate, values []float64, probe kernel.Probe) {
	c.slot = len(x.slots)
	block, lane := c.slot/kernel.BlockPoints, c.slot%kernel.BlockPoints
	if lane == 0 {
		if c.slot+kernel.BlockPoints > cap(x.slots) { // append alone would copy large arrays four times as often
			x.slots, x.values, x.codes = doubled(x.slots), doubled(x.values), doubled(x.codes)
			x.untils, x.latest = doubled(x.untils), doubled(x.latest)
		}
		x.codes = append(x.codes, make([]byte, x.dimensions*kernel.BlockPoints)...)
		x.alive = append(x.alive, 0)
	}
	for d, code := range probe {
		x.codes[(block*x.dimensions+d)*kernel.BlockPoints+lane] = byte(code)
	}
	x.alive[block] |= 1 << lane
	x.latest = append(x.latest, max(x.latestBefore(c.slot), c.Until))
	x.slots, x.values, x.untils = append(x.slots, c), append(x.values, values...), append(x.untils, c.Until)
}

// hits yields the slots that the codes cannot rule out, from the newest back.
func (x *index) hits(probe kernel.Probe) iter.Seq[int] {
	return func(yield func(slot int) bool) {
		group := x.sieve.Cover(x.codes, len(x.slots), x.dimensions)
		suspects := uint8(1<<(len(x.alive)-group*kernel.GroupBlocks) - 1) // all of the group that is not full yet
		for ; group >= 0; group, suspects = x.sieve.Sift(group, x.alive, probe) {
			for suspects != 0 {
				nth := bits.Len8(suspects) - 1
				block := group*kernel.GroupBlocks + nth
				suspects &^= 1 << nth
				for hits := kernel.Hits(x.codes, block, probe) & x.alive[block]; hits != 0; {
					lane := bits.Len64(hits) - 1
					if hits &^= 1 << lane; !yield(block*kernel.BlockPoints + lane) {
						return
					}
				}
			}
		}
	}
}

func doubled[T any](s []T) []T { return slices.Grow(s, len(s)) }

func (x *index) latestBefore(slot int) int64 {
	if slot == 0 {
		return math.MinInt64
	}
	return x.latest[slot-1]
}

func (x *index) remove(c *candidate) {
	x.alive[c.slot/kernel.BlockPoints] &^= 1 << (c.slot % kernel.BlockPoints)
	x.slots[c.slot] = nil
	x.holes++
}

// tidy closes holes and renews the quantiles once either has cost about as much as doing so will.
func (x *index) tidy(probe kernel.Probe) {
	stale := x.falseHits > 2*len(x.slots)+256 && len(x.slots)-x.holes > fewCandidates
	if !stale && x.holes <= len(x.slots)/4+kernel.BlockPoints {
		return
	}
	live := len(x.slots) - x.holes
	if !stale && live >= cap(x.slots)/4 && x.inOrder() {
		x.compact()
		return
	}
	// Points change places, or the arrays are far too large: build new ones.
	old := *x
	candidates := slices.DeleteFunc(x.slots, func(c *candidate) bool { return c == nil })
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(a.Until, b.Until) })
	if *x = (index{dimensions: x.dimensions, quantiles: x.quantiles}); stale {
		x.sample(candidates)
	}
	for _, c := range candidates {
		if stale {
			x.encode(c.Values, probe)
		} else {
			old.codesAt(c.slot, probe)
		}
		x.add(c, old.valuesAt(c.slot), probe)
	}
}

func (x *index) inOrder() bool {
	last := int64(math.MinInt64)
	for slot, c := range x.slots {
		if c == nil {
			continue
		}
		if x.untils[slot] < last {
			return false
		}
		last = x.untils[slot]
	}
	return true
}

// compact closes the holes among candidates that are in order. It reads none of them, since each would miss the cache.
func (x *index) compact() {
	const lanes = kernel.BlockPoints
	to, size := 0, x.dimensions*lanes
	for from, c := range x.slots {
		if c == nil {
			continue
		}
		if from != to {
			source, target := x.codes[from/lanes*size+from%lanes:], x.codes[to/lanes*size+to%lanes:]
			for i := 0; i < size; i += lanes {
				target[i] = source[i]
			}
			copy(x.valuesAt(to), x.valuesAt(from))
			x.slots[to], x.slots[from], x.untils[to], c.slot = c, nil, x.untils[from], to
		}
		x.latest[to] = x.untils[to]
		to++
	}
	blocks := (to + lanes - 1) / lanes
	x.slots, x.values, x.untils, x.latest = x.slots[:to], x.values[:to*x.dimensions], x.untils[:to], x.latest[:to]
	x.codes, x.alive, x.holes = x.codes[:blocks*size], x.alive[:blocks], 0
	x.sieve.Reset()
	for block := range x.alive {
		x.alive[block] = math.MaxUint64 >> max((block+1)*lanes-to, 0)
	}
}

func (x *index) codesAt(slot int, probe kernel.Probe) {
	first := slot/kernel.BlockPoints*x.dimensions*kernel.BlockPoints + slot%kernel.BlockPoints
	for d := range probe {
		probe[d] = uint32(x.codes[first+d*kernel.BlockPoints])
	}
}

func (x *index) sample(live []*candidate) {
	sample := make([]float64, min(len(live), maxSampleSize))
	x.quantiles = make([][codeCount]uint64, x.dimensions)
	for d := range x.dimensions {
		for i := range sample {
			sample[i] = live[i*len(live)/len(sample)].Values[d]
		}
		slices.Sort(sample)
		for rank := range codeCount {
			x.quantiles[d][rank] = orderKey(sample[rank*len(sample)/codeCount])
		}
	}
}
