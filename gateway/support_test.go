package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// recorder keeps what it is given, as a processor or as a log.
type recorder struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (r *recorder) Process(_ context.Context, batch *ringbuf.Batch) error {
	for _, run := range batch.Runs {
		_, _ = r.Write(run.Lines)
	}
	return nil
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}

func (r *recorder) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

var hung = sinks.Func(func(ctx context.Context, _ *ringbuf.Batch) error {
	<-ctx.Done()
	return ctx.Err()
})

func lanesOf(processors ...sinks.Processor) (lanes []Lane) {
	for i, p := range processors {
		lanes = append(lanes, Lane{Name: fmt.Sprint("lane", i), Processor: p})
	}
	return lanes
}

func start(t testing.TB, config Config) *Gateway {
	t.Helper()
	g, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = g.Close() })
	return g
}

// startListening starts a gateway on loopback whose one lane records, and has time enough to lose nothing.
func startListening(t testing.TB, config Config) (*Gateway, *recorder) {
	t.Helper()
	got := new(recorder)
	config.HTTPAddr, config.TCPAddr, config.Deadline, config.Lanes = "127.0.0.1:0", "127.0.0.1:0", time.Minute, lanesOf(got)
	return start(t, config), got
}

func numbered(from, count, padding int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"n":%d,"pad":"%s"}`+"\n", from+i, strings.Repeat("x", padding))
	}
	return lines.String()
}

func ingest(t testing.TB, g *Gateway, lines string) {
	t.Helper()
	if receipt, err := g.Ingest(strings.NewReader(lines)); err != nil || receipt.Invalid > 0 {
		t.Fatalf("receipt %+v, error %v", receipt, err)
	}
}

type answer struct {
	status int
	body   string
	header http.Header
}

var testClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// call makes a request; headers are names and values in turn.
func call(t testing.TB, g *Gateway, method, path string, body io.Reader, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+g.HTTPAddr()+path, body)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := testClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, string(text), response.Header}
}

func (a answer) want(t testing.TB, status int, parts ...string) {
	t.Helper()
	if a.status != status {
		t.Errorf("status %d, want %d: %.300s", a.status, status, a.body)
	}
	wantParts(t, a.body, parts...)
}

func wantParts(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.2000s", part, text)
		}
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func waitProcessed(t testing.TB, g *Gateway, records uint64) {
	t.Helper()
	eventually(t, fmt.Sprint(records, " records processed"), func() bool { return g.Stats().Lanes[0].Processed == records })
}

func totalShed(lane stats.Lane) (records uint64) {
	for _, count := range lane.Shed {
		records += count
	}
	return records
}

func checkLedger(t testing.TB, stats stats.Gateway) {
	t.Helper()
	for _, lane := range stats.Lanes {
		if lane.Received != stats.Received || lane.Received != lane.Processed+totalShed(lane)+lane.Pending {
			t.Errorf("of %d received, the ledger says %+v", stats.Received, lane)
		}
	}
}
