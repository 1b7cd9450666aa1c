package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// BenchmarkOverloadedJoin finds what a join can carry, offers it three times that, and compares each window's count with the truth.
func BenchmarkOverloadedJoin(b *testing.B) {
	const keys, repeats, windows = 200, 10, 400
	const sql = "j=SELECT count(*) AS n, margin(count(*)) AS m FROM a [RANGE 1s] JOIN b [RANGE 1s] ON a.k = b.k WHERE regexp_matches(a.s || b.s, '[a-z]+[0-9]+$')"
	play := func(overflow string, windows int, pause time.Duration) (s *server, took time.Duration) {
		s = serve(b, "--stream", "a", "--stream", "b", "--time", "t", "--overflow", overflow, "--deadline", map[string]string{"shed": "1s", "reject": "1m"}[overflow], "--query", sql)
		start := time.Now()
		for window := range windows + 1 {
			var body strings.Builder
			for i := range keys * repeats {
				fmt.Fprintf(&body, `{"t":%d,"k":%d,"s":"word%d"}`+"\n", window, window*keys+i%keys, 10+i)
			}
			time.Sleep(time.Duration(window)*pause - time.Since(start))
			s.request(b, "POST", "/v1/ingest/a", body.String())
			s.request(b, "POST", "/v1/ingest/b", body.String())
		}
		eventually(b, "all windows have closed", func() bool { return s.stats(b).Lanes[0].Watermark.Seconds >= float64(windows) })
		return s, time.Since(start)
	}
	_, took := play("reject", windows/2, 0)
	s, _ := play("shed", 2*windows, took/(windows/2)/3)
	var rows []struct{ N, M float64 }
	if err := json.Unmarshal([]byte(strings.ReplaceAll(s.rowsOf(b, "j"), "} {", "},{")), &rows); err != nil {
		b.Fatal(err)
	}
	const truth = keys * repeats * repeats
	var covered, sum, margins float64
	for _, row := range rows {
		if sum, margins = sum+row.N, margins+row.M; math.Abs(row.N-truth) <= row.M {
			covered++
		}
	}
	stats := s.stats(b)
	b.ReportMetric(covered/(2*windows), "covered")
	b.ReportMetric(sum/(2*windows*truth), "total/truth")
	b.ReportMetric(margins/float64(len(rows))/truth, "margin/truth")
	b.ReportMetric(float64(stats.Queries.Thinned)/float64(stats.Received), "thinned-by-key")
	b.ReportMetric(1-float64(stats.Lanes[0].Processed)/float64(stats.Received), "shed-by-lane")
}
