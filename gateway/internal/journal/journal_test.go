package journal_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/ringbuf"
)

func TestNotesReplayInOrderAndGoOutByThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := fakedisk.New(1)
		j := open(t, options(disk))
		j.Note([]byte("first"))
		j.Append(runsOf(0, "a", "b"), func(uint64, error) {})
		synctest.Wait()
		from := j.Position()
		j.Append(runsOf(0, "c"), func(uint64, error) { j.Note([]byte("settled")) })
		<-time.After(20 * time.Millisecond)
		j = open(t, options(disk.Crash()))
		if all, later := replay(t, j, 0), replay(t, j, from); all != "first settled" || later != "settled" {
			t.Fatalf("replayed %q and %q", all, later)
		}
	})
}

func TestReadsBesideWritesAndAtRandom(t *testing.T) {
	const requests = 2000
	o := options(fakedisk.New(1))
	o.SegmentBytes = 300 << 10
	j := open(t, o)
	record := func(seq uint64) string { return fmt.Sprint(seq, strings.Repeat("x", 200)) }
	acknowledged := make(chan uint64, requests)
	for i := range uint64(requests) {
		j.Append(runsOf(time.Duration(i), record(2*i), record(2*i+1)), func(seq uint64, _ error) { acknowledged <- seq })
	}
	inOrder, atRandom, random := j.NewReader(), j.NewReader(), rand.New(rand.NewPCG(1, 1))
	for i := range uint64(requests) {
		if seq := <-acknowledged; seq != 2*i {
			t.Fatalf("request %d got number %d", i, seq)
		}
		for reader, seq := range map[*journal.Reader]uint64{inOrder: 2 * i, atRandom: random.Uint64N(2*i + 2)} {
			run, err := reader.Read(seq, 1)
			if err != nil || string(run.Lines) != record(seq)+"\n" || run.Arrival != time.Duration(seq/2) {
				t.Fatalf("Read(%d) = %+v, %v", seq, run, err)
			}
		}
	}
}

func TestMaxBytesRefusesUntilTrimmed(t *testing.T) {
	o := options(fakedisk.New(1))
	o.MaxBytes, o.SegmentBytes = 1000, 4000
	j := open(t, o)
	var err error
	for i := 0; err == nil && i < 100; i++ {
		_, err = put(j, "a record")
	}
	if s := j.Stats(); !errors.Is(err, journal.ErrUnavailable) || !strings.Contains(err.Error(), "--max-disk") || !s.Failing || s.Bytes > 1000 {
		t.Fatalf("%v, %+v", err, s)
	}
	must(t, j.SaveCheckpoint(t.Context(), holding("state")))
	next := j.NextSeq()
	j.Trim(math.MaxUint64, next-1)
	j.Trim(1, next)
	if got := len(readAll(t, j)); got != int(next) {
		t.Fatalf("%d of %d records are left", got, next)
	}
	j.Trim(math.MaxUint64, next)
	if seq, err := put(j, "a record"); seq != next || err != nil || j.Stats().Failing {
		t.Fatalf("after Trim: %d, %v, %+v", seq, err, j.Stats())
	}
	if run, err := j.NewReader().Read(0, 1); !errors.Is(err, journal.ErrMissing) || run.Count != int(next) {
		t.Fatalf("trimmed records read as %+v, %v", run, err)
	}
}

func TestResumesAfterAFailure(t *testing.T) {
	for _, op := range []fakedisk.Op{fakedisk.Write, fakedisk.Sync} {
		disk := fakedisk.New(1)
		j := open(t, options(disk))
		fill(t, j, 1)
		disk.FailWhen(func(call fakedisk.Call) error {
			if call.Op == op {
				return fakedisk.ErrInjected
			}
			return nil
		})
		if _, err := put(j, "refused"); !errors.Is(err, journal.ErrUnavailable) || !j.Stats().Failing {
			t.Fatalf("failing %s: %v", op, err)
		}
		disk.FailWhen(nil)
		fill(t, j, 1)
		if got := fmt.Sprint(readAll(t, open(t, options(disk.Crash())))); got != "map[0:record-000 1:record-000]" || j.Stats().Failing {
			t.Fatalf("failing %s left %s", op, got)
		}
	}
}

func TestGoesOnBeyondALostTail(t *testing.T) {
	disk := fakedisk.New(1)
	j := open(t, options(disk))
	j.SkipTo(50)
	replay(t, j, 5000)
	fill(t, j, 1)
	j.Note([]byte("last"))
	must(t, j.Close())
	if got := replay(t, open(t, options(disk.Crash())), 5000); got != "last" {
		t.Fatalf("replayed %q", got)
	}
}

func TestRealFolderIsLockedAndKept(t *testing.T) {
	o := journal.Options{Dir: filepath.Join(t.TempDir(), "new", "folder")}
	j := open(t, o)
	fill(t, j, 3)
	if _, err := journal.Open(o); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Fatalf("second Open: %v", err)
	}
	must(t, j.Close())
	if got := readAll(t, open(t, o)); len(got) != 3 {
		t.Fatal(got)
	}
}

// BenchmarkAppendAgainstBareFsync alternates the two, one request at a time, so no fsync is shared.
func BenchmarkAppendAgainstBareFsync(b *testing.B) {
	runs := []ringbuf.Run{{Lines: []byte(strings.Repeat(strings.Repeat("x", 129)+"\n", 1000)), Count: 1000}}
	j := open(b, journal.Options{Dir: b.TempDir()})
	file, err := os.Create(filepath.Join(b.TempDir(), "bare"))
	must(b, err)
	defer file.Close()
	var bare, journaled time.Duration
	var done sync.WaitGroup
	for b.Loop() {
		start := time.Now()
		_, err = file.Write(runs[0].Lines)
		must(b, errors.Join(err, file.Sync()))
		bare += time.Since(start)

		start = time.Now()
		done.Add(1)
		j.Append(runs, func(_ uint64, e error) { err = e; done.Done() })
		done.Wait()
		must(b, err)
		journaled += time.Since(start)
	}
	b.ReportMetric(bare.Seconds()/journaled.Seconds(), "of-bare-rate")
}

func TestALargeRequestIsReadInPieces(t *testing.T) {
	disk, want := fakedisk.New(1), map[uint64]string{}
	var records []string
	for i := range uint64(30) {
		want[i] = fmt.Sprint(i, strings.Repeat("x", []int{30_000, 30_000, 600_000}[i%3]))
		records = append(records, want[i])
	}
	j := open(t, options(disk))
	_, err := put(j, records...)
	must(t, err)
	if got := readAll(t, j); !maps.Equal(got, want) {
		t.Errorf("%d records came back", len(got))
	}
	if run, err := j.NewReader().Read(25, 100); err != nil || !strings.HasPrefix(string(run.Lines), want[25]) || len(run.Lines) > 1<<20 {
		t.Errorf("from the middle: %d bytes, %v", len(run.Lines), err)
	}
}

func TestASegmentThatIsCutWhileInUseIsDamage(t *testing.T) {
	disk := fakedisk.New(1)
	j := open(t, options(disk))
	fill(t, j, 5)
	path := filepath.Join(dir, firstSegment)
	disk.Put(path, disk.Get(path)[:150])
	if got := len(readAll(t, j)); got != 2 || j.Stats().Damaged != 1 {
		t.Errorf("%d records, %+v", got, j.Stats())
	}
}
