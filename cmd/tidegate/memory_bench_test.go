package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// memoryMiB reads VmRSS or VmHWM of the server.
func (s *server) memoryMiB(b *testing.B, key string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		b.Skip("needs /proc:", err)
	}
	_, rest, _ := strings.Cut(string(status), key+":")
	var kib float64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		b.Fatal(err)
	}
	return kib / 1024
}

// gatedJob answers nothing while its gate is locked.
func gatedJob(b *testing.B) (url string, gate *sync.RWMutex) {
	gate = new(sync.RWMutex)
	job := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		gate.RLock()
		defer gate.RUnlock()
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	b.Cleanup(job.Close)
	return job.URL, gate
}

func bodyOfMiB(size int) string { return logLines(size << 20 / len(logLines(1))) }

func BenchmarkMemoryIdle(b *testing.B) {
	const wait = 10 * time.Second
	s := serve(b, "--sink", "null")
	s.post(b, logLines(100))
	time.Sleep(wait)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(s.memoryMiB(b, "VmRSS"), "MiB")
	b.ReportMetric(100*s.killForCPU().Seconds()/wait.Seconds(), "%-of-a-core")
}

func BenchmarkMemoryFlood(b *testing.B) {
	url, gate := gatedJob(b)
	gate.Lock()
	defer gate.Unlock()
	s, body := serve(b, "--sink", url, "--deadline", "1m"), bodyOfMiB(32)
	var taken atomic.Int64
	var senders sync.WaitGroup
	for range 50 {
		senders.Go(func() {
			for range 2 {
				if status, _ := s.request(b, "POST", "/v1/ingest", body); status == http.StatusAccepted {
					taken.Add(1)
				}
			}
		})
	}
	senders.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(taken.Load()), "of-100-taken")
	b.ReportMetric(s.memoryMiB(b, "VmHWM")-256, "MiB-over-cap")
}

func BenchmarkMemoryReturn(b *testing.B) {
	url, gate := gatedJob(b)
	s, body := serve(b, "--sink", url, "--deadline", "1m"), bodyOfMiB(10)
	idle := s.memoryMiB(b, "VmRSS")
	var slowest time.Duration
	for range 10 {
		gate.Lock()
		for range 20 {
			s.post(b, body)
		}
		gate.Unlock()
		if lane := s.settle(b); lane.Processed != lane.Received {
			b.Fatalf("the backlog was not kept whole: %+v", lane)
		}
		cleared := time.Now()
		eventually(b, "memory is within 20 MiB of idle", func() bool { return s.memoryMiB(b, "VmRSS") < idle+20 })
		slowest = max(slowest, time.Since(cleared))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slowest.Seconds(), "s-slowest-of-10")
}
