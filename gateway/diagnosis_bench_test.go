package gateway

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// BenchmarkDiagnosis gives the time for a reading over that of the flood between two, with one lane that keeps up and one in trouble.
func BenchmarkDiagnosis(b *testing.B) {
	discard := sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })
	g := start(b, Config{Lanes: lanesOf(discard, &doing{rate: 1000}), Deadline: 50 * time.Millisecond, Log: zerolog.Nop()})
	g.stopBackground() // the readings are taken here instead
	g.diagnosing.Wait()
	lines := numbered(0, 1000, 100)
	var flooding, diagnosing time.Duration
	for range 10 {
		began := time.Now()
		for time.Since(began) < diagnosis.Interval {
			ingest(b, g, lines)
		}
		flooded := time.Now()
		g.doctor.Observe(g.reading(), false)
		flooding, diagnosing = flooding+flooded.Sub(began), diagnosing+time.Since(flooded)
	}
	if !g.Diagnosis().Failing() {
		b.Fatal("no lane is in trouble")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*diagnosing.Seconds()/flooding.Seconds(), "%-of-flood")
}
