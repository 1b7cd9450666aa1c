package gateway

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// needsWindow confirms everything, and needs so much history.
type needsWindow time.Duration

func (needsWindow) Process(context.Context, *ringbuf.Batch) error { return nil }

func (w needsWindow) WidestWindow() time.Duration { return time.Duration(w) }

func historyText(l *lane.Lane) string {
	var text recorder
	l.WithHistory(func(history *ringbuf.Batch) { _ = text.Process(context.Background(), history) })
	return text.String()
}

// feedHistory sends batches of about 100 KiB, ten a second.
func feedHistory(t *testing.T, g *Gateway, batches int) string {
	t.Helper()
	var sent strings.Builder
	for i := range batches {
		lines := numbered(i*100, 100, 1000)
		ingest(t, g, lines)
		sent.WriteString(lines)
		time.Sleep(100 * time.Millisecond)
	}
	return sent.String()
}

func TestHistoryLeavesByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := numbered(0, 3000, 0), numbered(3000, 5, 0)
		g := start(t, Config{Lanes: []Lane{{Name: "h", Processor: needsWindow(0), History: time.Minute}}})
		ingest(t, g, first)
		time.Sleep(50 * time.Second)
		ingest(t, g, second)
		time.Sleep(time.Second)
		if historyText(g.sinks[0]) != first+second {
			t.Error("records left early")
		}
		time.Sleep(11 * time.Second)
		if historyText(g.sinks[0]) != second {
			t.Error("the old records stayed")
		}
	})
}

func TestHistoryIsWhatTheProcessorHasSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := new(recorder)
		slow := sinks.Func(func(ctx context.Context, batch *ringbuf.Batch) error {
			defer time.Sleep(30 * time.Millisecond)
			return seen.Process(ctx, batch)
		})
		g := start(t, Config{Lanes: []Lane{{Name: "h", Processor: slow, History: time.Hour}, {Name: "plain", Processor: needsWindow(0)}}})
		for i := range 20 {
			ingest(t, g, numbered(i*10, 10, 0))
			time.Sleep(10 * time.Millisecond)
			g.sinks[0].WithHistory(func(history *ringbuf.Batch) {
				if want := strings.Count(seen.String(), "\n"); history.Len() != want {
					t.Errorf("%d records of history, %d seen", history.Len(), want)
				}
			})
		}
		g.sinks[1].WithHistory(func(history *ringbuf.Batch) {
			if history != nil {
				t.Error("a plain lane has history")
			}
		})
	})
}

func TestHistoryGivesWayPieceByPiece(t *testing.T) {
	const capBytes = 8 << 20
	for name, widest := range map[string]time.Duration{"unneeded": 0, "needed": time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := start(t, Config{MaxMemoryBytes: capBytes, Lanes: []Lane{{Name: "h", Processor: needsWindow(widest), History: time.Hour}}})
				sent := feedHistory(t, g, 200)
				time.Sleep(2 * time.Second)
				stats, kept := g.Stats(), historyText(g.sinks[0])
				if lane := stats.Lanes[0]; totalShed(lane) > 0 || len(kept) < capBytes/3 || !strings.HasSuffix(sent, kept) || lane.History.Evicted == 0 {
					t.Errorf("shed %v, history %+v", lane.Shed, lane.History)
				}
				if (stats.MemoryShare > 0.8) != (widest > 0) {
					t.Errorf("memory share %v", stats.MemoryShare)
				}
			})
		})
	}
}

func TestUnneededHistoryGoesBeforeAnyRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hangs atomic.Bool
		job := sinks.Func(func(ctx context.Context, batch *ringbuf.Batch) error {
			if hangs.Load() {
				return hung(ctx, batch)
			}
			return nil
		})
		g := start(t, Config{MaxMemoryBytes: 16 << 20, Deadline: time.Minute, Lanes: []Lane{
			{Name: "h", Processor: needsWindow(0), History: time.Hour}, {Name: "job", Processor: job},
		}})
		feedHistory(t, g, 100)
		hangs.Store(true)
		feedHistory(t, g, 120)
		for _, lane := range g.Stats().Lanes {
			if totalShed(lane) > 0 {
				t.Errorf("%s shed %v", lane.Name, lane.Shed)
			}
		}
	})
}

func TestTheArchiveWaitsForNoHistoryAndOutlastsACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		archive, disk, first, second := new(recorder), fakedisk.New(1), numbered(0, 100, 0), numbered(100, 100, 0)
		open := func(to sinks.Processor) *Gateway {
			return start(t, Config{DataDir: "d", disk: disk, Queries: Queries{Lane: Lane{History: time.Hour}}, Streams: []Stream{{Name: DefaultStream, Archive: to}}})
		}
		failing := &faulty{Processor: archive}
		g := open(failing)
		ingest(t, g, first)
		time.Sleep(2 * time.Second)
		failing.fault.Store(&sinks.ErrUnavailable)
		ingest(t, g, second)
		disk = disk.Crash()
		_ = g.Close()

		g = open(archive)
		time.Sleep(2 * time.Second)
		lanes := g.Stats().Lanes
		if archive.String() != first+second || lanes[0].Name != "archive" || *lanes[1].History.Archive != (stats.Queue{Written: 200}) {
			t.Errorf("%d bytes archived, and the lanes are %+v", len(archive.String()), lanes)
		}
	})
}

func TestMonitorWarnsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(recorder)
		g := start(t, Config{MaxMemoryBytes: 8 << 20, WarnAt: 0.3, Log: zerolog.New(log), Lanes: []Lane{{Name: "h", Processor: needsWindow(0), History: 20 * time.Second}}})
		feedHistory(t, g, 40)
		time.Sleep(time.Minute)
		if text := log.String(); strings.Count(text, "memory use is over") != 1 || strings.Count(text, "memory use is back") != 1 {
			t.Errorf("log: %s", text)
		}
	})
}
