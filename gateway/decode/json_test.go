package decode

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

const logRecord = `{"seq":1000001,"level":"info","tenant":"large","path":"/api/v2/orders/checkout","status":200,"ms":12.75,"cached":false}`

func TestCleanLinesAreNotCopied(t *testing.T) {
	for _, count := range []int{1, 1000} {
		input := []byte(strings.Repeat(logRecord+"\n", count) + `{"unfinished`)
		out := &counter{}
		if _, err := NewJSON(Options{}, out).Write(input); err != nil {
			t.Fatal(err)
		}
		if len(out.last) != count*(len(logRecord)+1) || &out.last[0] != &input[0] {
			t.Errorf("%d lines did not come as one slice of the input", count)
		}
	}
}

func TestOtherFormsAreGathered(t *testing.T) {
	for _, separator := range []string{"", "\r\n", "\n\n", "\n ", ","} {
		input := strings.Repeat(logRecord+separator, 999) + logRecord
		if separator == "," {
			input = "[" + input + "]"
		}
		if got := decodePieces(t, Options{}, input); len(got.events) != 1000 || got.calls > 3 {
			t.Errorf("separator %q: %d records in %d calls", separator, len(got.events), got.calls)
		}
	}
}

func TestReuseDoesNotAllocate(t *testing.T) {
	out := &counter{}
	d := NewJSON(Options{}, out)
	for _, input := range []string{logRecord + "\n", logRecord, "[" + logRecord + "]", "{\n \"a\": 1\n}"} {
		p := []byte(input)
		allocations := testing.AllocsPerRun(200, func() {
			d.Reset()
			if _, err := d.Write(p); err != nil || d.Close() != nil {
				t.Fatal("decoding failed")
			}
		})
		if allocations != 0 || out.invalid != 0 {
			t.Errorf("%q: %v allocations, %d errors", input, allocations, out.invalid)
		}
	}
}

func TestIdleDecoderHoldsNoBuffer(t *testing.T) {
	memory := &budget{limitBytes: 1 << 20}
	d := NewJSON(Options{Memory: memory}, &counter{})
	write(t, d, strings.Repeat(logRecord, 1000)+`{"a":`)
	if memory.usedBytes != minBufferBytes {
		t.Errorf("%d bytes reserved for a short unfinished record", memory.usedBytes)
	}
	write(t, d, "1}")
	if memory.usedBytes != 0 || d.held.bytes != nil || d.block.bytes != nil || unsafe.Sizeof(*d) > 512 {
		t.Errorf("idle decoder of %d bytes has %d more reserved", unsafe.Sizeof(*d), memory.usedBytes)
	}
}

func TestRefusedMemory(t *testing.T) {
	memory, out := &budget{}, &recorder{t: t}
	d := NewJSON(Options{Memory: memory}, out)
	write(t, d, strings.Repeat(logRecord, 100))
	if len(out.events) != 100 {
		t.Fatalf("got %d whole records without memory, want 100", len(out.events))
	}

	memory.limitBytes = 1024
	write(t, d, `{"a":"`)
	if _, err := d.Write([]byte(strings.Repeat("x", 2000))); !errors.Is(err, ErrMemory) {
		t.Fatalf("Write() = %v, want ErrMemory", err)
	}
	if err := d.Close(); !errors.Is(err, ErrMemory) || memory.usedBytes != 0 || len(out.events) != 100 {
		t.Fatalf("Close() = %v with %d bytes reserved and %d events", err, memory.usedBytes, len(out.events))
	}
}

func TestOutputErrorStopsDecodingUntilReset(t *testing.T) {
	out := &recorder{t: t, err: errors.New("full")}
	d := NewJSON(Options{}, out)
	for range 2 {
		if _, err := d.Write([]byte("{}\nx\n{}\n")); !errors.Is(err, out.err) {
			t.Fatalf("Write() = %v, want the output's error", err)
		}
	}
	out.err = nil
	d.Reset()
	write(t, d, "y\n")
	if want := []string{"{}", "!1"}; !slices.Equal(out.events, want) {
		t.Errorf("got %q, want %q", out.events, want)
	}
}

// Work that grew with the square of these inputs would take hours.
func TestSlowInputsFinish(t *testing.T) {
	largest := `{"a":"` + strings.Repeat("x", defaultMaxRecordBytes-8) + `"}`
	for name, c := range map[string]struct {
		input            string
		records, invalid int
	}{
		"largest record": {largest, 1, 0},
		"cut lines":      {strings.Repeat("{\"a\":\n", 200_000), 0, 200_000},
		"cut arrays":     {strings.Repeat("[{\"a\":\n", 100_000), 0, 100_000},
	} {
		for _, size := range []int{1, len(c.input)} {
			out := &counter{}
			d := NewJSON(Options{MaxDepth: 1 << 30}, out)
			for piece := range slices.Chunk([]byte(c.input), size) {
				if _, err := d.Write(piece); err != nil {
					t.Fatal(err)
				}
			}
			if err := d.Close(); err != nil || out.records != c.records || out.invalid != c.invalid {
				t.Errorf("%s by %d bytes: %d records, %d invalid, %v", name, size, out.records, out.invalid, err)
			}
		}
	}
}
