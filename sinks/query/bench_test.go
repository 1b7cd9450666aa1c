package query

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

type discarded struct{}

func (discarded) Rows([]byte, int) {}
func (discarded) End(error)        {}

// costRatio is the time of one set of queries over that of another, on 300,000 records, 100 to the second.
// Each time is the best of nine, taken by turns, so that a busy moment of the machine hits both alike.
func costRatio(b *testing.B, queries []string, yardstick string) float64 {
	random := rand.New(rand.NewPCG(1, 1))
	var records strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&records, `{"ts":%q,"site":"site%d.example","title":"a-title-of-the-usual-length-for-a-post","points":%d,"comments":%d} `,
			time.Unix(int64(i/100), 0).UTC().Format(time.RFC3339), random.IntN(20), random.IntN(500), random.IntN(300))
	}
	batch, best, bestYardstick := batchOf(records.String()), time.Hour, time.Hour
	for range 9 {
		best, bestYardstick = min(best, timeQueries(b, batch, queries...)), min(bestYardstick, timeQueries(b, batch, yardstick))
	}
	b.ReportMetric(0, "ns/op")
	return float64(best) / float64(bestYardstick)
}

func timeQueries(b *testing.B, batch *ringbuf.Batch, queries ...string) time.Duration {
	e := engineOf(b, Options{TimeField: "ts"})
	for i, sql := range queries {
		q, err := Parse(sql)
		if err != nil || e.Add(fmt.Sprint(i), q, discarded{}, nil) != nil {
			b.Fatal(err)
		}
	}
	runtime.GC() // of the set-up's garbage
	start := time.Now()
	_ = e.Process(b.Context(), batch)
	_ = e.Close()
	return time.Since(start)
}

func BenchmarkSlidingOverTumbling(b *testing.B) {
	const sql = "SELECT site, count(*), avg(points), max(comments) FROM events %s GROUP BY site"
	b.ReportMetric(costRatio(b, []string{fmt.Sprintf(sql, "[RANGE 1000s SLIDE 10s]")}, fmt.Sprintf(sql, "[RANGE 10s]")), "sliding/tumbling")
}

func BenchmarkFiftyQueriesOverOne(b *testing.B) {
	var queries []string
	for i := range 50 {
		queries = append(queries, fmt.Sprintf("SELECT site, count(*), %s(points) FROM events [RANGE %dm] WHERE comments > %d GROUP BY site",
			[]string{"max", "sum", "avg"}[i%3], 1+i%5, (100+i*5)%250))
	}
	b.ReportMetric(costRatio(b, queries, queries[0]), "fifty/one")
}
