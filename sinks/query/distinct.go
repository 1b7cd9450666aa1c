package query

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

const integerKeyBytes = 9

// distinctSet is the values in a window, by their keys.
type distinctSet struct {
	// Each value has the last pane that has it.
	lastPane  map[string]int64
	sightings []sighting // in order of pane

	// In a window of one pane, integers but for 0 are here: a hash table with 0 for a free place.
	integers []uint64
	count    int
	pane     int64
}

type sighting struct {
	pane  int64
	value string
}

// integerSeed keeps a sender from choosing values that collide.
var integerSeed = rand.Uint64() | 1

func (d *distinctSet) size() int { return len(d.lastPane) + d.count }

func (d *distinctSet) add(key []byte, pane int64, onePane bool) (grownBytes int) {
	if onePane && expr.Kind(key[0]) == expr.Int && binary.LittleEndian.Uint64(key[1:]) != 0 {
		if d.pane = pane; d.addInteger(binary.LittleEndian.Uint64(key[1:])) {
			return distinctBytes + integerKeyBytes
		}
		return 0
	}
	if last, seen := d.lastPane[string(key)]; seen && last >= pane {
		return 0
	}
	if d.lastPane == nil {
		d.lastPane = map[string]int64{}
	}
	fresh, i := sighting{pane, string(key)}, len(d.sightings)
	for i > 0 && d.sightings[i-1].pane > pane {
		i--
	}
	d.lastPane[fresh.value], d.sightings = pane, slices.Insert(d.sightings, i, fresh)
	return distinctBytes + len(key)
}

func (d *distinctSet) addInteger(value uint64) (isNew bool) {
	if 4*d.count >= 3*len(d.integers) {
		old := d.integers
		d.integers, d.count = make([]uint64, max(2*len(old), 8)), 0
		for _, value := range old {
			if value != 0 {
				d.addInteger(value)
			}
		}
	}
	high, low := bits.Mul64(value^integerSeed, 0x9e3779b97f4a7c15)
	for place := high ^ low; ; place++ {
		switch held := &d.integers[place&uint64(len(d.integers)-1)]; *held {
		case value:
			return false
		case 0:
			*held, d.count = value, d.count+1
			return true
		}
	}
}

func (d *distinctSet) expire(first int64) (freedBytes int) {
	if d.pane < first {
		freedBytes, d.integers, d.count = d.count*(distinctBytes+integerKeyBytes), nil, 0
	}
	for ; len(d.sightings) > 0 && d.sightings[0].pane < first; d.sightings = d.sightings[1:] {
		old := d.sightings[0]
		if d.lastPane[old.value] == old.pane {
			delete(d.lastPane, old.value)
		}
		d.sightings[0], freedBytes = sighting{}, freedBytes+distinctBytes+len(old.value)
	}
	return freedBytes
}

func (d *distinctSet) save() []savedSighting {
	saved := each(d.sightings, func(s sighting) savedSighting { return savedSighting{s.pane, s.value} })
	for _, value := range d.integers {
		if value != 0 {
			saved = append(saved, savedSighting{d.pane, string(expr.OfInt(int64(value)).AppendKey(nil))})
		}
	}
	return saved
}

func loadDistinct(sightings []savedSighting, onePane bool) (d distinctSet) {
	for _, s := range sightings {
		if key := expr.Rekey(s.Value); len(key) >= 2 {
			d.add([]byte(key), s.Pane, onePane && len(key) == integerKeyBytes)
		}
	}
	return d
}
