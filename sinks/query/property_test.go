package query

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

type event struct {
	second, key, x int
	weight         float64
	watermark      int // windows that end by then had closed when it came
}

type summary struct {
	K                        int
	N, Sum, Dev, Low, Unique float64
}

const summarySQL = `SELECT k, count(*) AS n, sum(x) AS sum, stddev_pop(x) AS dev, min(x) AS low, count(DISTINCT x) AS "unique"
	FROM events %s WHERE x %% 7 <> 3 GROUP BY k ORDER BY k`

// recompute is summarySQL over one window, written plainly.
func recompute(window []event) (rows []summary) {
	for key := range 4 {
		row, values := summary{K: key, Low: math.Inf(1)}, map[int]bool{}
		own := slices.DeleteFunc(slices.Clone(window), func(e event) bool { return e.key != key || e.x%7 == 3 })
		for _, e := range own {
			row.N, row.Sum, row.Low, values[e.x] = row.N+e.weight, row.Sum+e.weight*float64(e.x), min(row.Low, float64(e.x)), true
		}
		for _, e := range own {
			row.Dev += e.weight * math.Pow(float64(e.x)-row.Sum/row.N, 2) / row.N
		}
		if row.Dev, row.Unique = math.Sqrt(row.Dev), float64(len(values)); len(own) > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func wantRows(t *testing.T, what string, out *collected, want []summary) {
	t.Helper()
	lines := slices.Collect(strings.Lines(out.String()))
	if len(lines) != len(want) || len(want) == 0 {
		t.Fatalf("%s: %d rows, want %d", what, len(lines), len(want))
	}
	for i, line := range lines {
		var got summary
		if err := json.Unmarshal([]byte(line), &got); err != nil {
			t.Fatal(err)
		}
		if math.Abs(got.Dev-want[i].Dev) < 1e-6 {
			got.Dev = want[i].Dev
		}
		if got != want[i] {
			t.Fatalf("%s: row %d is %s, want %+v", what, i, line, want[i])
		}
	}
}

func TestWindowsEqualARecomputation(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			length, slide, lateness := 1+random.IntN(24), 1+random.IntN(6), random.IntN(3)*2
			e := engineOf(t, Options{TimeField: "t", Lateness: time.Duration(lateness) * time.Second, Live: seed%2 == 0})
			byTime := add(t, e, fmt.Sprintf(summarySQL, fmt.Sprintf("[RANGE %ds SLIDE %ds]", length, slide)), nil)
			byRows := add(t, e, fmt.Sprintf(summarySQL, fmt.Sprintf("[ROWS %d SLIDE %d]", length, slide)), nil)

			var events []event
			now, watermark := -50, math.MinInt
			for range 300 {
				now += random.IntN(2) + 100*(random.IntN(60)/59)
				next := event{second: now, key: random.IntN(4), x: random.IntN(12), weight: []float64{1, 1, 2.5}[random.IntN(3)], watermark: watermark}
				if random.IntN(4) == 0 {
					next.second -= random.IntN(15)
				}
				events, watermark = append(events, next), max(watermark, next.second-lateness)
				process(t, e, fmt.Sprintf(`{"t":%d,"k":%d,"x":%d,"_weight":%v}`, next.second, next.key, next.x, next.weight))
			}
			_ = e.Close()

			var want []summary
			for end := -120; end <= now+length+slide; end += slide {
				want = append(want, recompute(slices.DeleteFunc(slices.Clone(events), func(e event) bool {
					return e.second < end-length || e.second >= end || e.watermark >= end
				}))...)
			}
			wantRows(t, "by time", byTime, want)
			want = nil
			for end := slide; end <= len(events); end += slide {
				want = append(want, recompute(events[max(end-length, 0):end])...)
			}
			wantRows(t, "by rows", byRows, want)
		})
	}
}
