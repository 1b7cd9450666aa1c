package field

import "math/bits"

// Add appends a path to the set, and returns its index in what [Set.Find] returns from now on.
func (s *Set) Add(path Path) int {
	if s.complete {
		for i := range s.targets {
			s.targets[i].seen = true
		}
	}
	slot, t := len(s.targets), target{path: path}
	if len(path.names) > 0 {
		t.nested = s.root.add(path.names...)
		t.nested.exact.slots = append(t.nested.exact.slots, slot)
	}
	if len(path.names) > 1 {
		t.literal = s.root.add(path.text)
	}
	s.targets, s.values, s.complete = append(s.targets, t), append(s.values, nil), false
	s.flat = flatKeysOf(s.targets)
	// Guesses made so far may say that the new names lead nowhere.
	if size := 1 << bits.Len(uint(spareGuesses+2*len(s.targets))); size > len(s.guesses) {
		s.guesses = make([]guess, size)
	} else if s.record > 0 {
		clear(s.guesses)
	}
	return slot
}
