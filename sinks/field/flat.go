package field

import (
	"encoding/binary"
	"math/bits"
)

// Most fields are at the top of their record, with no escape before them. There the record's quotes
// show where each member lies, so fields are found without reading the bytes in between.
const (
	// One bit stands for each key.
	maxFlatKeys = 64
	// After a record that was not so, this many are walked, since the next are likely to be alike.
	walksAfterMiss = 32
	// Quotes are looked for this much further than the last record needed, and at most so far.
	reachMargin, maxReach = 48, 2048
)

// flatKeys are paths of one name each.
type flatKeys struct {
	keys []flatKey
	// byShape has the keys that may have some length and first byte.
	byShape [256]uint64
	reach   int
	quotes  quoteList
}

type flatKey struct {
	name       string
	word, mask uint64 // of its first bytes
}

func shapeOf(length int, first byte) byte { return byte(length)<<4 + first }

// flatKeysOf is nil unless each path is one name, and the processor can find quotes quickly.
func flatKeysOf(targets []target) *flatKeys {
	if len(targets) > maxFlatKeys || !hasVectors {
		return nil
	}
	k := &flatKeys{reach: maxReach}
	for slot, t := range targets {
		if len(t.path.names) != 1 || t.path.text == "" {
			return nil
		}
		var first [8]byte
		size := copy(first[:], t.path.text)
		k.keys = append(k.keys, flatKey{t.path.text, binary.LittleEndian.Uint64(first[:]), ^uint64(0) >> (64 - 8*size)})
		k.byShape[shapeOf(len(t.path.text), first[0])] |= 1 << slot
	}
	return k
}

// find reports whether it found every key. If not, it has proved nothing.
func (k *flatKeys) find(record []byte, values []Value) bool {
	if len(record) == 0 || record[0] != '{' {
		return false
	}
	end := k.findWithin(record, values, k.reach)
	if end < 0 && k.reach < min(len(record), maxReach) {
		end = k.findWithin(record, values, maxReach)
	}
	if end >= 0 {
		k.reach = min(max(end+reachMargin, k.reach-max(k.reach/64, 1)), maxReach)
	}
	return end >= 0
}

// findWithin returns where the last of the values ends, or -1.
func (k *flatKeys) findWithin(record []byte, values []Value, reach int) int {
	quotes := k.quotes[:findQuotes(record[:min(len(record), reach)], &k.quotes)]
	missing := uint64(1)<<len(k.keys) - 1
	for q := 0; q+1 < len(quotes); {
		name, nameEnd := int(quotes[q])+1, int(quotes[q+1])
		start := nameEnd + 2
		if start >= len(record) || record[nameEnd+1] != ':' {
			return -1
		}
		if record[start] <= ' ' {
			if start = skipSpace(record, start); start == len(record) {
				return -1
			}
		}
		end := 0 // of a scalar, until it is wanted
		switch q += 2; record[start] {
		case '"':
			if q+1 >= len(quotes) {
				return -1
			}
			end, q = int(quotes[q+1])+1, q+2
		case '{', '[':
			for end = skipContainer(record, start); q < len(quotes) && int(quotes[q]) < end; {
				q++
			}
		}
		for slots := k.byShape[shapeOf(nameEnd-name, record[name])] & missing; slots != 0; slots &= slots - 1 {
			slot := bits.TrailingZeros64(slots)
			if !k.keys[slot].is(record, name, nameEnd) {
				continue
			}
			if end == 0 {
				end = skipScalar(record, start)
			}
			if values[slot], missing = record[start:end], missing&^(1<<slot); missing == 0 {
				return end
			}
		}
	}
	return -1
}

func (k *flatKey) is(record []byte, from, to int) bool {
	if to-from > 8 || from+8 > len(record) {
		return string(record[from:to]) == k.name
	}
	return to-from == len(k.name) && binary.LittleEndian.Uint64(record[from:from+8])&k.mask == k.word
}
