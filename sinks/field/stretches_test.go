package field

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestStretchesHaveWhatFindGives(t *testing.T) {
	random, shaped := rand.New(rand.NewPCG(1, 1)), 0
	usual := map[string][]string{"S": {`""`, `"a:"`, `"` + strings.Repeat("long", 9) + `"`}, "N": {`0`, `-12.250`, `1234567890123456789`}, "W": {`true`, `false`, `null`}}
	odd := []string{`1e5`, `"\""`, `"é"`, `{"a":1}`, `[]`, `1,"a":2`, `1,"zz":2`, `1,"A":3`, `"open`, ``}
	forms := []string{`{"a":S,"b":N,"c":{"d":W},"tail":S}`, `{ "sixteen_bytes" : N , "A":[N, S] ,"b":S }`, `{"c.d":N,"b":{"x":S},"a":W}`, `{"x":S,"y":S}`}
	for round := range 800 {
		var paths []Path
		for range 1 + random.IntN(3) {
			path, _ := Parse([]string{"a", "b", "c.d", "c", "zz", "a.1"}[random.IntN(6)])
			paths = append(paths, path)
		}
		var lines []byte
		for range 100 {
			for _, part := range strings.Split(forms[round%len(forms)]+"\n", "") {
				if choices := usual[part]; choices != nil && random.IntN(60) == 0 {
					part = odd[random.IntN(len(odd))]
				} else if choices != nil {
					part = choices[random.IntN(len(choices))]
				}
				lines = append(lines, part...)
			}
		}
		set, plain := NewSet(paths...), NewSet(paths...)
		var seen []byte
		same := func(a, b Value) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
		for stretch := range set.Stretches(lines) {
			seen = append(seen, stretch.Lines...)
			for line := range bytes.Lines(stretch.Lines) {
				if want := plain.Find(line[:len(line)-1]); !slices.EqualFunc(stretch.Values, want, same) || stretch.Count != bytes.Count(stretch.Lines, []byte("\n")) {
					t.Fatalf("%v in %s: %q in %d lines, want %q", paths, line, stretch.Values, stretch.Count, want)
				}
			}
		}
		if shaped += int(plain.record - set.record); !bytes.Equal(seen, lines) {
			t.Fatalf("the lines are %q, want %q", seen, lines)
		}
	}
	if shaped < 50_000 {
		t.Errorf("only %d of 80,000 lines had a shape", shaped)
	}
}
