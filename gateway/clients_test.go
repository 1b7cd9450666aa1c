package gateway

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/gateway/internal/web"
)

const smallPost = "POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}"

// exchange makes a request on a connection that stays open.
func exchange(t *testing.T, conn net.Conn, request string) (status int) {
	t.Helper()
	send(t, conn, request)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func wantVitalRoutes(t *testing.T, g *Gateway) {
	t.Helper()
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		call(t, g, "GET", path, nil).want(t, 200)
	}
}

func TestTheStatedNumberOfSendersFitsAndProbesGetPastThem(t *testing.T) {
	t.Parallel()
	for cause, config := range map[string]Config{
		"--max-connections": {MaxConnections: 20},
		"open files":        {maxFiles: 64},
		"--max-memory":      {MaxMemoryBytes: 4 << 20, MaxRecordBytes: 64 << 10},
	} {
		config.HTTPAddr, config.Lanes = "127.0.0.1:0", lanesOf(new(recorder))
		g := start(t, config)
		senders := make([]net.Conn, g.Stats().MaxConnections)
		for round := range 2 {
			for i := range senders {
				if round == 0 {
					senders[i] = dial(t, g.HTTPAddr())
				}
				if status := exchange(t, senders[i], smallPost); status != 202 {
					t.Fatalf("%s: sender %d of %d got %d", cause, i, len(senders), status)
				}
			}
		}
		for range 100 { // more than there is room for guests
			dial(t, g.HTTPAddr())
		}
		wantVitalRoutes(t, g)
		call(t, g, "POST", "/v1/ingest", strings.NewReader("{}")).want(t, 503, cause)
	}
}

func TestProbesGetPastRequestsThatNeverEnd(t *testing.T) {
	t.Parallel()
	g, _ := startListening(t, Config{MaxMemoryBytes: 4 << 20, MaxRecordBytes: 64 << 10})
	for range 60 {
		send(t, dial(t, g.HTTPAddr()), smallPost[:20])
	}
	eventually(t, "they have every turn", func() bool { return call(t, g, "GET", "/v1/stats", nil).status == 503 })
	wantVitalRoutes(t, g)
}

func TestSinksKeepTheirFiles(t *testing.T) {
	const files, lanes = 1024, 3
	g := start(t, Config{maxFiles: files, Lanes: lanesOf(new(recorder), new(recorder), new(recorder))})
	senders, calls := g.Stats().MaxConnections, g.laneConfig(Lane{}, 1).MaxInFlight
	if senders < files/2 || calls < 10 || senders+lanes*calls > files*3/4 {
		t.Errorf("%d senders, and %d calls for each lane", senders, calls)
	}
}

func TestEveryRouteChargesOrRefusesAnUnfinishedBody(t *testing.T) {
	t.Parallel()
	const bodyBytes = 200_000
	g, _ := startListening(t, Config{})
	charged := func() int { return g.intake.UsedBytes() + g.ports.http.ReadersBytes() }
	for _, path := range slices.Sorted(maps.Keys(g.routes())) {
		for _, method := range []string{"POST", "GET", "DELETE"} {
			conn, answered := dial(t, g.HTTPAddr()), make(chan struct{})
			send(t, conn, fmt.Sprintf("%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
				method, strings.Replace(path, web.Wildcard, "events", 1), bodyBytes, strings.Repeat(" ", 20_000)))
			go func() {
				defer close(answered)
				_, _ = conn.Read(make([]byte, 1))
			}()
			eventually(t, method+" "+path+" is answered or charged", func() bool {
				select {
				case <-answered:
					return true
				default:
					return charged() >= bodyBytes
				}
			})
			_ = conn.Close()
			eventually(t, method+" "+path+" gives its memory back", func() bool { return charged() == 0 })
		}
	}
}

func TestStalledReadersGiveWayToIntakeAndToOtherReaders(t *testing.T) {
	t.Parallel()
	const capBytes, rowBytes = 128 << 20, 7 << 20 // a row is more than a socket holds, and over half of what large readers get
	for name, request := range map[string]string{
		"window": "GET /v1/window HTTP/1.1\r\n",
		"page":   "GET /v1/queries/q/results HTTP/1.1\r\n",
		"events": "GET /v1/queries/q/results HTTP/1.1\r\nAccept: text/event-stream\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, _ := startListening(t, Config{MaxMemoryBytes: capBytes, MaxRecordBytes: 8 << 20})
			call(t, g, "POST", "/v1/queries", strings.NewReader(`{"name":"q","sql":"SELECT * FROM events"}`)).want(t, 201)
			ingest(t, g, numbered(0, 1, rowBytes))
			eventually(t, "the row is there", func() bool { return g.Stats().Queries.Rows == 1 && g.Stats().Lanes[0].Processed == 1 })

			stalled := dial(t, g.HTTPAddr())
			_ = stalled.SetReadBuffer(4096)
			send(t, stalled, request+"Host: localhost\r\n\r\n")
			eventually(t, "the reader is charged", func() bool { return g.ports.http.ReadersBytes() >= rowBytes })
			wantVitalRoutes(t, g)
			if got := call(t, g, "GET", "/v1/window", nil); got.status != 200 || len(got.body) < rowBytes {
				t.Errorf("another reader got %d and %d bytes", got.status, len(got.body))
			}
			if n, err := io.Copy(io.Discard, stalled); err == nil || n >= rowBytes {
				t.Errorf("the stalled reader got %d bytes and %v", n, err)
			}
			eventually(t, "the share is free", func() bool { return g.ports.http.ReadersBytes() == 0 })
		})
	}
}
