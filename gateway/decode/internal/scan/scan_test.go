package scan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

var samples = []string{
	`{}`,
	`{"windows":["a","b"],"k" :"` + strings.Repeat("long ", 28) + `","e\t":"é\n","` + strings.Repeat("key ", 17) + `":"x" ,"n":[1,"` + strings.Repeat("z", 60) + `"]}`,
	`{"past one vector":[true,false,null,-1.5e-3,"é€🙂\n"]}`,
	`{"a":true,"bb":false,"a long key, over a word":null}`,
	`{ "n" : [ 0, -0, 10, -1.25, 0.5e+10, 3E-2, 1e5 ] , "e" : [ ], "o" : { } }`,
	`{"s\t":"\"\\\/\b\f\n\r\t \u00e9\uD83D","é":"ü€🙂 and plain text"}`,
	`{"":"","exactly 16 bytes":"and this one is 32 bytes in all.","z":"\u0041"}`,
	"{\"a\":[[{\"b\":[1,{}]}],\r\n\t2]}",
}

// scannerSize is Object by the slow path, fed pieceBytes at a time.
func scannerSize(p []byte, maxDepth, pieceBytes int) int {
	var s Scanner
	s.Start(maxDepth)
	for i := 0; i < len(p) && p[0] == '{'; {
		size, status := s.Scan(p[i:min(len(p), i+pieceBytes)])
		i += size
		if status == Done {
			return i
		}
		if status == Broken || status == TooDeep {
			break
		}
	}
	return 0
}

func checkAgainstStandardLibrary(t *testing.T, p []byte) {
	t.Helper()
	const standardMaxDepth = 10_000
	var object json.RawMessage
	if !bytes.HasPrefix(p, []byte("{")) || json.NewDecoder(bytes.NewReader(p)).Decode(&object) != nil || !utf8.Valid(object) {
		object = nil
	}
	want := len(object)
	for _, pieceBytes := range []int{1, len(p)} {
		if got := scannerSize(p, standardMaxDepth, pieceBytes); got != want {
			t.Fatalf("Scanner took %d bytes of %q, want %d", got, p, want)
		}
	}
	if scannerSize(p, fastDepth, len(p)) == 0 {
		want = 0
	}
	if got := MultiLineObject(p, standardMaxDepth); got != want {
		t.Fatalf("MultiLineObject(%q) = %d, want %d", p, got, want)
	}
	if bytes.ContainsAny(object, "\r\n") {
		want = 0
	}
	if got := Object(p, standardMaxDepth); got != want {
		t.Fatalf("Object(%q) = %d, want %d", p, got, want)
	}
	if bytes.HasPrefix(p, []byte("{")) {
		if got := objectPortable(p, 1<<fastDepth, &isBlank); got != want {
			t.Fatalf("objectPortable(%q) = %d, want %d", p, got, want)
		}
	}
}

func TestEveryPrefixAndEveryChangedByte(t *testing.T) {
	for _, sample := range samples {
		for i := range len(sample) {
			p := []byte(sample)
			checkAgainstStandardLibrary(t, p[:i])
			for c := range 256 {
				p[i] = byte(c)
				checkAgainstStandardLibrary(t, p)
			}
		}
	}
}

func TestEveryAlignment(t *testing.T) {
	for _, sample := range samples {
		for padding := range 130 {
			record := `{"` + strings.Repeat("k", padding) + `":` + sample + "}"
			checkAgainstStandardLibrary(t, []byte(record))
			checkAgainstStandardLibrary(t, []byte(record+strings.Repeat(`"}`, 40)))
		}
	}
}

func TestUTF8Boundaries(t *testing.T) {
	tails := []string{"", "\x80", "\xBF", "\xC0", "\x80\x80", "\xBF\xBF", "\x80\x7F", "\x7F\x80"}
	for lead := 0x80; lead <= 0xFF; lead++ {
		for _, second := range []byte{0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0} {
			for _, tail := range tails {
				checkAgainstStandardLibrary(t, []byte(`{"a longer key":"`+string([]byte{byte(lead), second})+tail+`"}`))
			}
		}
	}
}

func TestDepthLimit(t *testing.T) {
	for depth := 1; depth <= 140; depth++ {
		for _, pair := range [][2]string{{"[", "]"}, {`{"a":`, "}"}} {
			p := []byte(`{"a":` + strings.Repeat(pair[0], depth-1) + "1" + strings.Repeat(pair[1], depth-1) + "}")
			for _, limit := range []int{max(depth-1, 1), depth} {
				if got := scannerSize(p, limit, 7) > 0; got != (depth <= limit) {
					t.Errorf("Scanner at depth %d, limit %d: accepted = %t", depth, limit, got)
				}
				if got := Object(p, limit) > 0; got != (depth <= min(limit, fastDepth)) {
					t.Errorf("Object at depth %d, limit %d: accepted = %t", depth, limit, got)
				}
			}
		}
	}
}

func FuzzAgainstStandardLibrary(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(checkAgainstStandardLibrary)
}
