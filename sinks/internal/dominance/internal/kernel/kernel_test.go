package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

// hitsPlainly compares the codes without their low bits.
func hitsPlainly(codes []byte, block int, probe Probe, lowBits int) (hits uint64) {
	for point := range BlockPoints {
		var above, below bool
		for dimension, p := range probe {
			c, p := int8(codes[(block*len(probe)+dimension)*BlockPoints+point])>>lowBits, int8(p)>>lowBits
			above, below = above || c > p, below || c < p
		}
		if !above || !below {
			hits |= 1 << point
		}
	}
	return hits
}

func drawCodes(random *rand.Rand, blocks int) ([]byte, Probe) {
	probe, spread := make(Probe, 1+random.IntN(16)), []int{2, 5, 256}[random.IntN(3)]
	codes := make([]byte, blocks*len(probe)*BlockPoints)
	code := func() byte { return byte(126 + random.IntN(spread)) }
	for i := range codes {
		codes[i] = code()
	}
	for i := range probe {
		probe.Set(i, code())
	}
	return codes, probe
}

func TestCompareAgreesWithItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	value := func() float64 { return []float64{-math.MaxFloat64, math.Copysign(0, -1), 0, 5e-324}[random.IntN(4)] }
	for range 500 {
		block, values := make([]Column, 1+random.IntN(16)), []float64{}
		for d := range block {
			values = append(values, value())
			for point := range BlockPoints {
				block[d][point] = value()
			}
		}
		atMost, atLeast := Compare(block, values)
		if wantMost, wantLeast := comparePlainly(block, values); atMost != wantMost || atLeast != wantLeast {
			t.Fatalf("%x and %x, want %x and %x", atMost, atLeast, wantMost, wantLeast)
		}
	}
}

func TestHitsMatchAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 3000 {
		codes, probe := drawCodes(random, 2)
		chosen, portable := Hits(codes, 1, probe), hitsByWords(codes[len(codes)/2:], probe)
		if want := hitsPlainly(codes, 1, probe, 0); chosen != want || portable != want {
			t.Fatalf("round %d: hits %x, and the twin's %x; want %x", round, chosen, portable, want)
		}
	}
}

func TestTheSieveMatchesAPlainLoop(t *testing.T) {
	random, skips := rand.New(rand.NewPCG(1, 1)), 0
	var sieve Sieve // each round meets what the last has left in it
	for round := range 600 {
		alive := make([]uint64, random.IntN(5*GroupBlocks))
		for i := range alive {
			alive[i] = 1 << random.IntN(BlockPoints+16)
		}
		codes, probe := drawCodes(random, len(alive))
		sieve.Reset()
		sieve.Cover(codes, len(alive)*BlockPoints/2, len(probe))
		end := sieve.Cover(codes, len(alive)*BlockPoints, len(probe))
		wantGroup, wantBlocks := -1, uint8(0)
		for block := end*GroupBlocks - 1; block >= max(wantGroup, 0)*GroupBlocks; block-- {
			if hitsPlainly(codes, block, probe, 4)&alive[block] != 0 {
				wantGroup, wantBlocks = block/GroupBlocks, wantBlocks|1<<(block%GroupBlocks)
			}
		}
		group, blocks := sieve.Sift(end, alive, probe)
		twinGroup, twinBlocks := siftByWords(sieve.ladders, alive[:end*GroupBlocks], probe)
		if end != len(alive)/GroupBlocks || group != wantGroup || blocks != wantBlocks || twinGroup != wantGroup || twinBlocks != wantBlocks {
			t.Fatalf("round %d: %08b in group %d of %d, and the twin %08b in %d; want %08b in %d", round, blocks, group, end, twinBlocks, twinGroup, wantBlocks, wantGroup)
		}
		if 0 <= group && group < end-1 {
			skips++
		}
	}
	if skips < 10 {
		t.Errorf("only %d rounds had hits behind a group without any", skips)
	}
}
