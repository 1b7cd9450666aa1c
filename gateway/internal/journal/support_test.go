package journal_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	dir          = "data"
	firstSegment = "0000000000000000-0000000000000000.seg"
)

func options(disk journal.FS) journal.Options {
	return journal.Options{Dir: dir, FS: disk, SegmentBytes: 400, Log: zerolog.Nop()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, options journal.Options) *journal.Journal {
	t.Helper()
	j, err := journal.Open(options)
	must(t, err)
	t.Cleanup(func() { j.Close() })
	return j
}

func runsOf(arrival time.Duration, records ...string) (runs []ringbuf.Run) {
	for _, record := range records {
		runs = append(runs, ringbuf.Run{Lines: []byte(record + "\n"), Count: 1, Arrival: arrival})
	}
	return runs
}

func holding(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func put(j *journal.Journal, records ...string) (seq uint64, err error) {
	done := make(chan struct{})
	j.Append(runsOf(time.Second, records...), func(s uint64, e error) { seq, err = s, e; close(done) })
	<-done
	return seq, err
}

func fill(t testing.TB, j *journal.Journal, requests int) {
	t.Helper()
	for i := range requests {
		_, err := put(j, fmt.Sprintf("record-%03d", i))
		must(t, err)
	}
}

func readAll(t testing.TB, j *journal.Journal) map[uint64]string {
	t.Helper()
	reader, records := j.NewReader(), map[uint64]string{}
	defer reader.Close()
	for seq := uint64(0); ; {
		run, err := reader.Read(seq, 2)
		if errors.Is(err, io.EOF) {
			return records
		}
		if err != nil && !errors.Is(err, journal.ErrMissing) || run.Count < 1 || run.Seq != seq {
			t.Fatalf("Read(%d) = %+v, %v", seq, run, err)
		}
		at := seq
		for line := range strings.Lines(string(run.Lines)) {
			records[at] = strings.TrimSuffix(line, "\n")
			at++
		}
		seq += uint64(run.Count)
	}
}

func replay(t testing.TB, j *journal.Journal, from journal.Position) string {
	t.Helper()
	var events []string
	must(t, j.Replay(from,
		func(note []byte) error { events = append(events, string(note)); return nil }))
	return strings.Join(events, " ")
}

func filesIn(disk journal.FS, folder, suffix string) (paths []string) {
	names, _ := disk.List(folder)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}
