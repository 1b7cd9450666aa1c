package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func BenchmarkDurableIngest(b *testing.B) {
	body := logLines(1000)
	file, err := os.Create(filepath.Join(b.TempDir(), "bare"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	bare := 0
	for end := time.Now().Add(floodTime); time.Now().Before(end); bare++ {
		if _, err := file.WriteString(body); err != nil || file.Sync() != nil {
			b.Fatal("the disk failed")
		}
	}
	inMemory := flood(b, serve(b, "--sink", "null"), "http", body)
	s := serve(b, "--sink", "null", "--data-dir", b.TempDir())
	durable := flood(b, s, "http", body)
	if lane := s.settle(b); lane.Processed != uint64(1000*durable) {
		b.Fatalf("sent %d requests, but %+v", durable, lane)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*float64(durable)/floodTime.Seconds(), "records/s")
	b.ReportMetric(float64(durable)/float64(bare), "of-bare-loop")
	b.ReportMetric(float64(durable)/float64(inMemory), "of-in-memory")
}

// BenchmarkRecovery kills a gateway that has been loaded flat out, with a GROUP BY of 9,000 groups and of ten times as many.
func BenchmarkRecovery(b *testing.B) {
	for _, groups := range []int{9000, 90_000} {
		b.Run(fmt.Sprint("groups=", groups), func(b *testing.B) {
			args := []string{"--data-dir", b.TempDir(), "--overflow", "reject", "--query", "q=SELECT id, count(*), avg(ms) FROM events [RANGE 1d] GROUP BY id"}
			s, body := serve(b, args...), logLines(groups)
			for end := time.Now().Add(3 * floodTime); time.Now().Before(end); {
				s.request(b, "POST", "/v1/ingest", body)
			}
			s.killForCPU()
			began := time.Now()
			s = serve(b, args...)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(began).Seconds()/10, "of-recovery-time")
			if _, status := s.request(b, "GET", "/v1/queries/q", ""); !strings.Contains(status, fmt.Sprintf(`"groups":%d`, groups)) {
				b.Fatal(status)
			}
		})
	}
}
