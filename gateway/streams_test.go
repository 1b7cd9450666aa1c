package gateway

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func ingestTo(t *testing.T, g *Gateway, stream, lines string) {
	t.Helper()
	if receipt, err := g.IngestTo(stream, strings.NewReader(lines)); err != nil || receipt.Invalid > 0 {
		t.Fatalf("receipt %+v, error %v", receipt, err)
	}
}

func streamsNamed(names ...string) (streams []Stream) {
	for _, name := range names {
		streams = append(streams, Stream{Name: name})
	}
	return streams
}

func TestEachWayInNamesItsStream(t *testing.T) {
	logs, audit, both := new(recorder), new(recorder), new(recorder)
	tokens := filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte("all\nlimited ingest logs\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	broker := &script{messages: []source.Message{{Data: []byte(`{"by":"broker"}`), Time: time.Now()}}}
	g := start(t, Config{
		HTTPAddr: "127.0.0.1:0", Deadline: time.Minute, Access: Access{TokenFile: tokens},
		Streams: []Stream{{Name: "logs", Format: decode.FormatLines, TCPAddrs: []string{"127.0.0.1:0"}}, {Name: "audit"}},
		Sources: []NamedSource{{Name: "broker", Source: broker, Stream: "audit"}},
		Lanes: []Lane{
			{Name: "logs", Processor: logs, From: []string{"logs"}}, {Name: "audit", Processor: audit, From: []string{"audit"}},
			{Name: "both", Processor: both, From: []string{"logs", "audit"}},
		},
	})
	post := func(path, token, body string) answer {
		return call(t, g, "POST", path, strings.NewReader(body), "Authorization", "Bearer "+token)
	}
	post("/v1/ingest/logs", "limited", "by path").want(t, 202)
	post("/write?stream=audit", "all", "influx value=1").want(t, 204)
	post("/v1/ingest/audit", "limited", "{}").want(t, 403, "may not send")
	post("/write?stream=audit", "limited", "influx value=2").want(t, 403)
	post("/v1/ingest/other", "all", "{}").want(t, 404, "there are events, logs, audit")
	post("/v1/ingest/other", "limited", "{}").want(t, 404, `there are logs"`)
	post("/v1/ingest", "all", "{}").want(t, 404, "nothing reads the stream events")
	conn, err := net.Dial("tcp", g.TCPAddrOf("logs"))
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(conn, "limited\nby TCP\n")
	_ = conn.Close()

	eventually(t, "all is processed", func() bool {
		return laneNamed(t, g, "both").Processed == 4 && laneNamed(t, g, "logs").Processed+laneNamed(t, g, "audit").Processed == 4
	})
	wantParts(t, logs.String(), `{"message":"by path"}`, `{"message":"by TCP"}`)
	wantParts(t, audit.String(), `{"by":"broker"}`, `"influx"`)
	call(t, g, "GET", "/metrics", nil, "Authorization", "Bearer all").want(t, 200, `tidegate_stream_received_total{stream="audit"} 2`, `tidegate_stream_received_total{stream="events"} 0`)

	post("/v1/queries", "all", `{"sql":"SELECT * FROM other"}`).want(t, 400, "FROM audit")
	post("/v1/queries", "all", `{"sql":"SELECT * FROM events"}`).want(t, 201)
	post("/v1/ingest", "all", "{}").want(t, 202)
}

func TestStreamSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"nothing reads the stream logs":   func(c *Config) { c.Lanes[0].From = nil },
		"nothing reads the stream events": func(c *Config) { c.Sources = []NamedSource{{Name: "s", Source: new(script)}} },
		`no stream "log"`:                 func(c *Config) { c.Lanes[0].From = []string{"log"} },
		"reads the stream logs twice":     func(c *Config) { c.Lanes[0].From = []string{"logs", "logs"} },
		"is no name":                      func(c *Config) { c.Streams = streamsNamed("../logs") },
		"given twice":                     func(c *Config) { c.Streams = streamsNamed("logs", "logs") },
		"lane0: where: line 2, column 9":  func(c *Config) { c.Lanes[0].Where = "status >" },
		"no further clause":               func(c *Config) { c.Lanes[0].Where = "a = 1 LIMIT 5" },
		"select: it works on each record": func(c *Config) { c.Lanes[0].Select = "count(*)" },
		"spool needs --data-dir":          func(c *Config) { c.Lanes[0].Overflow = OverflowSpool },
		"--field takes":                   func(c *Config) { c.Fields = []string{"a=cookie:b"} },
	} {
		config := Config{Streams: streamsNamed("logs"), Lanes: lanesOf(new(recorder))}
		config.Lanes[0].From = []string{"logs"}
		change(&config)
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASinkGetsWhatItAsksFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := new(recorder)
		broker := &script{messages: []source.Message{{Data: []byte(`{"status":200}`), Time: time.Now()}}}
		g := start(t, Config{
			Sources: []NamedSource{{Name: "broker", Source: broker}},
			Lanes:   []Lane{{Name: "alerts", Processor: got, Where: "status >= 500", Select: "* EXCLUDE (client.ip) REPLACE (left(user, 1) AS user), 1 AS alert"}},
		})
		ingest(t, g, `{"status":200} {"status":503, "user":"ada","client":{"ip":"::1","os":1.50}} {"user":"bo"}`)
		time.Sleep(time.Second)
		lane := laneNamed(t, g, "alerts")
		if want := `{"status":503, "user":"a","client":{"os":1.50},"alert":1}` + "\n"; got.String() != want || lane.Received != 1 || lane.Filtered != 3 || broker.acked.Load() != 1 {
			t.Errorf("got %s with the ledger %+v, and %d acknowledgements", got, lane, broker.acked.Load())
		}
	})
}

func TestASinkThatPushesBackHoldsUpOnlyItsOwnRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, logs := new(recorder), new(recorder)
		g := start(t, Config{
			DataDir: "data", disk: fakedisk.New(1), MaxDiskBytes: 3 << 20, Streams: streamsNamed("logs", "audit"),
			Lanes: []Lane{
				{Name: "picky", Processor: hung, Where: "n < 0", Overflow: OverflowReject}, {Name: "all", Processor: all},
				{Name: "audit", Processor: hung, From: []string{"audit"}, Overflow: OverflowSpool}, {Name: "logs", Processor: logs, From: []string{"logs"}},
			},
		})
		for stream, want := range map[string]string{"events": "lane picky", "audit": "--max-disk"} {
			var err error
			for ; err == nil; time.Sleep(100 * time.Millisecond) {
				_, err = g.IngestTo(stream, strings.NewReader(numbered(-500, 500, 100)))
			}
			wantParts(t, err.Error(), want)
		}
		ingest(t, g, numbered(0, 200, 100))
		for i := range 150 { // more than all of the disk
			ingestTo(t, g, "logs", numbered(i*200, 200, 100))
			time.Sleep(200 * time.Millisecond)
		}
		if s := g.Stats(); logs.String() != numbered(0, 30_000, 100) || !strings.HasSuffix(all.String(), numbered(0, 200, 100)) || s.Streams[2].JournalBytes > 1<<20+1<<16 {
			t.Errorf("the others lost records, or audit has too much of the disk: %+v", s.Streams)
		}
	})
}

// Each failing call and power cut meets three streams, a sink that reads two of them through a condition, and a query.
func TestStreamsSurviveEveryFailingCallAndPowerCut(t *testing.T) {
	names, stride := []string{"events", "logs", "audit"}, 7
	if testing.Short() {
		stride = 41
	}
	for nth, calls := 1, 1; nth <= calls; nth += stride {
		synctest.Test(t, func(t *testing.T) {
			open := func(disk *fakedisk.Disk, odd, plain sinks.Processor, streams ...string) (*Gateway, error) {
				config := onDisk(disk, plain)
				config.MaxDiskBytes, config.Streams, config.Lanes[0].Overflow = 3<<20, streamsNamed(streams...), OverflowReject
				config.Lanes = append(config.Lanes, Lane{Name: "odd", Processor: odd, From: names[1:], Where: "n % 2 = 1"})
				config.Queries.Initial = []Query{{Name: "q", SQL: "SELECT n FROM audit"}}
				return Start(config)
			}
			disk, odd, plain, acknowledged := fakedisk.New(uint64(nth)), new(recorder), new(recorder), map[int]string{}
			disk.FailCalls(nth, 1+nth%3)
			stopped := new(atomic.Bool)
			until := func(r *recorder) sinks.Processor {
				return paced(sinks.Func(func(ctx context.Context, batch *ringbuf.Batch) error {
					if stopped.Load() {
						return nil
					}
					return r.Process(ctx, batch)
				}))
			}
			if g, err := open(disk, until(odd), until(plain), "logs", "audit"); err == nil {
				for i := range 18 {
					if _, err := g.IngestTo(names[i%3], strings.NewReader(numbered(100*i, 100, 0))); err == nil {
						acknowledged[i] = names[i%3]
					}
					time.Sleep(time.Duration(17-i) * 4 * time.Millisecond)
				}
				defer g.Close()
			}
			calls, disk = max(calls, disk.Calls()), disk.Crash()
			stopped.Store(true)
			g, err := open(disk, odd, plain, "audit", "logs")
			if err != nil {
				t.Fatalf("seed %d: %v", nth, err)
			}
			defer g.Close()
			time.Sleep(2 * time.Second)

			for i, stream := range acknowledged {
				for n := 100 * i; n < 100*(i+1); n++ {
					line := numbered(n, 1, 0)
					if strings.Contains(plain.String(), line) != (stream == "events") || strings.Contains(odd.String(), line) != (stream != "events" && n%2 == 1) {
						t.Fatalf("seed %d: %s of %s is lost, or went astray", nth, line, stream)
					}
				}
			}
			s, lane := g.Stats(), laneNamed(t, g, "odd")
			if lane.Filtered != lane.Processed || 2*lane.Received != s.Streams[1].Received+s.Streams[2].Received || s.Queries.Rows != s.Streams[1].Received {
				t.Errorf("seed %d: streams %+v, %d rows, lane %+v", nth, s.Streams, s.Queries.Rows, lane)
			}
		})
	}
}

func TestAStreamLeavesTheSettingsOnlyWithNothingPending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, got := fakedisk.New(1), new(recorder)
		with := func(processor sinks.Processor, streams ...string) Config {
			config := onDisk(disk, processor)
			config.MaxDiskBytes, config.Streams, config.Lanes[0].From = 3<<20, streamsNamed(streams...), streams
			return config
		}
		g := start(t, with(hung, "audit"))
		ingestTo(t, g, "audit", numbered(0, 3, 0))
		_ = g.Close()
		if _, err := Start(with(got, "logs")); err == nil || !strings.Contains(err.Error(), "pending records of the stream audit") {
			t.Errorf("without the stream: %v", err)
		}
		for round, streams := range [][]string{{"audit"}, {"logs"}, {"logs", "audit"}} {
			g = start(t, with(got, streams...))
			ingestTo(t, g, streams[len(streams)-1], numbered(3+round, 1, 0))
			time.Sleep(time.Second)
			_ = g.Close()
		}
		if s := g.Stats(); len(got.String()) != len(numbered(0, 6, 0)) || s.Streams[1].Received != 1 || s.Streams[2].Received != 5 {
			t.Errorf("streams %+v, got %s", s.Streams, got)
		}
	})
}

func TestRecordsKeepTheirOriginThroughTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, origins := fakedisk.New(1), map[string]uint64{}
		config := onDisk(disk, hung)
		broker := new(script)
		for i, partition := range []int32{0, 1, 0} {
			broker.messages = append(broker.messages, source.Message{Data: fmt.Appendf(nil, `{"n":%d}`, i), Time: time.Now(), Topic: "orders", Partition: partition})
		}
		config.Sources, config.Fields = []NamedSource{{Name: "broker", Source: broker}}, []string{"topic=topic"}
		g := start(t, config)
		time.Sleep(time.Second)
		_ = g.Close()
		g = start(t, onDisk(disk, sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error {
			for record := range batch.Records() {
				origins[string(record.Data)] = record.Origin
			}
			return nil
		})))
		time.Sleep(time.Second)
		_ = g.Close()
		of := func(n int) uint64 { return origins[fmt.Sprintf(`{"n":%d,"topic":"orders"}`, n)] }
		if of(0) == 0 || of(1) == 0 || of(0) == of(1) || of(0) != of(2) {
			t.Errorf("the origins are %v", origins)
		}
	})
}

func TestFieldsReplaceTheSendersAndFeedTheRules(t *testing.T) {
	g, got := startListening(t, Config{FairBy: "tenant", Fields: []string{"tenant=header:X-Tenant", "ip=peer", "site=text:a:b"}})
	call(t, g, "POST", "/v1/ingest", strings.NewReader(`{"tenant":"forged","n":1,"Ten\u0061nt":2} {}`), "x-tenant", `a"\`+"\xff").want(t, 202)
	call(t, g, "POST", "/v1/ingest", strings.NewReader(`{"TENANT":"forged"}`)).want(t, 202)
	waitProcessed(t, g, 3)
	const tenant, rest = `"tenant":"a\"\\` + "\uFFFD" + `",`, `"ip":"127.0.0.1","site":"a:b"}` + "\n"
	if want := `{"n":1,` + tenant + rest + "{" + tenant + rest + "{" + rest; got.String() != want || g.Stats().Lanes[0].TopKeys[0].Received != 2 {
		t.Errorf("got %s, with the keys %+v", got, g.Stats().Lanes[0].TopKeys)
	}
}
