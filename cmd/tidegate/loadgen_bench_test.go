//go:build linux

package main

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkPlanAMonth plans ten million shuffled events with a daily rhythm and bursts.
func BenchmarkPlanAMonth(b *testing.B) {
	const events, days, bursts = 10_000_000, 30, 2000
	path := filepath.Join(b.TempDir(), "month.ndjson")
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	random, out := rand.New(rand.NewPCG(1, 1)), bufio.NewWriter(file)
	for written := 0; written < events; {
		day := days * random.Float64()
		if random.IntN(10) == 0 {
			day = days*float64(random.IntN(bursts))/bursts + random.ExpFloat64()*10/86400
		} else if random.Float64() > (1.2+math.Sin(2*math.Pi*day))/2.2 {
			continue
		}
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(day * 24 * float64(time.Hour)))
		fmt.Fprintf(out, `{"ts":%q,"path":"/items/%d","status":200}`+"\n", at.Format("2006-01-02T15:04:05.000Z"), written%1000)
		written++
	}
	if out.Flush() != nil || file.Close() != nil {
		b.Fatal("the file cannot be written")
	}
	for b.Loop() {
		plan := exec.Command(program, "loadgen", "plan", path, "--time", "ts")
		plan.Stdout = b.Output()
		b.ReportMetric(costOf(b, plan).peakMiB, "peak-MiB")
	}
}
