package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

type letter struct {
	Reason, Lane, Text string
	At                 time.Time
	Record             json.RawMessage
}

func lettersIn(t *testing.T, lines string) (letters []letter) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var l letter
		if err := json.Unmarshal([]byte(line), &l); err != nil || l.At.IsZero() {
			t.Fatalf("%s: %v", line, err)
		}
		letters = append(letters, l)
	}
	return letters
}

// choosy fails each batch in which a record has the word bad.
func choosy(failure error, next sinks.Processor) sinks.Func {
	return func(ctx context.Context, batch *ringbuf.Batch) error {
		for record := range batch.Records() {
			if strings.Contains(string(record.Data), "bad") {
				return &sinks.Quoted{Answer: `no "bad" here`, Err: failure}
			}
		}
		return next.Process(ctx, batch)
	}
}

// faulty fails while its fault is set.
type faulty struct {
	sinks.Processor
	fault atomic.Pointer[error]
}

func (f *faulty) Process(ctx context.Context, batch *ringbuf.Batch) error {
	if fault := f.fault.Load(); fault != nil {
		return *fault
	}
	return f.Processor.Process(ctx, batch)
}

func TestRefusedRecordsAndInvalidInputAreKeptWithTheirReason(t *testing.T) {
	for _, overflow := range []Overflow{OverflowShed, OverflowReject} {
		synctest.Test(t, func(t *testing.T) {
			shared, own, shed, job := new(recorder), new(recorder), new(recorder), choosy(sinks.ErrRefused, new(recorder))
			g := start(t, Config{Overflow: overflow, RefusedTo: shared, Lanes: []Lane{
				{Name: "first", Processor: job, ShedTo: shed}, {Name: "second", Processor: job, RefusedTo: own},
			}})
			if _, err := g.Ingest(strings.NewReader("{\"n\":\"bad\"}\n{\"cut\": \xff\n" + numbered(0, 50, 0))); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
			for name, got := range map[string]*recorder{"first": shared, "second": own} {
				letters := lettersIn(t, got.String())
				slices.SortFunc(letters, func(a, b letter) int { return strings.Compare(a.Lane, b.Lane) })
				if len(letters) != 2 || letters[0].Text != "{\"cut\": \uFFFD" || !strings.Contains(letters[0].Reason, "line 2") ||
					letters[1].Lane != name || letters[1].Reason != `refused: no "bad" here` || string(letters[1].Record) != `{"n":"bad"}` {
					t.Errorf("%s, %s: got %s", overflow, name, got)
				}
			}
			if lane := g.Stats().Lanes[0]; lane.Shed["refused"] != 1 || lane.Pending != 0 || lane.RefusedTo.Written != 2 || shed.String() != "" {
				t.Errorf("%s: %+v", overflow, lane)
			}
		})
	}
}

func TestInvalidInputOfARejectedRequestIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept := new(recorder)
		g := start(t, Config{Overflow: OverflowReject, RefusedTo: kept, MaxMemoryBytes: 16 << 20, Lanes: lanesOf(hung)})
		for range 50 {
			_, _ = g.Ingest(strings.NewReader("oops\n" + numbered(0, 500, 1000)))
		}
		synctest.Wait()
		if s := g.Stats(); s.Rejected == 0 || uint64(len(lettersIn(t, kept.String()))) != s.Invalid || s.Invalid != s.Received/500 {
			t.Errorf("%d invalid and %d rejected: %s", s.Invalid, s.Rejected, kept)
		}
	})
}

func TestTheJournalKeepsARefusedRecordUntilItIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, got, kept := fakedisk.New(1), new(recorder), new(recorder)
		config := onDisk(disk, choosy(sinks.ErrRefused, got))
		config.RefusedTo = hung
		g := start(t, config)
		ingest(t, g, "{\"n\":\"bad\"}\n"+numbered(0, 100, 0))
		time.Sleep(10 * time.Second)
		if lane := g.Stats().Lanes[0]; lane.Pending != 1 || lane.Processed != 100 {
			t.Errorf("while it cannot be written: %+v", lane)
		}
		config.disk, config.RefusedTo = disk.Crash(), kept
		g = start(t, config)
		for i := range 5 {
			time.Sleep(time.Second)
			ingest(t, g, numbered(100+i, 1, 0))
		}
		time.Sleep(time.Second)
		if lane := g.Stats().Lanes[0]; len(lettersIn(t, kept.String())) != 1 || lane.Pending != 0 || lane.Shed["refused"] != 1 {
			t.Errorf("after the restart: %+v, %s", lane, kept)
		}
	})
}

func TestUnderSpoolEachGoodRecordIsDeliveredAndEachBadOneRefused(t *testing.T) {
	outages := []error{sinks.ErrRefused, sinks.ErrDenied, sinks.ErrNoAnswer, errors.New("500")}
	seeds := uint64(24)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random, disk, got, kept := rand.New(rand.NewPCG(seed, 0)), fakedisk.New(seed), new(recorder), new(recorder)
				var job, outlet *faulty
				open := func() *Gateway {
					job, outlet = &faulty{Processor: choosy(outages[3*(seed%2)], got)}, &faulty{Processor: kept}
					config := onDisk(disk, job)
					config.Deadline, config.MaxDiskBytes, config.RefusedTo = time.Second, 1<<30, outlet
					return start(t, config)
				}
				g, sent := open(), []string{}
				send := func(badShare float64) {
					var lines strings.Builder
					for range 1 + random.IntN(20) {
						sent = append(sent, fmt.Sprintf(`{"n":%d,"is":%q}`, len(sent), map[bool]string{true: "bad", false: "good"}[random.Float64() < badShare]))
						lines.WriteString(sent[len(sent)-1] + "\n")
					}
					ingest(t, g, lines.String())
					time.Sleep(100 * time.Millisecond)
				}
				for range 12 {
					job.fault.Store(nil)
					outlet.fault.Store(nil)
					switch random.IntN(6) {
					case 0, 1:
						job.fault.Store(&outages[random.IntN(len(outages))])
					case 2:
						outlet.fault.Store(&sinks.ErrUnavailable)
					case 3:
						_ = g.Close()
						g = open()
					case 4:
						job.fault.Store(&sinks.ErrUnavailable) // the old gateway runs on, but no longer counts
						outlet.fault.Store(&sinks.ErrUnavailable)
						disk = disk.Crash()
						g = open()
					}
					for range 10 {
						send(0.02)
					}
				}
				job.fault.Store(nil)
				outlet.fault.Store(nil)
				for i := 0; i < 600 && g.Stats().Lanes[0].Pending > 0; i++ {
					send(0)
				}
				delivered, refused := slices.Sorted(strings.SplitSeq(got.String(), "\n")), map[string]bool{}
				for _, l := range lettersIn(t, kept.String()) {
					refused[string(l.Record)] = true
				}
				for _, record := range sent {
					_, found := slices.BinarySearch(delivered, record)
					if bad := strings.Contains(record, "bad"); found == bad || refused[record] != bad {
						t.Fatalf("%s: delivered %t, refused %t", record, found, refused[record])
					}
				}
				checkLedger(t, g.Stats())
			})
		})
	}
}

func TestARecordThatIsRefusedAtShutdownIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept := new(recorder)
		g := start(t, Config{Overflow: OverflowReject, RefusedTo: kept, Lanes: lanesOf(choosy(sinks.ErrRefused, new(recorder)))})
		ingest(t, g, `{"n":"bad"}`)
		time.Sleep(time.Microsecond) // so that the drain does not end at the instant of a retry
		if _ = g.Close(); g.Stats().Lanes[0].Shed["refused"] != 1 || len(lettersIn(t, kept.String())) != 1 {
			t.Errorf("%+v, %s", g.Stats().Lanes[0], kept)
		}
	})
}

func TestADeadRefusedToIsNamedWhenItStopsIntake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Overflow: OverflowReject, RefusedTo: hung, Lanes: []Lane{{Name: "job", NoSplit: true, Processor: choosy(sinks.ErrRefused, nil)}}})
		for range 300 {
			_, _ = g.Ingest(strings.NewReader(strings.Repeat(`{"n":"bad`+strings.Repeat("x", 10_000)+`"}`, 20)))
			time.Sleep(100 * time.Millisecond)
		}
		wantParts(t, fmt.Sprint(g.ready()), "lane job", "--refused-to")
	})
}
