package decode

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// BenchmarkJSON decodes 1,000 records a write. It also reports how many times
// faster that is than encoding/json's Valid, timed in turn on the same records.
func BenchmarkJSON(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	fixed := func(record string) func() string { return func() string { return record } }
	varied := func() string {
		return fmt.Sprintf(`{"seq":%d,"level":%q,"tenant":%q,"path":"/api/%s","status":200,"ms":%.2f,"cached":%t}`,
			random.IntN(2e6), []string{"info", "error", "debug"}[random.IntN(3)], strings.Repeat("t", 3+random.IntN(8)),
			strings.Repeat("p", 4+random.IntN(30)), random.ExpFloat64()*20, random.IntN(2) == 0)
	}
	for _, c := range []struct {
		name                    string
		record                  func() string
		prefix, between, suffix string
	}{
		{"log", fixed(logRecord), "", "\n", "\n"},
		{"varied", varied, "", "\n", "\n"},
		{"spaced", fixed(strings.NewReplacer(":", ": ", ",", ", ").Replace(logRecord)), "", "\n", "\n"},
		{"nested", fixed(`{"user":{"id":7,"tags":["a","b"],"geo":{"at":[52.52,-13.405]}},"items":[{"sku":"x1","n":2},{"sku":"y2","n":null}]}`), "", "\n", "\n"},
		{"escapes", fixed(`{"msg":"GET \"/a/b\" failed:\n\tat main.go:12\n\tat run.go:7","path":"C:\\logs\\app.txt","who":"Ren\u00e9e \u2603"}`), "", "\n", "\n"},
		{"unicode", fixed(`{"city":"Zürich","ru":"Привет, как дела сегодня","ja":"注文の処理が完了しました","mood":"🙂🚀"}`), "", "\n", "\n"},
		{"crlf", fixed(logRecord), "", "\r\n", "\r\n"},
		{"array", fixed(logRecord), "[", ",", "]"},
		{"pretty", fixed(strings.NewReplacer("{", "{\n  ", ":", ": ", ",", ",\n  ", "}", "\n}").Replace(logRecord)), "", "\n", "\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			texts, records := make([]string, 1000), make([][]byte, 1000)
			for i := range texts {
				texts[i] = c.record()
				records[i] = []byte(texts[i])
			}
			input := []byte(c.prefix + strings.Join(texts, c.between) + c.suffix)
			out := &counter{}
			d := NewJSON(Options{}, out)
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := d.Write(input); err != nil {
					b.Fatal(err)
				}
			}
			if out.records != b.N*len(records) {
				b.Fatalf("decoded %d of %d records", out.records, b.N*len(records))
			}
			nanoseconds := float64(b.Elapsed()) / float64(out.records)
			b.ReportMetric(nanoseconds, "ns/record")
			b.ReportMetric(validNanoseconds(b, records)/nanoseconds, "x-json.Valid")
		})
	}
}

func validNanoseconds(b *testing.B, records [][]byte) float64 {
	b.Helper()
	const rounds = 100
	start := time.Now()
	for range rounds {
		for _, record := range records {
			if !json.Valid(record) {
				b.Fatalf("%s is invalid", record)
			}
		}
	}
	return float64(time.Since(start)) / float64(rounds*len(records))
}

// BenchmarkSingleRecord is the cost of a request that holds one record and no newline.
func BenchmarkSingleRecord(b *testing.B) {
	input, d := []byte(logRecord), NewJSON(Options{}, &counter{})
	b.ReportAllocs()
	for b.Loop() {
		d.Reset()
		if _, err := d.Write(input); err != nil || d.Close() != nil {
			b.Fatal("decoding failed")
		}
	}
}
