package decode

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"unicode/utf8"
)

func readText(t *testing.T, r io.Reader, maxRecordBytes int) *recorder {
	t.Helper()
	out, memory := &recorder{t: t}, &budget{limitBytes: math.MaxInt}
	if err := Read(r, Options{Format: FormatLines, MaxRecordBytes: maxRecordBytes, Memory: memory}, out); err != nil || memory.usedBytes != 0 {
		t.Fatalf("Read() = %v with %d bytes still reserved", err, memory.usedBytes)
	}
	return out
}

func TestLinesBecomeMessages(t *testing.T) {
	long := strings.Repeat("x", 10_000-len(`{"message":""}`))
	for input, want := range map[string][]string{
		"\ufeffa\r\n\r\n  \n \"b\"\\\rc":     {`{"message":"a"}`, `{"message":" \"b\"\\\rc"}`},
		"caf\xe9\n":                          {"{\"message\":\"caf\ufffd\"}"},
		"\xff\xfea\x00\r\x00\n\x00":          {`{"message":"a"}`},
		long + "\n" + long + "x\nb":          {`{"message":"` + long + `"}`, "!2", `{"message":"b"}`},
		"a\n" + long + long + long + "\nb\n": {`{"message":"a"}`, "!2", `{"message":"b"}`},
	} {
		if got := readText(t, strings.NewReader(input), 10_000).events; !slices.Equal(got, want) {
			t.Errorf("%.40q gave %.40q, want %.40q", input, got, want)
		}
	}
}

func TestALineWaitsForNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer w.Close()
		out := new(counter)
		go func() { _ = Read(r, Options{Format: FormatLines}, out) }()
		for i, piece := range []string{"ab\n", "c\nhalf"} {
			_, _ = io.WriteString(w, piece)
			if synctest.Wait(); out.records != i+1 {
				t.Errorf("%d records after %q", out.records, piece)
			}
		}
	})
}

func TestLongLinesAndWideTablesNeedMemory(t *testing.T) {
	for format, input := range map[Format]string{FormatLines: strings.Repeat("x", 50_000), FormatCSV: strings.Repeat("a,", 1000) + "\n1,2\n"} {
		memory := &budget{limitBytes: 20_000}
		if err := Read(strings.NewReader(input), Options{Format: format, Memory: memory}, new(counter)); !errors.Is(err, ErrMemory) || memory.usedBytes != 0 {
			t.Errorf("%s: error %v with %d bytes still reserved", format, err, memory.usedBytes)
		}
	}
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"a\r\n\nb", "\xff\xfea\x00", "\"\\\x00\xe9\n", strings.Repeat("long ", 1000) + "\nx"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		readText(t, strings.NewReader(input), 64).mustEqual(t, readText(t, iotest.OneByteReader(strings.NewReader(input)), 64))
		if !utf8.ValidString(input) || strings.HasPrefix(input, byteOrderMark) {
			return
		}
		var got, want []string
		for line := range strings.Lines(input) {
			if strings.TrimSpace(line) != "" {
				want = append(want, strings.TrimRight(line, "\r\n"))
			}
		}
		for _, event := range readText(t, strings.NewReader(input), math.MaxInt).events {
			var record struct{ Message string }
			_ = json.Unmarshal([]byte(event), &record)
			got = append(got, record.Message)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
