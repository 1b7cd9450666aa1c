package seqset

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASetMatchesAPlainList(t *testing.T) {
	for seed := range uint64(40) {
		random, want := rand.New(rand.NewPCG(seed, 0)), make([]bool, 6*pageSize)
		var s Set
		for range 60 {
			seq, count, member := random.IntN(3*pageSize), random.IntN([]int{3, 200, 3 * pageSize}[random.IntN(3)]), random.IntN(2) == 0
			s.change(uint64(seq), count, member)
			copy(want[seq:], slices.Repeat([]bool{member}, count))
		}
		clone := s.Clone()
		restored, ok := Of(clone.Pages())
		got, members, end := make([]bool, len(want)), 0, -1
		for seq, count := range restored.All() {
			ok = ok && int(seq) > end
			members, end = members+copy(got[seq:], slices.Repeat([]bool{true}, count)), int(seq)+count
		}
		if !ok || !slices.Equal(got, want) || s.Len() != members || s.Bytes() != restored.Bytes() {
			t.Fatalf("seed %d: %d members of %d, in %d bytes", seed, members, s.Len(), s.Bytes())
		}
	}
}

func TestScatteredMembersTakeAboutABitEach(t *testing.T) {
	const numbers = 1 << 20
	var s Set
	for seq := range uint64(numbers / 2) {
		s.Add(2*seq, 1)
	}
	scattered := s.Bytes()
	if s.Add(0, numbers); scattered > numbers/6 || s.Bytes() > numbers/50 {
		t.Errorf("%d bytes when scattered, and %d when consecutive", scattered, s.Bytes())
	}
}
