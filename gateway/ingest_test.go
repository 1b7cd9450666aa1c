package gateway

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

func gzipped(text string) io.Reader {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return &packed
}

// chunked hides a body's length from the client.
func chunked(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }

func TestEveryFormOfBodyGivesTheSameRecords(t *testing.T) {
	const want = "{\"a\":1}\n{\"b\":[12345678901234567890]}\n"
	for name, c := range map[string]struct {
		body    io.Reader
		headers []string
	}{
		"lines":        {body: strings.NewReader(want)},
		"windows":      {body: strings.NewReader("\ufeff{\"a\":1}\r\n\r\n{\"b\":[12345678901234567890]}")},
		"pretty array": {body: strings.NewReader("[\n {\n  \"a\": 1\n },\n {\n  \"b\": [12345678901234567890]\n }\n]")},
		"curl --data":  {strings.NewReader(strings.ReplaceAll(want, "\n", "")), []string{"Content-Type", "application/x-www-form-urlencoded"}},
		"chunked":      {body: chunked(want)},
		"gzip":         {gzipped(want), []string{"Content-Encoding", "GZIP"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, got := startListening(t, Config{})
			call(t, g, "POST", "/v1/ingest", c.body, c.headers...).want(t, 202, `{"accepted":2,"invalid":0,"errors":[]}`)
			if waitProcessed(t, g, 2); got.String() != want {
				t.Errorf("the sink got %q", got)
			}
		})
	}
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	g, got := startListening(t, Config{MaxRecordBytes: 100_000})
	large := numbered(1, 1, 90_000)
	body := "{\"cut\":\n" + large + numbered(2, 1, 200_000) + `{"ok":1}`
	call(t, g, "POST", "/v1/ingest", strings.NewReader(body)).want(t, 202, `"accepted":2,"invalid":2`, `"line":1`, `"line":3`, "--max-record")
	call(t, g, "POST", "/v1/ingest", strings.NewReader("hello")).want(t, 400, `"accepted":0,"invalid":1`)
	call(t, g, "POST", "/v1/ingest", nil).want(t, 202, `"accepted":0`)
	if waitProcessed(t, g, 2); got.String() != large+"{\"ok\":1}\n" || g.Stats().Invalid != 3 {
		t.Errorf("the sink got %d bytes, and %d are counted invalid", len(got.String()), g.Stats().Invalid)
	}
}

func TestARefusedRequestLeavesNothingBehind(t *testing.T) {
	g, _ := startListening(t, Config{MaxRequestBytes: 200_000, RequestTimeout: time.Minute})
	large := numbered(0, 30_000, 100)
	call(t, g, "POST", "/v1/ingest", strings.NewReader(large)).want(t, 413, "--max-request")
	call(t, g, "POST", "/v1/ingest", chunked(large)).want(t, 413, "--max-request")
	call(t, g, "POST", "/v1/ingest", gzipped(large), "Content-Encoding", "gzip").want(t, 413, "after decompression")
	call(t, g, "POST", "/v1/ingest", strings.NewReader("{}"), "Content-Encoding", "gzip").want(t, 400, "Content-Encoding")
	call(t, g, "POST", "/v1/ingest", strings.NewReader("{}"), "Content-Encoding", "lzma").want(t, 415, "gzip")
	call(t, g, "PUT", "/v1/ingest", nil).want(t, 405, "POST")
	call(t, g, "POST", "/v1/injest", strings.NewReader("{}")).want(t, 404, "/v1/ingest")

	conn := dial(t, g.HTTPAddr())
	send(t, conn, "POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n"+large[:50_000])
	_ = conn.CloseWrite()
	reply, _ := io.ReadAll(conn)
	wantParts(t, string(reply), "400", "cut short")

	eventually(t, "all memory is back", func() bool { return g.budget.Pool.AvailableBytes() == g.config.MaxMemoryBytes })
	if received := g.Stats().Received; received > 0 {
		t.Errorf("%d records of refused requests were received", received)
	}
}

func TestAStalledRequestIsGivenUp(t *testing.T) {
	g, _ := startListening(t, Config{RequestTimeout: 200 * time.Millisecond})
	conn := dial(t, g.HTTPAddr())
	send(t, conn, "POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n")
	reply, _ := io.ReadAll(conn)
	wantParts(t, string(reply), "408", "--request-timeout")
}

func TestConnectionsBeyondTheLimitAreTold(t *testing.T) {
	g, _ := startListening(t, Config{MaxConnections: 1})
	dial(t, g.TCPAddr())
	eventually(t, "the first connection is counted", func() bool { return g.Stats().Connections == 1 })
	call(t, g, "POST", "/v1/ingest", strings.NewReader("{}")).want(t, 503, "--max-connections")
}

func dial(t testing.TB, addr string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn)
}

func send(t testing.TB, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func TestTCPSurvivesSplitsAndBadLines(t *testing.T) {
	g, got := startListening(t, Config{})
	conn, many := dial(t, g.TCPAddr()), numbered(0, 5000, 50)+numbered(0, 1, 300_000)
	send(t, conn, "{\"a\":1}\nnonsense\n{\"b\":")
	waitProcessed(t, g, 1)
	send(t, conn, "2}\n"+many)
	if err := g.Close(); err != nil { // what was written before must still be read
		t.Fatal(err)
	}
	if got.String() != "{\"a\":1}\n{\"b\":2}\n"+many || g.Stats().Invalid != 1 {
		t.Errorf("the sink got %d bytes, and %d are counted invalid", len(got.String()), g.Stats().Invalid)
	}
}

func TestIPv6(t *testing.T) {
	g, err := Start(Config{HTTPAddr: "[::1]:0", TCPAddr: "[::1]:0", Deadline: time.Minute, Lanes: lanesOf(new(recorder))})
	if err != nil {
		t.Skip("no IPv6 loopback:", err)
	}
	defer g.Close()
	call(t, g, "POST", "/v1/ingest", strings.NewReader("{}")).want(t, 202)
	send(t, dial(t, g.TCPAddr()), "{}")
	waitProcessed(t, g, 2)
}

func TestReadingRoutes(t *testing.T) {
	g := start(t, Config{HTTPAddr: "127.0.0.1:0", Deadline: time.Minute, RingWindow: 3, Lanes: []Lane{{Name: "a \"b\"\\\n", Processor: new(recorder)}}})
	const lane = `{lane="a \"b\"\\\n"`
	call(t, g, "GET", "/metrics", nil).want(t, 200, "tidegate_lane_shed_total"+lane+`,reason="shutdown"} 0`)
	ingest(t, g, numbered(0, 10, 0))
	waitProcessed(t, g, 10)

	call(t, g, "GET", "/metrics", nil).want(t, 200, "tidegate_received_total 10\n",
		"tidegate_lane_age_seconds_bucket"+lane+`,le="+Inf"} 10`, "tidegate_lane_zone_records"+lane+`,zone="window"} 3`)
	if window := call(t, g, "GET", "/v1/window", nil); window.body != numbered(7, 3, 0) {
		t.Errorf("the window is %q", window.body)
	}
	call(t, g, "GET", "/v1/window?lane=c", nil).want(t, 404, "no such lane")
	call(t, g, "HEAD", "/healthz", nil).want(t, 200)
	var stats stats.Gateway
	if err := json.Unmarshal([]byte(call(t, g, "GET", "/v1/stats", nil).body), &stats); err != nil || stats.Lanes[0].P != 1 || stats.Received != 10 {
		t.Errorf("stats %+v, error %v", stats, err)
	}
}
