package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

func scanPlainly(codes []byte, alive []uint64, probe Probe) (block int, hits uint64) {
	for block = len(alive) - 1; block >= 0; block-- {
		for point := range BlockPoints {
			var above, below bool
			for dimension, p := range probe {
				c := int8(codes[(block*len(probe)+dimension)*BlockPoints+point])
				above, below = above || c > int8(p), below || c < int8(p)
			}
			if !above || !below {
				hits |= 1 << point & alive[block]
			}
		}
		if hits != 0 {
			break
		}
	}
	return block, hits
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

func TestEachKernelMatchesAPlainLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 3000 {
		probe, alive := make(Probe, 1+random.IntN(16)), make([]uint64, random.IntN(5))
		codes, spread := make([]byte, len(alive)*len(probe)*BlockPoints), []int{2, 5, 256}[round%3]
		code := func() byte { return byte(126 + random.IntN(spread)) }
		for i := range codes {
			codes[i] = code()
		}
		for i := range probe {
			probe.Set(i, code())
		}
		for i := range alive {
			alive[i] = random.Uint64() & random.Uint64()
		}
		wantBlock, wantHits := scanPlainly(codes, alive, probe)
		for name, scan := range map[string]func([]byte, []uint64, Probe) (int, uint64){"chosen": Scan, "portable": scanWords} {
			if block, hits := scan(codes, alive, probe); block != wantBlock || hits != wantHits {
				t.Fatalf("round %d, %s kernel: block %d, hits %x; want %d, %x", round, name, block, hits, wantBlock, wantHits)
			}
		}
	}
}
