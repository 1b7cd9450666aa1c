package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks"
)

func down(processor sinks.Processor) *faulty {
	f := &faulty{Processor: processor}
	f.fault.Store(&sinks.ErrUnavailable)
	return f
}

func TestASpoolBelongsToItsDestination(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		billing, audit, config := new(recorder), new(recorder), onDisk(fakedisk.New(1), nil)
		config.Lanes = []Lane{{Name: "host", Destination: "/billing", Processor: down(nil)}, {Name: "host-2", Destination: "/audit", Processor: new(recorder)}}
		g := start(t, config)
		ingest(t, g, numbered(0, 100, 0))
		_ = g.Close()

		config.Lanes = []Lane{{Name: "host", Destination: "/audit", Processor: audit}}
		if _, err := Start(config); !errors.As(err, new(DataDirError)) || !strings.Contains(err.Error(), "tidegate inspect") {
			t.Errorf("without the sink: %v", err)
		}
		config.Lanes = append(config.Lanes, Lane{Name: "host-2", Destination: "/billing", Processor: down(nil)})
		_ = start(t, config).Close()
		config.Lanes[1] = Lane{Name: "host-2", Processor: billing} // it has moved, and takes the spool along by name
		start(t, config)
		if time.Sleep(time.Second); billing.String() != numbered(0, 100, 0) || audit.String() != "" {
			t.Errorf("billing has %d bytes, and audit %d", len(billing.String()), len(audit.String()))
		}
	})
}

func TestAReleasedFolderIsMigratedByNameOnce(t *testing.T) {
	dir, log := t.TempDir(), new(recorder)
	if err := os.CopyFS(dir, os.DirFS("testdata/data-v1")); err != nil {
		t.Fatal(err)
	}
	config := Config{DataDir: dir, Deadline: time.Millisecond, Log: zerolog.New(log), Lanes: []Lane{{Name: "lane0", Destination: "a", Processor: down(nil)}}}
	_ = start(t, config).Close()
	wantParts(t, log.String(), `"stored_as":"lane0","sink_number":1`)
	config.Lanes[0].Destination = "b"
	if _, err := Start(config); err == nil {
		t.Error("another destination has taken the spool")
	}
}

func TestInspectExportsAndDropsALane(t *testing.T) {
	config := Config{DataDir: t.TempDir(), Overflow: OverflowSpool, Deadline: time.Millisecond, Lanes: lanesOf(down(nil), down(nil))}
	config.Lanes[0].Where = "n >= 7"
	g := start(t, config)
	ingest(t, g, numbered(0, 10, 0))
	crashed := filepath.Join(t.TempDir(), "copy")
	if err := os.CopyFS(crashed, os.DirFS(config.DataDir)); err != nil {
		t.Fatal(err)
	}
	folder, err := Inspect(crashed, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	var exported strings.Builder
	lanes := folder.Lanes()
	if err := errors.Join(folder.Export("lane0", &exported), folder.Drop("lane0"), folder.Close()); err != nil ||
		lanes[0].Pending != 3 || lanes[1].Pending != 10 || exported.String() != numbered(7, 3, 0) {
		t.Fatalf("%+v, %q, %v", lanes, &exported, err)
	}
	config.DataDir, config.Lanes = crashed, []Lane{{Name: "lane1", Processor: new(recorder)}}
	waitProcessed(t, start(t, config), 10)
}

func TestAFullDiskEmptiesAgainAndRepeatsNothing(t *testing.T) {
	for _, queries := range [][]Query{nil, {{Name: "q", SQL: "SELECT n, count(*) FROM events [RANGE 1d] GROUP BY n"}}} {
		synctest.Test(t, func(t *testing.T) {
			disk, got := fakedisk.New(1), new(recorder)
			disk.SetCapacity(8 << 20)
			job := down(got)
			config := onDisk(disk, job)
			config.MaxDiskBytes, config.Queries.Initial = 1<<30, queries
			g, taken := start(t, config), 0
			for _, count := range []int{200, 10, 1} {
				for ; ; taken += count {
					if _, err := g.Ingest(strings.NewReader(numbered(taken, count, 1000))); err != nil {
						break
					}
					time.Sleep(100 * time.Millisecond)
				}
			}
			time.Sleep(5 * time.Second)
			job.fault.Store(nil)
			time.Sleep(10 * time.Second)
			ingest(t, g, numbered(taken, 200, 1000))
			_ = g.Close()
			start(t, config)
			if time.Sleep(time.Second); taken < 2000 || got.String() != numbered(0, taken+200, 1000) {
				t.Errorf("%d records of %d came", strings.Count(got.String(), "\n"), taken+200)
			}
		})
	}
}

func TestAChangeOfQueriesThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	disk := fakedisk.New(1)
	g, _ := startListening(t, Config{DataDir: "data", disk: disk})
	add := func(name string) answer {
		return call(t, g, "POST", "/v1/queries", strings.NewReader(`{"name":"`+name+`","sql":"SELECT * FROM events"}`))
	}
	add("old").want(t, 201)
	disk.FailWhen(func(fakedisk.Call) error { return fakedisk.ErrInjected })
	add("new").want(t, 503, "could not be stored")
	call(t, g, "GET", "/v1/queries/new", nil).want(t, 404)
	for range 2 {
		call(t, g, "DELETE", "/v1/queries/old", nil).want(t, 503)
	}
	disk.FailWhen(nil)
	call(t, g, "DELETE", "/v1/queries/old", nil).want(t, 404)
}

func TestEachRecordThatDamageTakesIsCounted(t *testing.T) {
	const records = 2000
	damages := map[string]func(content []byte, at int) []byte{
		"flipped": func(content []byte, at int) []byte { content[at] ^= 4; return content },
		"cut":     func(content []byte, at int) []byte { return content[:at] },
		"emptied": func([]byte, int) []byte { return nil },
	}
	for name, damage := range damages {
		for _, n := range []int{0, 1050, records - 1} {
			synctest.Test(t, func(t *testing.T) {
				disk, got := fakedisk.New(1), new(recorder)
				config := onDisk(disk, down(nil))
				config.RecoveryTime = time.Hour
				g := start(t, config)
				time.Sleep(time.Second)
				for first := 0; first < records; first += 100 {
					ingest(t, g, numbered(first, 100, 30))
				}
				end := disk.Get("data/end")
				disk = disk.Crash()
				disk.Put("data/end", end)
				names, _ := disk.List("data")
				for _, file := range names {
					if content := disk.Get("data/" + file); bytes.Contains(content, []byte(numbered(n, 1, 30))) {
						disk.Put("data/"+file, damage(content, bytes.Index(content, []byte(numbered(n, 1, 30)))))
					}
				}
				g = start(t, onDisk(disk, got))
				time.Sleep(time.Second)
				s := g.Stats()
				if lane := s.Lanes[0]; lane.Shed["damaged"] < 100 || lane.Shed["damaged"]+uint64(strings.Count(got.String(), "\n")) != records || s.Disk.Damaged == 0 {
					t.Errorf("%s at record %d: %d processed, shed %v, disk %+v", name, n, lane.Processed, lane.Shed, s.Disk)
				}
				checkLedger(t, s)
			})
		}
	}
}

func TestWhatCanNeverFitTheDiskIsRefusedForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := new(recorder)
		broker := &script{messages: []source.Message{{Data: []byte(numbered(0, 1, 0) + numbered(1, 1, 2<<20) + numbered(2, 1, 0)), Time: time.Now()}}}
		config := onDisk(fakedisk.New(1), got)
		config.MaxRecordBytes, config.Sources = 4<<20, []NamedSource{{Name: "script", Source: broker}}
		g := start(t, config)
		if _, err := g.Ingest(strings.NewReader(numbered(0, 2000, 1000))); !errors.Is(err, stream.ErrTooLarge) || errors.As(err, new(stream.Unstored)) {
			t.Errorf("a request gets %v", err)
		}
		if time.Sleep(time.Second); got.String() != numbered(0, 1, 0)+numbered(2, 1, 0) || g.Stats().Invalid != 1 || broker.acked.Load() != 1 {
			t.Errorf("a message gives %.100q", got)
		}
	})
}

func TestABrokerIsAnsweredOnceTheJournalHasItsMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := new(script)
		for i := range 1000 { // from two producers whose clocks differ
			broker.messages = append(broker.messages, source.Message{Data: []byte("{}"), Time: time.Now().Add(-time.Duration(i%2) * time.Minute)})
		}
		config := onDisk(fakedisk.New(1), down(nil))
		config.Sources = []NamedSource{{Name: "script", Source: broker}}
		g := start(t, config)
		if time.Sleep(time.Second); broker.acked.Load() != 1000 || g.Stats().Lanes[0].Pending != 1000 || g.Stats().Disk.Syncs > 2 {
			t.Errorf("%d acknowledged, disk %+v", broker.acked.Load(), g.Stats().Disk)
		}
	})
}

func TestASpoolKeepsNoListOfItsRecordsAndTheirClasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requests, each = 20, 5000
		got := new(recorder)
		job := down(got)
		config := onDisk(fakedisk.New(1), job)
		config.MaxDiskBytes, config.MaxMemoryBytes, config.Priorities, config.Lanes[0].Where = 1<<30, 16<<20, []string{"n=1"}, "n < 2"
		g := start(t, config)
		for range requests {
			ingest(t, g, strings.Repeat(numbered(0, 4, 0), each/2))
			time.Sleep(time.Second)
		}
		names, _ := config.disk.List("data")
		newest := slices.Max(slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".ckpt") }))
		if size := len(config.disk.(*fakedisk.Disk).Get("data/" + newest)); size > requests*each/2 {
			t.Errorf("a checkpoint of %d bytes", size)
		}
		job.fault.Store(nil)
		time.Sleep(10 * time.Second)
		if got, want := fmt.Sprint(g.Stats().Lanes[0].Priorities), "[{n=1 50000 50000 0} {other 50000 50000 0}]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestNothingIsAcknowledgedIntoADeletedJournal(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	g := start(t, Config{HTTPAddr: "127.0.0.1:0", DataDir: dir, Overflow: OverflowSpool, Lanes: lanesOf(down(nil))})
	ingest(t, g, "{}\n")
	eventually(t, "the folder is gone", func() bool { return os.RemoveAll(dir) == nil })
	call(t, g, "POST", "/", strings.NewReader("{}")).want(t, 503)
}
