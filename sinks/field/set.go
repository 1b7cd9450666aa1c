package field

import (
	"bytes"
	"strconv"
)

// Set finds several fields in one pass over a record. It is not safe for concurrent use.
type Set struct {
	root    place
	joined  [2]map[string]*node // exact and folded: where keys with dots lead, by the path so far
	targets []target
	values  []Value
	guesses []guess // by rank, modulo their number, a power of two

	alike    *alike // nil until Stretches needs it
	flat     *flatKeys
	flatFrom uint64 // the number of the next record for which flat is worth a try

	record  uint64 // the number of the current record, from 1
	rank    int    // how many of its keys have been read
	missing int    // how many paths still lack an exact match in it

	unescaped, folded []byte // scratch space for a key

	complete bool   // some record had every path
	samples  []byte // the first records that lacked a path, a line each, for Check
}

type target struct {
	path            Path
	nested, literal place // literal is empty for a path without dots
	seen, ambiguous bool
}

const (
	spareGuesses = 32 // for keys that no path names
	scratchBytes = 256
	sampleBytes  = 16 << 10
	finished     = -1 // in place of an index: every path has been found
)

// NewSet returns a set of any number of paths, which may repeat.
func NewSet(paths ...Path) *Set {
	s := &Set{
		root:      place{&node{}, &node{}},
		unescaped: make([]byte, 0, scratchBytes),
		folded:    make([]byte, 0, scratchBytes),
		samples:   make([]byte, 0, sampleBytes),
	}
	for _, path := range paths {
		s.Add(path)
	}
	return s
}

// Seen reports whether any record so far has had the path with this index.
func (s *Set) Seen(index int) bool { return s.complete || s.targets[index].seen }

// Find returns the value of each path, in order. The next call reuses the slice.
func (s *Set) Find(record []byte) []Value {
	s.record++
	if s.flat != nil && s.record >= s.flatFrom {
		if s.flat.find(record, s.values) {
			s.complete, s.missing = true, 0
			return s.values
		}
		s.flatFrom = s.record + walksAfterMiss
	}
	s.rank, s.missing = 0, len(s.values)
	if i := skipSpace(record, 0); s.missing > 0 && i < len(record) && record[i] == '{' {
		s.walk(record, i, s.root)
	}
	if s.missing == 0 {
		s.complete = true
	} else {
		s.settle(record)
	}
	return s.values
}

// walk reads the object or array at record[i], and returns the index after it, or finished.
func (s *Set) walk(record []byte, i int, parent place) int {
	isObject := record[i] == '{'
	for index := 0; ; index++ {
		if i = skipSpace(record, i+1); i >= len(record) {
			return len(record)
		}
		var at place
		switch {
		case isObject && record[i] == '"':
			g := &s.guesses[s.rank&(len(s.guesses)-1)]
			if s.rank++; g.from == parent && g.begins(record[i:]) {
				at, i = g.to, i+g.length
			} else {
				at, i = s.readKey(record, i, parent, g)
			}
			if i = skipSpace(record, i); i >= len(record) {
				return len(record)
			}
		case isObject || record[i] == ']':
			return i + 1
		default:
			at = s.lookUp(parent, strconv.AppendInt(s.unescaped[:0], int64(index), 10))
		}

		start := i
		switch c := record[i]; {
		case c == '"':
			i = skipString(record, i)
		case c != '{' && c != '[':
			i = skipScalar(record, i)
		case at.folded == nil || at.folded.children == nil:
			i = skipContainer(record, i)
		default:
			if i = s.walk(record, i, at); i == finished {
				return finished
			}
		}

		if at.folded != nil {
			at.folded.note(s.record, start, i)
			if at.exact != nil && at.exact.note(s.record, start, i) {
				for _, slot := range at.exact.slots {
					s.values[slot] = record[start:i]
				}
				if s.missing -= len(at.exact.slots); s.missing == 0 {
					return finished
				}
			}
		}
		if i = skipSpace(record, i); i >= len(record) || record[i] != ',' {
			return min(i+1, len(record))
		}
	}
}

// readKey reads a key and its colon where the guess was wrong, and corrects the guess.
func (s *Set) readKey(record []byte, start int, parent place, g *guess) (at place, next int) {
	end := skipString(record, start)
	if next = skipSpace(record, end) + 1; next > len(record) {
		return at, len(record)
	}
	name := record[start+1 : end-1]
	if bytes.IndexByte(name, '\\') >= 0 {
		s.unescaped = appendUnescaped(s.unescaped[:0], name)
		name = s.unescaped
	}
	at = s.lookUp(parent, name)
	g.learn(record[start:next], parent, at)
	return at, next
}

func (s *Set) lookUp(parent place, name []byte) (at place) {
	s.folded = appendFolded(s.folded[:0], name)
	if at.folded = parent.folded.child(s.folded); at.folded != nil {
		at.exact = parent.exact.child(name)
	}
	return at
}

// settle fills in the paths that had no exact nested match.
func (s *Set) settle(record []byte) {
	unseen := false
	for slot := range s.targets {
		t := &s.targets[slot]
		var found *node
		switch nested, literal := t.nested.folded.countIn(s.record), t.literal.folded.countIn(s.record); {
		case t.nested.exact.countIn(s.record) > 0:
			found = t.nested.exact
		case t.literal.exact.countIn(s.record) > 0:
			found = t.literal.exact
		case nested+literal > 1:
			t.ambiguous = true
		case nested == 1:
			found = t.nested.folded
		case literal == 1:
			found = t.literal.folded
		}
		if s.values[slot] = nil; found != nil {
			s.values[slot], t.seen = record[found.start:found.end], true
		}
		unseen = unseen || !t.seen
	}
	if room := cap(s.samples) - len(s.samples) - 1; unseen && room > 0 {
		s.samples = append(append(s.samples, record[:min(len(record), room)]...), '\n')
	}
}
