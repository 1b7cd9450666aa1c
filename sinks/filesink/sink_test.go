package filesink_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/filesink"
)

func batchOf(runs ...string) *ringbuf.Batch {
	batch := &ringbuf.Batch{}
	for _, lines := range runs {
		batch.Runs = append(batch.Runs, ringbuf.Run{Lines: []byte(lines), Count: strings.Count(lines, "\n")})
	}
	return batch
}

// disk takes freeBytes more, and then cuts writes short with errWhenFull.
type disk struct {
	freeBytes   int
	errWhenFull error
	writes      []string
	closed      bool
}

func (d *disk) Write(data []byte) (int, error) {
	written := min(len(data), d.freeBytes)
	d.freeBytes -= written
	d.writes = append(d.writes, string(data[:written]))
	if written < len(data) {
		return written, d.errWhenFull
	}
	return written, nil
}

func (d *disk) Close() error {
	d.closed = true
	return nil
}

func TestRunsGoOutInFewWritesOfWholeLines(t *testing.T) {
	var runs []string
	for i := range 10_000 {
		runs = append(runs, fmt.Sprintf("{\"n\":%d}\n", i))
	}
	runs[5000] = strings.Repeat("{}\n", 100_000)
	out := &disk{freeBytes: math.MaxInt}
	if err := filesink.New(out).Process(t.Context(), batchOf(runs...)); err != nil {
		t.Fatal(err)
	}
	if strings.Join(out.writes, "") != strings.Join(runs, "") {
		t.Error("the output differs from the batch")
	}
	if len(out.writes) > 3 {
		t.Errorf("%d writes, want at most 3", len(out.writes))
	}
	for i, write := range out.writes {
		if !strings.HasSuffix(write, "\n") {
			t.Errorf("write %d ends mid-line", i)
		}
	}
}

func TestRetryAfterFullDiskLeavesOnlyWholeLines(t *testing.T) {
	const first, second = "{\"a\":1}\n", "{\"b\":22}\n"
	for _, cause := range []error{errors.New("no space left"), nil} {
		for freeBytes := range len(first + second) {
			out := &disk{errWhenFull: cause}
			sink := filesink.New(out)
			for _, out.freeBytes = range []int{freeBytes, 0, 1} {
				err := sink.Process(t.Context(), batchOf(first, second))
				if err == nil || !errors.Is(err, cause) && !errors.Is(err, io.ErrShortWrite) {
					t.Fatalf("with %d bytes free: %v", freeBytes, err)
				}
			}
			out.freeBytes = math.MaxInt
			if err := sink.Process(t.Context(), batchOf(first, second)); err != nil {
				t.Fatal(err)
			}
			got := strings.Join(out.writes, "")
			whole := strings.HasSuffix(got, first+second)
			for line := range strings.Lines(got) {
				whole = whole && (line == first || line == second)
			}
			if !whole {
				t.Errorf("with %d bytes free the output is %q", freeBytes, got)
			}
		}
	}
}

func TestOpenAppendsOnANewLine(t *testing.T) {
	for before, want := range map[string]string{"": "{}\n", "old\n": "old\n{}\n", `{"to`: "{\"to\n{}\n"} {
		path := filepath.Join(t.TempDir(), "out.ndjson")
		if before != "" {
			if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		sink, err := filesink.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := sink.Process(t.Context(), batchOf("{}\n")); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("the file holds %q (%v), want %q", got, err, want)
		}
		if err := sink.Close(); err != nil {
			t.Fatal(err)
		}
		if err := sink.Process(t.Context(), batchOf("{}\n")); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
}

func TestOpenReportsAMissingFolder(t *testing.T) {
	if _, err := filesink.Open(filepath.Join(t.TempDir(), "missing", "out")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestCloseLeavesTheCallersWriterOpen(t *testing.T) {
	out := &disk{}
	if err := filesink.New(out).Close(); err != nil || out.closed {
		t.Errorf("error %v, closed %v", err, out.closed)
	}
}
