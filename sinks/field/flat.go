package field

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// Most records are flat and have no escapes, at least as far as the fields that are looked for. There, a
// name in quotes before a colon can only be a key, so fields are found by their colons without reading the rest.
const (
	// One bit stands for each key.
	maxFlatKeys = 8
	// After a record that was not so, this many are walked, since the next are likely to be alike.
	walksAfterMiss = 32
)

// flatKeys are paths of one name each.
type flatKeys struct {
	quoted []string
	// byEnding has, for the last two characters before a closing quote, the keys that may end so.
	byEnding [256]uint8
}

func endingOf(secondLast, last byte) byte { return secondLast<<3 + last }

// flatKeysOf is nil unless each path is a plain word, which no text between two strings could spell.
func flatKeysOf(targets []target) *flatKeys {
	keys := new(flatKeys)
	for slot, t := range targets {
		if slot >= maxFlatKeys || len(t.path.names) != 1 || strings.ContainsAny(t.path.text, "\"\\,:{}[] \t\r") {
			return nil
		}
		quoted := `"` + t.path.text + `"`
		keys.quoted = append(keys.quoted, quoted)
		keys.byEnding[endingOf(quoted[len(quoted)-3], quoted[len(quoted)-2])] |= 1 << slot
	}
	return keys
}

// find reports whether it found every key. If not, it has proved nothing.
func (k *flatKeys) find(record []byte, values []Value) bool {
	missing := uint8(1<<len(k.quoted) - 1)
	for from := len(`{"a"`); ; {
		colon := k.nextCandidate(record, from, missing)
		if colon < 0 {
			return false
		}
		for slots := k.byEnding[endingOf(record[colon-3], record[colon-2])] & missing; slots != 0; slots &= slots - 1 {
			slot := bits.TrailingZeros8(slots)
			if quoted := k.quoted[slot]; colon < len(quoted) || string(record[colon-len(quoted):colon]) != quoted {
				continue
			}
			start := skipSpace(record, colon+1)
			if start == len(record) {
				return false
			}
			values[slot], missing = record[start:skipValue(record, start)], missing&^(1<<slot)
		}
		if missing == 0 {
			return record[0] == '{' && bytes.IndexByte(record[1:colon], '{') < 0 && bytes.IndexByte(record[:colon], '\\') < 0
		}
		from = colon + 1
	}
}

// nextCandidate is the next colon that may follow a missing key, or -1 at the end or at one that may follow any.
func (k *flatKeys) nextCandidate(record []byte, from int, missing uint8) int {
	const lowBits = 0x7f * eachByte
	for ; from < len(record) && len(record) >= 8; from += 8 {
		at := min(from, len(record)-8)
		word := binary.LittleEndian.Uint64(record[at:])>>(8*uint(from-at)&63) ^ ':'*eachByte
		for colons := ^((word&lowBits + lowBits) | word | lowBits); colons != 0; colons &= colons - 1 {
			colon := from + bits.TrailingZeros64(colons)>>3
			switch before := record[colon-3 : colon]; {
			case before[2] <= ' ':
				return -1
			case k.byEnding[endingOf(before[0], before[1])]&missing != 0:
				return colon
			}
		}
	}
	return -1
}
