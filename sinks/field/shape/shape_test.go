package shape

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTheKernelAgreesWithItsTwin(t *testing.T) {
	random, shaped := rand.New(rand.NewPCG(1, 1)), 0
	texts, numbers := []string{`""`, `"a"`, `"` + strings.Repeat("long", 13) + `"`}, []string{`0`, `-0.5`, `1234567890123456789.25`}
	var s shape // each round meets what the last has left in it
	for round := range 4000 {
		var p []byte
		for range 10 {
			p = append(p, `{"a_key_of_over_16_bytes":`+texts[random.IntN(3)]+`,"n":[`+numbers[random.IntN(3)]+`,false],"s":`+texts[random.IntN(3)]+"}\n"...)
		}
		if !s.learn(p[:bytes.IndexByte(p, "\n["[round%2])+1]) {
			t.Fatalf("nothing is learnt of %q", p)
		}
		p[random.IntN(len(p))] = "\x00\x1f\x7f\x80\n\"\\/:0.-e, }"[random.IntN(16)]
		maxBytes, maxLines := 100+random.IntN(200), random.IntN(12)
		marks, twinMarks := make([]uint32, maxLines*s.length), make([]uint32, maxLines*s.length)
		length, count := followVector(p, &s.steps, maxBytes, maxLines, marks, 1)
		twinLength, twinCount := followPortable(p, &s.steps, maxBytes, maxLines, twinMarks, 1)
		if length != twinLength || count != twinCount || !slices.Equal(marks[:count*s.length], twinMarks[:count*s.length]) {
			t.Fatalf("the kernel takes %d lines at %v, and its twin %d at %v, of %q", count, marks, twinCount, twinMarks, p)
		}
		shaped += count
	}
	if shaped < 5000 {
		t.Errorf("only %d lines had a shape", shaped)
	}
}
