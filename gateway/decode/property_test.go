package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestAnySplitGivesTheSameResult(t *testing.T) {
	fragments := []string{
		"{", "}", "[", "]", ",", ":", `"`, `\`, " ", "  ", "\n", "\n", "\n", "\r\n", "x", "1", "é", byteOrderMark,
		"{}", "{}\n", `{"a":`, `"a":`, `{"a":[`, `{"b":1.5}`, `"` + strings.Repeat("long", 14) + `"`,
	}
	for seed := range uint64(20_000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var input strings.Builder
		for range random.IntN(40) {
			input.WriteString(fragments[random.IntN(len(fragments))])
		}
		var pieces []string
		for rest := input.String(); rest != ""; {
			size := min(random.IntN(12), len(rest))
			pieces, rest = append(pieces, rest[:size]), rest[size:]
		}
		whole, split := decodePieces(t, smallLimits, input.String()), decodePieces(t, smallLimits, pieces...)
		if !slices.Equal(whole.events, split.events) || !slices.Equal(whole.messages, split.messages) {
			t.Fatalf("seed %d, pieces %q:\nwhole %q\nsplit %q", seed, pieces, whole.events, split.events)
		}
	}
}

func TestTruncatedLinesCostOnlyThemselves(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lines, want []string
		for number := 1; number <= 12; number++ {
			line := fmt.Sprintf(`{"n":%d,"a":[{"b":"é\n"},[true]],"c":{"d":null}}`, number)
			if random.IntN(2) == 0 {
				want = append(want, line)
			} else {
				line = line[:1+random.IntN(len(line)-1)]
				want = append(want, fmt.Sprint("!", number))
			}
			lines = append(lines, line)
		}
		input := strings.Join(lines, "\n")
		if got := decodePieces(t, Options{}, chunks(input, 1+random.IntN(200))...); !slices.Equal(got.events, want) {
			t.Fatalf("seed %d:\n%s\ngot %q", seed, input, got.events)
		}
	}
}

func FuzzSplitAgainstWhole(f *testing.F) {
	for _, c := range formCases {
		f.Add(doubleQuoted(c.input), uint8(2))
	}
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		decodePieces(t, smallLimits, input).mustEqual(t, decodePieces(t, smallLimits, chunks(input, int(size)+1)...))
	})
}

// The names of the suite's files begin with y_ for valid JSON and n_ for invalid.
func TestConformanceSuite(t *testing.T) {
	paths, err := filepath.Glob(outsideData(t, "formats/json/[yn]_*.json"))
	if err != nil || len(paths) == 0 {
		t.Fatal("the JSON parsing suite is absent")
	}
	for _, path := range paths {
		value, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		input := `{"v":` + string(value) + "}\n"
		got := decodePieces(t, Options{}, input)
		got.mustEqual(t, decodePieces(t, Options{}, chunks(input, 1)...))
		accepted := len(got.events) == 1 && len(got.messages) == 0
		if name := filepath.Base(path); accepted != (name[0] == 'y') {
			t.Errorf("%s: got %q", name, got.events)
		}
	}
}

func FuzzValidObjectsComeThrough(f *testing.F) {
	f.Add("{\n\t\"a b\": [1, \"\\\" \"]\r\n}")
	f.Add(logRecord)
	f.Fuzz(func(t *testing.T, input string) {
		want := bytes.NewBufferString(strings.Trim(input, " \t\r\n"))
		if !strings.HasPrefix(input, "{") || !json.Valid([]byte(input)) || !utf8.ValidString(input) {
			t.Skip()
		}
		if bytes.ContainsAny(want.Bytes(), "\r\n") {
			want.Reset()
			if err := json.Compact(want, []byte(input)); err != nil {
				t.Fatal(err)
			}
		}
		got := decodePieces(t, Options{MaxDepth: len(input), MaxRecordBytes: len(input)}, input)
		if !slices.Equal(got.events, []string{want.String()}) {
			t.Fatalf("got %q, want %q", got.events, want)
		}
	})
}
