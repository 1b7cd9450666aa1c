package field

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestTheFlatSearchAgreesWithTheWalk(t *testing.T) {
	if !hasVectors {
		t.Skip("this processor only walks")
	}
	keys := []string{`"a"`, `"A"`, `"status"`, `"long_status"`, `"a_long_status"`, `"x\"a"`, `"\u0061"`, `":"`, `"b"`}
	values := []string{`1`, `-2.5e3`, `null`, `"a"`, `":"`, `"\"a\":7"`, `"12:30 :"`, `{"a":3}`, `["a",{"status":4}]`, `["a"]`, `""`}
	random, flat := rand.New(rand.NewPCG(1, 1)), 0
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 20_000 {
		var members []string
		for range random.IntN(6) {
			members = append(members, pick(keys...)+pick(":", ":", ":", ": ", " :")+pick(values...))
		}
		record := []byte("{" + strings.Join(members, pick(",", ", ")) + "}")
		_, paths := editorOf(t, pick("a", "status", "long_status"), pick("a", "a", "b"))
		quick, slow := NewSet(paths...), NewSet(paths...)
		slow.flat = nil
		if got, want := quick.Find(record), slow.Find(record); !reflect.DeepEqual(got, want) {
			t.Fatalf("%v in %s: got %s, want %s", paths, record, got, want)
		}
		if quick.flatFrom == 0 {
			flat++
		}
	}
	if flat < 100 {
		t.Errorf("only %d records were flat", flat)
	}
}

func TestTheQuoteKernelAgreesWithItsTwin(t *testing.T) {
	if !hasVectors {
		t.Skip("this processor has no kernel")
	}
	random, memory := rand.New(rand.NewPCG(1, 2)), make([]byte, 3*4096)
	for range 300 {
		quotes, slashes := 1+random.IntN(20), 1+random.IntN(2000)
		for i := range memory {
			if memory[i] = 'a'; random.IntN(quotes) == 0 {
				memory[i] = '"'
			} else if random.IntN(slashes) == 0 {
				memory[i] = '\\'
			}
		}
		for range 50 { // some end near the end of a page
			end := 2*4096 + 40 - random.IntN(140)
			text := memory[end-random.IntN(700) : end]
			var got, want quoteList
			if !slices.Equal(got[:findQuotes(text, &got)], want[:findQuotesPortable(text, &want)]) {
				t.Fatalf("they differ on %q", text)
			}
		}
	}
}
