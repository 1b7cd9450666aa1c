package gateway

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// doing is a job of so many records a second.
type doing struct{ rate int }

func (d *doing) Process(_ context.Context, batch *ringbuf.Batch) error {
	time.Sleep(time.Duration(batch.Len()) * time.Second / time.Duration(d.rate))
	if strings.Contains(string(batch.Runs[0].Lines), "bad") {
		return &sinks.Quoted{Answer: "no such column", Err: sinks.ErrRefused}
	}
	return nil
}

// offer sends so many records at each interval for a while.
func offer(t *testing.T, g *Gateway, records int, interval, length time.Duration) {
	lines := numbered(0, records, 0)
	for range length / interval {
		ingest(t, g, lines)
		time.Sleep(interval)
	}
}

func wantFirst(t *testing.T, g *Gateway, code string, records uint64, parts ...string) stats.Finding {
	t.Helper()
	d := g.Diagnosis()
	if len(d.Findings) == 0 || d.Findings[0].Code != code || d.Findings[0].Records != records || records == 0 {
		t.Fatalf("want %s first, with %d records: %+v", code, records, d.Findings)
	}
	wantParts(t, d.Findings[0].Text, parts...)
	wantParts(t, d.Summary.State+d.Summary.Detail, d.Findings[0].Text)
	return d.Findings[0]
}

func shedBy(g *Gateway, lane int) uint64 { return totalShed(g.Stats().Lanes[lane]) }

func TestAnOutageIsToldInTheJobsOwnWords(t *testing.T) {
	const answer = "the record said hunter2"
	for code, fault := range map[string]error{
		"job_down":     fmt.Errorf("%w: connection refused", sinks.ErrUnavailable),
		"job_failing":  errors.New("the job answered 500"),
		"job_refusing": fmt.Errorf("%w: the job answered 503", sinks.ErrBusy),
		"job_denied":   fmt.Errorf("%w: the job answered 401", sinks.ErrDenied),
	} {
		synctest.Test(t, func(t *testing.T) {
			job, log := &faulty{Processor: &doing{rate: 1000}}, new(recorder)
			g := start(t, Config{Lanes: lanesOf(job), Log: zerolog.New(log).Level(zerolog.ErrorLevel)})
			offer(t, g, 10, 100*time.Millisecond, 5500*time.Millisecond)
			began := time.Now()
			job.fault.Store(new(error(&sinks.Quoted{Answer: answer, Err: fault})))
			offer(t, g, 10, 100*time.Millisecond, 12*time.Second)
			if d := g.Diagnosis(); !d.Failing() || d.Findings[0].Code != code || d.Summary.Tone != "bad" || g.Stats().Lanes[0].Retries == 0 {
				t.Fatalf("%s: %+v", code, d)
			}
			job.fault.Store(nil)
			offer(t, g, 10, 100*time.Millisecond, 2*time.Minute)

			f := wantFirst(t, g, code, shedBy(g, 0)+g.Stats().Lanes[0].Late, fault.Error(), answer, "is back", "--overflow spool")
			if d := g.Diagnosis(); len(d.Findings) != 1 || d.Failing() || d.Summary.Tone != "warn" || f.Began.Sub(began).Abs() > time.Second || f.Ended.Sub(f.Began) > 14*time.Second {
				t.Errorf("%s: %+v", code, d)
			}
			if text := log.String(); strings.Count(text, "\n") != 2 || strings.Count(text, code) != 2 || strings.Contains(text, answer) {
				t.Errorf("the log is\n%s", text)
			}
		})
	}
}

func TestAnOutageUnderSpoolLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := down(&doing{rate: 400})
		g := start(t, onDisk(fakedisk.New(1), job))
		offer(t, g, 10, 100*time.Millisecond, 20*time.Second)
		job.fault.Store(nil)
		offer(t, g, 10, 100*time.Millisecond, time.Minute)
		if f := wantFirst(t, g, "job_down", g.Stats().Lanes[0].Late, "late"); f.Lost > 0 || g.Diagnosis().Summary.Tone != "good" {
			t.Errorf("%+v", g.Diagnosis())
		}
	})
}

func TestASlowJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(sinks.Func(func(context.Context, *ringbuf.Batch) error {
			time.Sleep(1500 * time.Millisecond)
			return nil
		}))})
		offer(t, g, 1, 100*time.Millisecond, 20*time.Second)
		time.Sleep(5 * time.Second)
		wantFirst(t, g, "job_stalled", 200, "took 1.5s", "T = 4.5s")
	})
}

func TestAJobThatRefusesEverythingIsOneFinding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := new(faulty)
		job.fault.Store(&sinks.ErrRefused)
		g := start(t, Config{Lanes: lanesOf(job)})
		offer(t, g, 3, 100*time.Millisecond, 8*time.Second)
		time.Sleep(time.Minute)
		wantFirst(t, g, "job_refusing", 240, "no record has come to try the job again")
	})
}

func TestAQuotaOnRecordsIsOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, filledAt := 0.0, time.Now()
		g := start(t, Config{Lanes: lanesOf(sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
			time.Sleep(time.Millisecond)
			tokens, filledAt = min(tokens+50*time.Since(filledAt).Seconds(), 50), time.Now()
			if tokens < float64(batch.Len()) {
				return fmt.Errorf("%w: the job answered 429", sinks.ErrBusy)
			}
			tokens -= float64(batch.Len())
			return nil
		}))})
		offer(t, g, 10, 100*time.Millisecond, 30*time.Second)
		if f := g.Diagnosis().Findings[0]; f.Code != "overloaded" || !strings.Contains(f.Cause, "429") || f.Suggested.CapacityFactor < 2 {
			t.Errorf("%+v", g.Diagnosis().Findings)
		}
	})
}

func TestOverloadGivesBothRatesAndTheLosingLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := lanesOf(&doing{rate: 10_000}, &doing{rate: 100})
		lanes[1].Label = "http://host/billing"
		g := start(t, Config{Lanes: lanes})
		offer(t, g, 1, time.Second, 5*time.Second)
		time.Sleep(time.Minute)
		offer(t, g, 30, 100*time.Millisecond, 10*time.Second)
		time.Sleep(2 * time.Minute)
		if f := wantFirst(t, g, "overloaded", shedBy(g, 1), "/billing", "does 100/s and gets 300/s"); f.Lane != "lane1" || f.Suggested.CapacityFactor < 3 || f.Suggested.CapacityFactor > 3.5 {
			t.Errorf("%+v", f)
		}
	})
}

func TestOnlyCapacityIsAdvisedForALoadAboveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(&doing{rate: 100})})
		for second := range 600 {
			if second < 580 {
				ingest(t, g, numbered(0, 120, 0))
			}
			time.Sleep(time.Second)
			if d := g.Diagnosis(); second > 1 && (len(d.Findings) != 1 || d.Findings[0].Code != "overloaded" || d.Findings[0].Suggested.DeadlineSeconds > 0) {
				t.Fatalf("after %d s: %+v", second, d.Findings)
			}
		}
		wantFirst(t, g, "overloaded", shedBy(g, 0), "gets 120/s", "times the capacity")
	})
}

func TestBursts(t *testing.T) {
	for bursts, cause := range map[int]string{1: "got 300 records at once", 10: "300 records"} {
		synctest.Test(t, func(t *testing.T) {
			g := start(t, Config{Lanes: lanesOf(&doing{rate: 100})})
			offer(t, g, 300, 6*time.Second, time.Duration(bursts)*6*time.Second)
			time.Sleep(time.Minute)
			if f := wantFirst(t, g, "bursts", shedBy(g, 0), cause, "would have kept all"); f.Suggested.DeadlineSeconds < 3 || f.Suggested.DeadlineSeconds > 5 {
				t.Errorf("%+v", f)
			}
		})
	}
}

func TestEveryShedRecordIsInOneFindingAndInTheSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(&doing{rate: 1000})})
		for range 7 {
			ingest(t, g, `{"bad":true}`)
			offer(t, g, 1, 200*time.Millisecond, time.Second)
		}
		time.Sleep(time.Second)
		wantFirst(t, g, "bad_records", 7, "no such column")
		offer(t, g, 300, 100*time.Millisecond, 2*time.Second)
		for range 4 {
			time.Sleep(4 * time.Second)
			d, shed := g.Diagnosis(), shedBy(g, 0)
			if len(d.Findings) != 2 || d.Findings[0].Lost+d.Findings[1].Lost != shed {
				t.Fatalf("of %d shed: %+v", shed, d.Findings)
			}
			wantParts(t, d.Summary.Detail, humanize.Comma(int64(shed))+" shed")
		}
	})
}

func TestTheMemoryRemedyEndsTheLoss(t *testing.T) {
	run := func(maxMemoryBytes int) (remedy int) {
		synctest.Test(t, func(t *testing.T) {
			g := start(t, Config{Lanes: lanesOf(&doing{rate: 1000}), Deadline: time.Minute, MaxMemoryBytes: maxMemoryBytes})
			for lines, i := numbered(0, 200, 1000), 0; i < 100; i++ {
				ingest(t, g, lines)
				time.Sleep(10 * time.Millisecond)
			}
			if time.Sleep(time.Minute); shedBy(g, 0) > 0 {
				remedy = wantFirst(t, g, "memory_full", shedBy(g, 0), "--max-memory").Suggested.MaxMemoryBytes
			}
		})
		return remedy
	}
	if remedy := run(8 << 20); remedy == 0 || remedy > 48<<20 || run(remedy) != 0 {
		t.Errorf("the remedy is %d bytes", remedy)
	}
}

func TestTheDiskRemedyEndsTheRefusals(t *testing.T) {
	run := func(maxDiskBytes int) (remedy int) {
		synctest.Test(t, func(t *testing.T) {
			config := onDisk(fakedisk.New(1), &doing{rate: 100})
			config.MaxDiskBytes = maxDiskBytes
			g := start(t, config)
			var refused uint64
			for range 40 {
				if _, err := g.Ingest(strings.NewReader(numbered(0, 50, 1000))); err != nil {
					refused += 50
				}
			}
			if time.Sleep(2 * time.Second); refused > 0 {
				remedy = wantFirst(t, g, "disk_full", refused, "--max-disk").Suggested.MaxDiskBytes
			}
		})
		return remedy
	}
	if remedy := run(1 << 20); remedy == 0 || remedy > 4<<20 || run(remedy) != 0 {
		t.Errorf("the remedy is %d bytes", remedy)
	}
}

func TestBrokerLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := startFrom(t, backlog(10*time.Second), OverflowShed, new(recorder))
		time.Sleep(2 * time.Second)
		if f := wantFirst(t, g, "broker_lag", shedBy(g, 0), "10s old", "T = 15s"); f.Source != "script" || f.Lost != f.Records {
			t.Errorf("%+v", f)
		}
		if all := g.Diagnosis().Findings; len(all) != 2 || all[1].Code != "invalid_input" || all[1].Records != 1 || all[1].Source != "events" {
			t.Errorf("%+v", all)
		}
	})
}

func TestLateAndStaleEvents(t *testing.T) {
	dated := func(age time.Duration) string { return fmt.Sprintf(`{"t":%d}`, time.Now().Add(-age).Unix()) }
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{TimeField: "t", Queries: Queries{Initial: []Query{{Name: "n", SQL: "SELECT count(*) FROM events [RANGE 1s]"}}}})
		ingest(t, g, dated(0))
		time.Sleep(time.Second)
		ingest(t, g, dated(0)+strings.Repeat(dated(30*time.Second), 3))
		time.Sleep(2 * time.Second)
		wantFirst(t, g, "late_events", 3, "--lateness 3")
	})
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{TimeField: "t", MaxAge: time.Minute, Lanes: lanesOf(new(recorder))})
		ingest(t, g, dated(0)+dated(90*time.Second)+dated(2*time.Minute))
		time.Sleep(2 * time.Second)
		wantFirst(t, g, "stale_records", 2, "--max-age 2m0s")
	})
}

func TestPushingBackAndADryRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(&doing{rate: 1000}), Overflow: OverflowReject})
		rejected := overload(t, g)
		time.Sleep(3 * time.Second)
		if wantFirst(t, g, "overloaded", rejected+g.Stats().Lanes[0].Late, "rejected", "does 1,000/s"); g.Diagnosis().Failing() {
			t.Error("nothing was lost, yet the health check fails")
		}
	})
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(&doing{rate: 1000}), DryRun: true})
		overload(t, g)
		time.Sleep(time.Minute)
		wantFirst(t, g, "overloaded", g.Stats().Lanes[0].DryRun.WouldShed, "would have been shed", "gets 3,000/s")
	})
}

func TestAnHourOfHealthyLoadGivesNoFinding(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation")
	}
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(&doing{rate: 100}), Deadline: 2 * time.Second})
		for tick := range 4 * 3700 { // from 8 to 128 a second, which is above the capacity for a part of each period
			ingest(t, g, numbered(0, 17+int(15*math.Sin(float64(tick)/4)), 0))
			time.Sleep(time.Second / 4)
		}
		if d := g.Diagnosis(); len(d.Findings) > 0 || d.Summary.Tone != "good" {
			t.Errorf("%+v", d)
		}
		if seconds := g.doctor.History("lane0", 0); len(seconds) != 3600 || seconds[3599].At-seconds[0].At != 3599 {
			t.Errorf("%d seconds are kept", len(seconds))
		}
	})
}

func TestTheLastHundredEpisodesAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := start(t, Config{Lanes: lanesOf(new(recorder))})
		for i := range 110 {
			_, _ = g.Ingest(strings.NewReader(strings.Repeat("nonsense\n", i+1)))
			time.Sleep(12 * time.Second)
		}
		if all := g.Diagnosis().Findings; len(all) != 100 || all[0].Records != 110 || all[99].Records != 11 {
			t.Errorf("%d findings, from %+v to %+v", len(all), all[0], all[len(all)-1])
		}
	})
}
