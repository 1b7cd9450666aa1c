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
		t.literal = s.addJoined(path)
	}
	s.targets, s.values, s.complete = append(s.targets, t), append(s.values, nil), false
	s.flat, s.alike = flatKeysOf(s.targets), nil
	// Guesses made so far may say that the new names lead nowhere.
	if size := 1 << bits.Len(uint(spareGuesses+2*len(s.targets))); size > len(s.guesses) {
		s.guesses = make([]guess, size)
	} else if s.record > 0 {
		clear(s.guesses)
	}
	return slot
}

// addJoined adds the spellings of a path in which some key holds a dot, and returns where they all end.
func (s *Set) addJoined(path Path) place {
	if s.joined[0] == nil {
		s.joined = [2]map[string]*node{{}, {}}
	}
	joined := func(to int) place {
		return place{nodeAt(s.joined[0], path.join(0, to)), nodeAt(s.joined[1], folded(path.join(0, to)))}
	}
	link := func(parent place, from, to int) {
		parent.exact.link(path.join(from, to), joined(to).exact)
		parent.folded.link(folded(path.join(from, to)), joined(to).folded)
	}
	for from, to := range path.keys {
		if to-from > 1 {
			link(s.root.add(path.names[:from]...), from, to)
		}
		if from > 1 && len(path.names) <= maxJoinedNames {
			link(joined(from), from, to)
		}
	}
	return joined(len(path.names))
}
