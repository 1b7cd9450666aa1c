package query

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func TestMismatchesAreReported(t *testing.T) {
	const records = `{"x":"9"} {"x":10} {"x":"n/a"} {"x":"n/a"} {"x":""} {"x":null} {}`
	for _, sql := range []string{
		`SELECT sum(x), avg(x) FROM events`, `SELECT x * 2 FROM events`, `SELECT * FROM events WHERE x > 5 AND x <> ''`,
		`SELECT * FROM events SKYLINE OF x MIN`, `SELECT x::INTEGER FROM events`, `SELECT median(x) FROM events`,
	} {
		e := engineOf(t, Options{})
		add(t, e, sql, nil)
		process(t, e, strings.Replace(records, `{"x":""}`, "", strings.Count(sql, "WHERE")))
		if got := fmt.Sprint(e.Status(sql).Warnings); !strings.Contains(got, `number in 2 of the records, as with "n/a"`) {
			t.Errorf("%s: %s", sql, got)
		}
	}
}

func TestQuantilesAreExactUpToALimit(t *testing.T) {
	for count, tolerance := range map[int]float64{2: 0, maxExactValues: 0, 3 * maxExactValues: 0.01} {
		e := engineOf(t, Options{})
		out := add(t, e, `SELECT median(x) AS m, quantile(x, 0.5) AS q FROM events`, nil)
		var records strings.Builder
		for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(count) {
			fmt.Fprintf(&records, `{"x":%d} `, 7*(i+1))
		}
		process(t, e, records.String())
		_ = e.Close()
		var got struct{ M, Q float64 }
		median, lower := 3.5*float64(count+1), 3.5*float64(count)
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || math.Abs(got.M/median-1) > tolerance || math.Abs(got.Q/lower-1) > tolerance {
			t.Errorf("%d values: %s", count, out)
		}
	}
}

const marginsSQL = `SELECT count(*) AS c, margin(count(*)) AS cm, sum(x) AS s, margin(sum(x)) AS sm, avg(x) AS a, margin(avg(x)) AS am FROM events`

// Each trial is a window. SAMPLE thins half of them, and the others come thinned, with weights, as from a lane that sheds.
func TestMarginsCoverTheTruth(t *testing.T) {
	const trials = 1000
	if testing.Short() {
		t.Skip("it starts no goroutine")
	}
	for i, percent := range []int{1, 5, 20, 50} {
		bySample, kept, random := i%2 == 1, []int{30, 50, 100, 400}[i], rand.New(rand.NewPCG(uint64(percent), 0))
		e, sql := engineOf(t, Options{TimeField: "t"}), marginsSQL+" [RANGE 1s]"
		if bySample {
			sql += fmt.Sprintf(" SAMPLE %d PERCENT", percent)
		}
		out, values, sum := add(t, e, sql, nil), make([]int, kept*100/percent), 0.0
		for i := range values {
			values[i] = int(100 * random.ExpFloat64())
			sum += float64(values[i])
		}
		for trial := range trials {
			run := ringbuf.Run{Weight: 1}
			for _, x := range values {
				if bySample {
					run.Lines, run.Count = fmt.Appendf(run.Lines, `{"t":%d,"x":%d}`+"\n", trial, x), run.Count+1
				} else if random.IntN(100) < percent {
					run.Lines, run.Count = fmt.Appendf(run.Lines, `{"t":%d,"x":%d,"_weight":%d}`+"\n", trial, x, 100/percent), run.Count+1
				}
			}
			if err := e.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{run}}); err != nil {
				t.Fatal(err)
			}
		}
		_ = e.Close()
		truths, covered := [3]float64{float64(len(values)), sum, sum / float64(len(values))}, [3]int{}
		for line := range strings.Lines(out.String()) {
			var row struct{ C, CM, S, SM, A, AM float64 }
			if err := json.Unmarshal([]byte(line), &row); err != nil {
				t.Fatal(err)
			}
			for j, estimate := range [3][2]float64{{row.C, row.CM}, {row.S, row.SM}, {row.A, row.AM}} {
				if math.Abs(estimate[0]-truths[j]) <= estimate[1] {
					covered[j]++
				}
			}
		}
		t.Logf("at %d%%, count, sum and avg were covered %v times", percent, covered)
		if min(covered[0], covered[1], covered[2]) < 920 || max(covered[0], covered[1], covered[2]) > 980 {
			t.Fail()
		}
	}
}

func TestMarginsUnderLosses(t *testing.T) {
	e := engineOf(t, Options{TimeField: "t", Live: true, Idle: time.Second})
	out := add(t, e, `SELECT round(margin(count(*))) AS m FROM events [RANGE 1s]`, nil)
	e.Thinned(batchOf(`{"t":1}`).Runs[0])
	e.Missed(batchOf(`{"t":2}`).Runs[0])
	process(t, e, `{"t":0} {"t":1,"_weight":2} {"t":2}`)
	const want = `{00..01,"m":0} {01..02,"m":6,"records_seen":2,"records_kept":1} {02..03,"m":null,"records_seen":2,"records_kept":1}`
	if _ = e.Close(); brief(out.String()) != want {
		t.Error(brief(out.String()))
	}
}
