package field_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks/field"
)

func randomJSON(r *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	space := func() string { return pick("", "", "", " ", "\t ") }
	var parts []string
	switch kind := r.IntN(6); {
	case depth == 0 || kind == 0 && depth < 3:
		for range r.IntN(6) {
			key := pick("a", "A", "b", "B", `\u0061`, "a.b", "A.b", "0", "", `q\"`, "long name 1", "long name 2", "É")
			parts = append(parts, space()+`"`+key+`"`+space()+":"+space()+randomJSON(r, depth+1)+space())
		}
		return "{" + strings.Join(parts, ",") + space() + "}"
	case kind == 1 && depth < 3:
		for range r.IntN(4) {
			parts = append(parts, space()+randomJSON(r, depth+1)+space())
		}
		return "[" + strings.Join(parts, ",") + space() + "]"
	case kind == 2:
		for range r.IntN(8) {
			parts = append(parts, pick("plain", `\\`, `\"`, "}", "]", ",", "é", `\n`, `\ud83d`, `\ude00`, `\u00e9`))
		}
		return `"` + strings.Join(parts, "") + `"`
	case kind == 3:
		return pick("null", "true", "false", "-0", "0", "1E+2", "1e999")
	}
	return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(20)-6), "ffe"[r.IntN(3)], r.IntN(18), 64)
}

// matches lists the values at names, by way of encoding/json.
func matches(raw json.RawMessage, names []string, same func(a, b string) bool) (found []json.RawMessage) {
	if len(names) == 0 {
		return []json.RawMessage{raw}
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	open, _ := decoder.Token()
	for i := 0; (open == json.Delim('{') || open == json.Delim('[')) && decoder.More(); i++ {
		name := strconv.Itoa(i)
		if open == json.Delim('{') {
			token, _ := decoder.Token()
			name = token.(string)
		}
		var value json.RawMessage
		if decoder.Decode(&value) == nil && same(name, names[0]) {
			found = append(found, matches(value, names[1:], same)...)
		}
	}
	return found
}

func expected(record []byte, path string) []byte {
	all := func(same func(a, b string) bool) []json.RawMessage {
		found := matches(record, strings.Split(path, "."), same)
		if strings.Contains(path, ".") {
			found = append(found, matches(record, []string{path}, same)...)
		}
		return found
	}
	if exact := all(func(a, b string) bool { return a == b }); len(exact) > 0 {
		return exact[0]
	}
	if inexact := all(strings.EqualFold); len(inexact) == 1 {
		return inexact[0]
	}
	return nil
}

func TestFindAgreesWithEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pool := []string{"a", "A", "b", "a.b", "A.B", "a.0", "b.1.a", "a.a.a", `q"`, "long name 1", "é"}
	for range 200 {
		paths := make([]string, r.IntN(5))
		for i := range paths {
			paths[i] = pool[r.IntN(len(pool))]
		}
		set := setOf(t, paths...)
		for range 50 {
			record := []byte(randomJSON(r, 0))
			for range 2 { // the second time, the guesses are right
				for i, got := range set.Find(record) {
					if want := expected(record, paths[i]); !bytes.Equal(got, want) || (got == nil) != (want == nil) {
						t.Fatalf("%s of %q in %s = %s, want %s", paths[i], paths, record, got, want)
					}
				}
			}
		}
	}
}

func TestValuesAgreeWithEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 30000 {
		value := field.Value(randomJSON(r, 2))
		var decoded any
		if json.Unmarshal(value, &decoded) != nil {
			decoded = nil
		}
		number, isNumber := decoded.(float64)
		if got, ok := value.Number(); ok != isNumber || math.Float64bits(got) != math.Float64bits(number) {
			t.Fatalf("Number of %s = %v, %v", value, got, ok)
		}
		text, isText := decoded.(string)
		if got, ok := value.Text(); ok != isText || string(got) != text {
			t.Fatalf("Text of %s = %q, %v", value, got, ok)
		}
	}
}

func TestCheck(t *testing.T) {
	set := setOf(t, "ab", "late")
	if err := set.Check(); err != nil {
		t.Errorf("before any record: %v", err)
	}
	set.Find([]byte(`{"AB":1,"Ab":2,"big":"` + strings.Repeat("x", 1<<16) + `"}`))
	if got := fmt.Sprint(set.Check()); !strings.Contains(got, `"ab" is ambiguous`) || !strings.Contains(got, `"late"`) || !strings.HasSuffix(got, `"AB", "Ab", "big"`) {
		t.Error(got)
	}
	set.Find([]byte(`{"aB":1}`))
	set.Find([]byte(`{"late":null}`))
	if err := set.Check(); err != nil {
		t.Errorf("with every path seen: %v", err)
	}
	set = setOf(t, "x")
	for i := range 5000 {
		set.Find(fmt.Appendf(nil, `{"k%d":1}`, i))
	}
	if got := fmt.Sprint(set.Check()); len(got) > 500 || !strings.HasSuffix(got, "and more") {
		t.Error(got)
	}
}

func BenchmarkFind(b *testing.B) {
	const point = `{"id":100000007,"t":12,"x0":0.251234,"x1":0.512345,"x2":0.751234,"x3":0.112345,"x4":0.951234,"x5":0.312345}`
	const log = `{"time":"2024-01-31T15:04:05Z","status":200,"level":"info","message":"the request was served","bytes":5120}`
	for _, c := range []struct{ name, record, paths string }{
		{"seven numbers", point, "t x0 x1 x2 x3 x4 x5"}, {"early field", log, "status"}, {"missing field", log, "none"},
	} {
		b.Run(c.name, func(b *testing.B) {
			set, record := setOf(b, strings.Fields(c.paths)...), []byte(c.record)
			b.ReportAllocs()
			for b.Loop() {
				for _, value := range set.Find(record) {
					value.Number()
				}
			}
		})
	}
}
