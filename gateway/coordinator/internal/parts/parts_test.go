package parts

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

var message = []byte(strings.Repeat("0123456789", 13))

func TestFormatVersion1(t *testing.T) {
	golden, err := os.ReadFile("testdata/parts-v1.txt")
	if got := bytes.Join(Split(message, 0xab, 125), []byte("\n")); err != nil || !bytes.Equal(got, golden) {
		t.Errorf("%v; the parts are\n%s", err, got)
	}
}

func TestJoining(t *testing.T) {
	a, b, c := Split(message, 1, 125), Split(message, 2, 125), Split(message, 3, 125)
	for name, test := range map[string]struct {
		payloads [][]byte
		whole    int
	}{
		"unsplit":              {Split(message, 1, len(message)), 1},
		"interleaved":          {[][]byte{a[0], b[0], b[1], a[1], a[2], b[2]}, 2},
		"repeated":             {[][]byte{a[0], a[0], a[1], a[1], a[2], a[2]}, 1},
		"a part is lost":       {[][]byte{a[1], a[2], b[0], b[2]}, 0},
		"the oldest gives way": {[][]byte{a[0], b[0], c[0], a[1], a[2], b[1], b[2], c[1], c[2]}, 2},
	} {
		joiner, whole := Joiner{LimitBytes: 2 * len(message)}, 0
		for _, payload := range test.payloads {
			got, err := joiner.Add(payload)
			if err != nil || got != nil && !bytes.Equal(got, message) || joiner.heldBytes > joiner.LimitBytes {
				t.Fatalf("%s: %q, %v, %d bytes held", name, got, err, joiner.heldBytes)
			}
			if got != nil {
				whole++
			}
		}
		if whole != test.whole {
			t.Errorf("%s: %d messages, want %d", name, whole, test.whole)
		}
	}
}

func TestRefusals(t *testing.T) {
	for header, want := range map[string]string{"2 new": "upgrade", "1 a 0 999": "--max-memory", "1 a -1 9": "does not begin", "1 a 0 2": "does not begin", "x": "does not begin"} {
		if _, err := (&Joiner{LimitBytes: 100}).Add([]byte(mark + header + "\nabc")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", header, err)
		}
	}
}
