package query

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

type discarded struct{}

func (discarded) Rows([]byte, int) {}
func (discarded) End(error)        {}

// timeQueries is the best of three runs over 300,000 records, 100 to the second.
func timeQueries(b *testing.B, queries ...string) time.Duration {
	random := rand.New(rand.NewPCG(1, 1))
	var records strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&records, `{"ts":%q,"site":"site%d.example","title":"a-title-of-the-usual-length-for-a-post","points":%d,"comments":%d} `,
			time.Unix(int64(i/100), 0).UTC().Format(time.RFC3339), random.IntN(20), random.IntN(500), random.IntN(300))
	}
	batch, best := batchOf(records.String()), time.Hour
	for range 3 {
		e := engineOf(b, Options{TimeField: "ts"})
		for i, sql := range queries {
			q, err := Parse(sql)
			if err != nil || e.Add(fmt.Sprint(i), q, discarded{}, nil) != nil {
				b.Fatal(err)
			}
		}
		start := time.Now()
		_ = e.Process(b.Context(), batch)
		_ = e.Close()
		best = min(best, time.Since(start))
	}
	return best
}

func BenchmarkSlidingOverTumbling(b *testing.B) {
	const sql = "SELECT site, count(*), avg(points), max(comments) FROM events %s GROUP BY site"
	sliding, tumbling := timeQueries(b, fmt.Sprintf(sql, "[RANGE 1000s SLIDE 10s]")), timeQueries(b, fmt.Sprintf(sql, "[RANGE 10s]"))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(sliding)/float64(tumbling), "sliding/tumbling")
}

func BenchmarkFiftyQueriesOverOne(b *testing.B) {
	var queries []string
	for i := range 50 {
		queries = append(queries, fmt.Sprintf("SELECT site, count(*), %s(points) FROM events [RANGE %dm] WHERE comments > %d GROUP BY site",
			[]string{"max", "sum", "avg"}[i%3], 1+i%5, (100+i*5)%250))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(timeQueries(b, queries...))/float64(timeQueries(b, queries[0])), "fifty/one")
}
