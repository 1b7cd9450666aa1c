package scan

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func linesPlainly(p []byte, maxBytes int) (length, count int) {
	for line := range bytes.Lines(p) {
		if size := Object(line, 9); size == 0 || size > maxBytes || string(line[size:]) != "\n" {
			break
		}
		length, count = length+len(line), count+1
	}
	return length, count
}

func TestAShapeAcceptsOnlyValidLines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := map[string][]string{
		"S": {`""`, `"a"`, `"! #[]~:,"`, `"0123456789abcdef"`, `"` + strings.Repeat("long", 13) + `"`},
		"N": {`0`, `-0.5`, `7`, `10`, `-12.250`, `1234567890123456789`, `0.12345678901234567890123456789012345`},
		"W": {`true`, `false`, `null`},
	}
	odd := []string{`1e5`, `"\n"`, `"é"`, `{}`, `[1]`, `01`, `1.`, `-`, `.5`, `1.e`, `fals`, `nul`, `"\"`, ``, `1.2.3`, `-01`}
	forms := []string{`{"a":S,"n":N}`, `{ "a_key_of_over_16_bytes" : [N, S,W] ,"é":{"t":W,"f":N} }`, `{}`, `{"x":[` + strings.Repeat("N,", 62) + `N]}`}
	for round := range 6000 {
		var p []byte
		for range 12 + random.IntN(20) {
			for _, part := range strings.Split(forms[round%97%len(forms)], "") {
				if choices := values[part]; choices != nil && random.IntN(150) == 0 {
					part = odd[random.IntN(len(odd))]
				} else if choices != nil {
					part = choices[random.IntN(len(choices))]
				}
				p = append(p, part...)
			}
			p = append(p, '\n')
		}
		if round%2 == 0 {
			p[random.IntN(len(p))] = "\x00\x1f\x7f\x80\n\"\\/:0.-e, }"[random.IntN(16)]
		}
		maxBytes := []int{1 << 20, 90, 150}[round%3]
		wantLength, wantCount := linesPlainly(p, maxBytes)
		if length, count := Lines(p, 9, maxBytes); length != wantLength || count != wantCount {
			t.Fatalf("%d lines of %d bytes, want %d of %d, in %q", count, length, wantCount, wantLength, p)
		}
	}
}
