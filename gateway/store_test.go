package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func onDisk(disk *fakedisk.Disk, processor sinks.Processor) Config {
	return Config{
		DataDir: "data", disk: disk, Overflow: OverflowSpool, Deadline: 100 * time.Millisecond,
		MaxDiskBytes: 1 << 20, RecoveryTime: time.Second, Lanes: lanesOf(processor),
	}
}

func TestNoFailingCallOrPowerCutLosesWhatWasAcknowledged(t *testing.T) {
	for nth, calls := 1, 1; nth <= calls; nth++ {
		synctest.Test(t, func(t *testing.T) {
			disk, before, after := fakedisk.New(uint64(nth)), new(recorder), new(recorder)
			disk.FailCalls(nth, 1+nth%3)
			var acknowledged string
			if g, err := Start(onDisk(disk, paced(before))); err == nil {
				for i := range 12 {
					lines := numbered(100*i, 100, 50)
					if _, err := g.Ingest(strings.NewReader(lines)); err == nil {
						acknowledged += lines
					}
					time.Sleep(70 * time.Millisecond)
				}
				defer g.Close()
			}
			calls, disk = max(calls, disk.Calls()), disk.Crash()
			delivered := before.String() // the first gateway runs on, but no longer counts
			g := start(t, onDisk(disk, after))
			time.Sleep(time.Second)
			lines := slices.Sorted(strings.Lines(delivered + after.String()))
			for line := range strings.Lines(acknowledged) {
				if _, found := slices.BinarySearch(lines, line); !found {
					t.Fatalf("seed %d: %s is lost", nth, line)
				}
			}
			checkLedger(t, g.Stats())
		})
	}
}

func TestAFullJournalRefusesAndResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, onDisk(fakedisk.New(1), paced(new(recorder))))
		var err error
		for err == nil {
			_, err = g.Ingest(strings.NewReader(numbered(0, 500, 100)))
		}
		if !errors.Is(err, journal.ErrUnavailable) || !strings.Contains(err.Error(), "--max-disk") {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		ingest(t, g, numbered(0, 500, 100))
		time.Sleep(time.Minute)
		if stats := g.Stats(); stats.Lanes[0].Processed != stats.Received || stats.Received < 5000 || stats.Disk.Bytes > 100_000 {
			t.Errorf("lane %+v, disk %+v", stats.Lanes[0], stats.Disk)
		}
	})
}

func TestAStopLeavesRecordsPendingForTheSameLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, got := fakedisk.New(1), new(recorder)
		config := onDisk(disk, hung)
		config.Overflow = OverflowReject
		g := start(t, config)
		ingest(t, g, numbered(0, 300, 0))
		if _ = g.Close(); g.Stats().Lanes[0].Pending != 300 {
			t.Errorf("after the stop: %+v", g.Stats().Lanes[0])
		}
		config.Lanes = []Lane{{Name: "other", Processor: got}}
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), `"lane0"`) {
			t.Errorf("another lane is met with %v", err)
		}
		config.Lanes = lanesOf(got)
		g = start(t, config)
		ingest(t, g, numbered(300, 5, 0))
		time.Sleep(time.Second)
		if lane := g.Stats().Lanes[0]; got.String() != numbered(0, 305, 0) || lane.Received != 305 || lane.Late != 300 {
			t.Errorf("after the restart: %+v", lane)
		}
	})
}

// slowed is a registry that does 1,000 records a second, so that its lane has to sample.
type slowed struct{ *queries.Registry }

func (s slowed) Process(ctx context.Context, batch *ringbuf.Batch) error {
	return paced(s.Registry)(ctx, batch)
}

func TestAQueryKeepsItsRecordsAndWeightsThroughACrash(t *testing.T) {
	for _, damageNewest := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			open := func(disk *fakedisk.Disk) (*Gateway, *queries.Registry) {
				registry, _ := queries.New(queries.Options{})
				if _, err := registry.Add(queries.Definition{Name: "q", SQL: "SELECT count(*) AS total, count(DISTINCT n) AS kept FROM events [RANGE 30s]"}, nil); err != nil {
					t.Fatal(err)
				}
				config := onDisk(disk, slowed{registry})
				config.Overflow, config.Shed, config.Deadline, config.MaxDiskBytes, config.RecoveryTime = OverflowShed, ShedSample, time.Second, 1<<30, 5*time.Second
				return start(t, config), registry
			}
			time.Sleep(time.Second) // well inside a window
			disk := fakedisk.New(3)
			first, _ := open(disk)
			for i := range 830 {
				ingest(t, first, numbered(30*i, 30, 0))
				time.Sleep(10 * time.Millisecond)
			}
			disk = disk.Crash()
			if names, _ := disk.List("data"); damageNewest {
				disk.Put("data/"+slices.Max(slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".ckpt") })), []byte("damaged"))
			}
			g, registry := open(disk)
			time.Sleep(30 * time.Second)

			page := registry.Results("q").Read(0, 1)
			var row struct{ Total, Kept float64 }
			if err := json.Unmarshal(page.Rows[0], &row); err != nil {
				t.Fatal(err)
			}
			stats := g.Stats()
			checkLedger(t, stats)
			if lane := stats.Lanes[0]; row.Kept != float64(lane.Processed) || lane.Received != 24_900 || lane.Shed["sampled"] < 10_000 ||
				math.Abs(row.Total/24_900-1) > 0.05 || damageNewest != (stats.Disk.Damaged == 1) {
				t.Errorf("the query says %+v, and the ledger %+v", row, lane)
			}
		})
	}
}

func TestADataFolderOfVersion1Opens(t *testing.T) {
	dir, got := t.TempDir(), new(recorder)
	if err := os.CopyFS(dir, os.DirFS("testdata/data-v1")); err != nil {
		t.Fatal(err)
	}
	g := start(t, Config{DataDir: dir, Lanes: lanesOf(got)})
	if waitProcessed(t, g, 5); got.String() != numbered(2, 3, 0) {
		t.Error("the pending records were", got)
	}
}

func TestADataFolderOfVersion2Opens(t *testing.T) {
	dir, got := t.TempDir(), new(recorder)
	if err := os.CopyFS(dir, os.DirFS("testdata/data-v2")); err != nil {
		t.Fatal(err)
	}
	g := start(t, Config{DataDir: dir, Streams: streamsNamed("logs"), Lanes: []Lane{{Name: "lane0", Processor: got, From: []string{"events", "logs"}, Where: "n <> 3"}}})
	if waitProcessed(t, g, 4); got.String() != numbered(0, 3, 0)+numbered(4, 1, 0) || g.Stats().Lanes[0].Filtered != 1 {
		t.Error("the pending records were", got)
	}
}
