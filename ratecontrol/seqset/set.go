// Package seqset is a set of sequence numbers. However scattered they are, it takes about a bit for each
// number from the lowest to the highest, and next to nothing where they are consecutive.
package seqset

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

const (
	pageWords = 64
	pageSize  = 64 * pageWords
	// A page's place in the list, which may be half empty, and its bits.
	pageBytes, bitsBytes = 80, 8 * pageWords
	// From looks no further, so that its cost does not grow with the set.
	longestRange = 256 * pageSize
)

// Page is a stretch of numbers that has some members. Checkpoints store it.
type Page struct {
	Index uint64
	Count int
	Bits  []uint64 // nil if all are members
}

// Set is empty at first.
type Set struct {
	pages            []Page // in order
	members, partial int
}

// Of makes a set of what Pages gave, and reports whether that is sound.
func Of(pages []Page) (s Set, ok bool) {
	for i, p := range pages {
		count := pageSize
		if p.Bits != nil {
			count, s.partial = 0, s.partial+1
		}
		for _, word := range p.Bits {
			count += bits.OnesCount64(word)
		}
		if count == 0 || count != p.Count || p.Bits != nil && len(p.Bits) != pageWords || i > 0 && p.Index <= pages[i-1].Index {
			return Set{}, false
		}
		s.members += count
	}
	s.pages = pages
	return s, true
}

// Pages belong to the set.
func (s *Set) Pages() []Page { return s.pages }

// Len is the number of members.
func (s *Set) Len() int { return s.members }

// Bytes is the set's memory.
func (s *Set) Bytes() int { return len(s.pages)*pageBytes + s.partial*bitsBytes }

// Clone shares nothing.
func (s *Set) Clone() Set {
	clone := Set{slices.Clone(s.pages), s.members, s.partial}
	for i, p := range clone.pages {
		clone.pages[i].Bits = slices.Clone(p.Bits)
	}
	return clone
}

// Add adds count numbers from seq on.
func (s *Set) Add(seq uint64, count int) { s.change(seq, count, true) }

// Remove undoes Add.
func (s *Set) Remove(seq uint64, count int) { s.change(seq, count, false) }

func (s *Set) search(index uint64) (int, bool) {
	if last := len(s.pages) - 1; last >= 0 && s.pages[last].Index == index {
		return last, true
	}
	return slices.BinarySearchFunc(s.pages, index, func(p Page, index uint64) int { return cmp.Compare(p.Index, index) })
}

func (s *Set) change(seq uint64, count int, member bool) {
	for count > 0 {
		from := int(seq % pageSize)
		to := min(from+count, pageSize)
		i, found := s.search(seq / pageSize)
		if !found && member {
			s.pages = slices.Insert(s.pages, i, Page{Index: seq / pageSize})
		}
		if found || member {
			s.changePage(i, from, to, member)
		}
		seq, count = seq+uint64(to-from), count-(to-from)
	}
}

func (s *Set) changePage(i, from, to int, member bool) {
	p := &s.pages[i]
	if p.Bits == nil {
		p.Bits, s.partial = make([]uint64, pageWords), s.partial+1
		for word := range p.Count / 64 {
			p.Bits[word] = ^uint64(0)
		}
	}
	for ; from < to; from = from/64*64 + 64 {
		word, mask := &p.Bits[from/64], ^uint64(0)>>(64-min(to-from, 64-from%64))<<(from%64)
		before := bits.OnesCount64(*word)
		if *word &^= mask; member {
			*word |= mask
		}
		gained := bits.OnesCount64(*word) - before
		p.Count, s.members = p.Count+gained, s.members+gained
	}
	if p.Count == pageSize || p.Count == 0 {
		p.Bits, s.partial = nil, s.partial-1
	}
	if p.Count == 0 && i == 0 {
		s.pages = s.pages[1:]
	} else if p.Count == 0 {
		s.pages = slices.Delete(s.pages, i, i+1)
	}
}

// next is the first place from at on that is a member, or is none. It is pageSize if there is no such place.
func (p *Page) next(at int, member bool) int {
	if p.Bits == nil && member {
		return at
	}
	for ; p.Bits != nil && at < pageSize; at = at/64*64 + 64 {
		word := p.Bits[at/64]
		if !member {
			word = ^word
		}
		if word >>= at % 64; word != 0 {
			return at + bits.TrailingZeros64(word)
		}
	}
	return pageSize
}

// From gives the first member that is not below seq, and how many are consecutive from it, up to about a million. count is 0 for none.
func (s *Set) From(seq uint64) (first uint64, count int) {
	i, _ := s.search(seq / pageSize)
	for _, p := range s.pages[i:] {
		base := p.Index * pageSize
		start := p.next(int(max(seq, base)-base), true)
		if count == 0 {
			first = base + uint64(start)
		} else if base+uint64(start) != first+uint64(count) || count >= longestRange {
			break
		}
		count += p.next(start, false) - start
	}
	return first, count
}

// All yields each range of From in turn. The set may change meanwhile.
func (s *Set) All() iter.Seq2[uint64, int] {
	return func(yield func(uint64, int) bool) {
		for seq, count := s.From(0); count > 0 && yield(seq, count); {
			seq, count = s.From(seq + uint64(count))
		}
	}
}
