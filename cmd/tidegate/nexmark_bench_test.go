//go:build linux

package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
	"testing"
	"time"
)

var nexmarkEvents = flag.Int("nexmark-events", 2_000_000, "the size of BenchmarkNexmark")

type cost struct{ seconds, cpuSeconds, peakMiB float64 }

// costOf runs a program to its end.
func costOf(b *testing.B, cmd *exec.Cmd) cost {
	// Linux starts a child's peak at its parent's, so that is reset first.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Fatal(err)
	}
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatal(err)
	}
	used := cmd.ProcessState
	return cost{time.Since(start).Seconds(), (used.UserTime() + used.SystemTime()).Seconds(), float64(used.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

func dropped(sql string) string {
	return fmt.Sprintf("COPY (%s) TO '/dev/null' (FORMAT json, USE_TMP_FILE false);", sql)
}

// BenchmarkNexmark runs each query in both programs, from NDJSON to NDJSON.
func BenchmarkNexmark(b *testing.B) {
	f, logRatios := writeNexmark(b, *nexmarkEvents, 10_000), 0.0
	queries := nexmarkQueries(b)
	for i, q := range queries {
		ours, duck := costOf(b, exec.Command(program, f.query(q.ours)...)), costOf(b, f.duckDB(dropped(q.duck)))
		logRatios += math.Log(ours.seconds / duck.seconds)
		fmt.Printf("| q%d | %.2f | %.2f | %.1f | %.0f | %.0f |\n", i, ours.seconds, duck.seconds, float64(*nexmarkEvents)/ours.cpuSeconds/1e6, ours.peakMiB, duck.peakMiB)
	}
	b.ReportMetric(math.Exp(logRatios/float64(len(queries))), "time/duckdb")
}

// BenchmarkFilteredGroupBy takes the best of five runs of each, by turns, over a million bids.
func BenchmarkFilteredGroupBy(b *testing.B) {
	const sql = "SELECT auction % 100 AS lot, count(*) AS n, avg(price) AS price FROM bid WHERE price > 10000 GROUP BY lot"
	f := writeNexmark(b, 1_087_000, 10_000)
	one, all, duck := math.Inf(1), math.Inf(1), math.Inf(1)
	for range 5 {
		single := exec.Command("taskset", append([]string{"--cpu-list", "0", program}, f.query(sql)...)...)
		one, all = min(one, costOf(b, single).seconds), min(all, costOf(b, exec.Command(program, f.query(sql)...)).seconds)
		duck = min(duck, costOf(b, f.duckDB(dropped(sql))).seconds)
	}
	b.ReportMetric(all, "seconds")
	b.ReportMetric(one/all, "speed/one-core")
	b.ReportMetric(duck/all, "speed/duckdb")
}
