package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

// emptyServerVariable turns the test binary into the yardstick: listeners that read their input and do nothing with it.
const emptyServerVariable = "TIDEGATE_TEST_EMPTY_SERVER"

func serveEmpty(addr string) {
	web, _ := net.Listen("tcp", addr)
	raw, _ := net.Listen("tcp", addr)
	fmt.Fprintf(os.Stderr, `{"http":%q,"tcp":%q,"message":"yardstick started"}`+"\n", web.Addr(), raw.Addr())
	go func() { _ = fasthttp.Serve(web, func(*fasthttp.RequestCtx) {}) }()
	for {
		conn, _ := raw.Accept()
		go func() {
			_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 64<<10))
		}()
	}
}

func startEmpty(b *testing.B) *server {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), emptyServerVariable+"=127.0.0.1:0")
	return launch(b, cmd)
}

const floodTime = 3 * time.Second

// flood sends body from two connections for a while, and returns how often.
func flood(b *testing.B, s *server, via, body string) int {
	return floodFor(b, s, via, body, floodTime)
}

func floodFor(b *testing.B, s *server, via, body string, length time.Duration) (sent int) {
	var counts [2]int
	var senders sync.WaitGroup
	for i := range counts {
		send := sender(b, s, via, []byte(body))
		senders.Go(func() {
			for end := time.Now().Add(length); time.Now().Before(end); counts[i]++ {
				if err := send(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	senders.Wait()
	return counts[0] + counts[1]
}

func sender(b *testing.B, s *server, via string, body []byte) func() error {
	if via == "tcp" {
		conn, err := net.Dial("tcp", s.TCP)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = conn.Close() })
		return func() error {
			_, err := conn.Write(body)
			return err
		}
	}
	client, request, response := &fasthttp.HostClient{Addr: s.HTTP}, new(fasthttp.Request), new(fasthttp.Response)
	request.Header.SetMethod("POST")
	request.SetRequestURI("http://" + s.HTTP + "/v1/ingest")
	request.SetBodyRaw(body)
	return func() error { return client.Do(request, response) }
}

// killForCPU ends the server and returns the CPU time of its life.
func (s *server) killForCPU() time.Duration {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()
}

// compare floods two servers in short turns, so that a busy moment of the machine hits both alike. It
// returns each one's records per CPU-second, and fails unless a gateway has processed everything.
func compare(b *testing.B, via string, batch int, servers ...*server) (perCPUSecond []float64) {
	const turns = 20
	sent, body := make([]uint64, len(servers)), logLines(batch)
	for range turns {
		for i, s := range servers {
			sent[i] += uint64(batch * floodFor(b, s, via, body, 2*floodTime/turns))
		}
	}
	for i, s := range servers {
		if s.cmd.Path == program {
			eventually(b, "all is received", func() bool { return s.stats(b).Received == sent[i] })
			if lane := s.settle(b); lane.Processed != sent[i] {
				b.Fatalf("sent %d, but %+v", sent[i], lane)
			}
		}
		perCPUSecond = append(perCPUSecond, float64(sent[i])/s.killForCPU().Seconds())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perCPUSecond[0], "records/cpu-s")
	return perCPUSecond
}

func BenchmarkPeak(b *testing.B) {
	for _, c := range []struct {
		via   string
		batch int
	}{{"tcp", 1000}, {"http", 1000}, {"http", 1}} {
		b.Run(fmt.Sprintf("%s/batch=%d", c.via, c.batch), func(b *testing.B) {
			rates := compare(b, c.via, c.batch, serve(b, "--sink", "null"), startEmpty(b))
			b.ReportMetric(rates[0]/rates[1], "of-empty-server")
		})
	}
}

func BenchmarkPeakWithARule(b *testing.B) {
	for _, rule := range []string{"--priority=level=error", "--fair-by=service", "--shed=sample", "--overflow=reject", "--dry-run"} {
		b.Run(rule, func(b *testing.B) {
			rates := compare(b, "tcp", 1000, serve(b, "--sink", "null", rule), serve(b, "--sink", "null"))
			b.ReportMetric(rates[0]/rates[1], "of-plain")
		})
	}
}
