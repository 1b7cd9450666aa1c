package gateway

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// BenchmarkWhere compares three sinks that each have a condition with three that have none.
func BenchmarkWhere(b *testing.B) {
	var body []byte
	for n := range 5000 {
		level := map[bool]string{true: "error", false: "info"}[n%50 == 0]
		body = fmt.Appendf(body, `{"id":%d,"level":%q,"service":"billing","route":"/v2/invoices/search","status":200,"ms":%d.5,"retried":false}`+"\n", 1e6+n, level, n%90)
	}
	perRequest := func(b *testing.B, conditions [3]string, requests int) time.Duration {
		lanes := lanesOf(slices.Repeat([]sinks.Processor{sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })}, len(conditions))...)
		for i := range lanes {
			lanes[i].Where = conditions[i]
		}
		g, began := start(b, Config{Lanes: lanes}), time.Now()
		for range requests {
			if _, err := g.Ingest(bytes.NewReader(body)); err != nil {
				b.Fatal(err)
			}
		}
		return time.Since(began)
	}
	for name, conditions := range map[string][3]string{
		"one field":    {"status >= 500", "status < 300", "status = 404"},
		"three fields": {"level = 'error'", "status >= 500", "service = 'billing'"},
		"last fields":  {"status = 200", "ms >= 0", "NOT retried"},
		"scattered":    {"id % 2 = 0", "id % 3 = 0", "id % 2 = 1"},
	} {
		b.Run(name, func(b *testing.B) {
			plain, filtered := perRequest(b, [3]string{}, b.N), perRequest(b, conditions, b.N)
			b.ReportMetric(plain.Seconds()/filtered.Seconds(), "of-plain")
			b.ReportMetric(float64(plain)/float64(b.N)/5000, "plain-ns/record")
		})
	}
}
