package query

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

type sent struct{ stream, id, second, key int }

// scattered has events of two streams, of which some come up to delay seconds after their time.
func scattered(random *rand.Rand, count, delay int) (events []sent) {
	now := 100
	for id := range count {
		now += random.IntN(2) + 50*(random.IntN(80)/79)
		events = append(events, sent{random.IntN(2), id, now - random.IntN(4)/3*random.IntN(delay+1), random.IntN(5)})
	}
	return events
}

func runOf(e sent) ringbuf.Run {
	return ringbuf.Run{Lines: fmt.Appendf(nil, `{"t":%d,"id":%d,"k":%d}`+"\n", e.second, e.id, e.key), Count: 1, Seq: ringbuf.FirstSeq(e.stream), Arrival: time.Hour + time.Duration(e.id)*time.Second}
}

// playWithRestarts feeds events in batches of any size, and now and then moves to a new engine through a snapshot.
func playWithRestarts(t *testing.T, random *rand.Rand, options Options, sql string, events []sent) (rows []string) {
	t.Helper()
	e := engineOf(t, options)
	out := add(t, e, sql, nil)
	for len(events) > 0 {
		size := len(events)
		if random != nil {
			size = min(1+random.IntN(30), size)
		}
		if err := e.Process(t.Context(), &ringbuf.Batch{Runs: each(events[:size], runOf)}); err != nil {
			t.Fatal(err)
		}
		if events = events[size:]; random != nil && random.IntN(4) == 0 {
			var data bytes.Buffer
			err := e.Freeze(nil)(&data)
			if e = engineOf(t, options); err != nil || e.Restore(data.Bytes(), map[string]Output{sql: out}) != nil {
				t.Fatal("the snapshot failed", err)
			}
		}
	}
	early := out.Len()
	if _ = e.Close(); out.err != nil || e.Stats() != (Stats{}) || early < out.Len()/2 {
		t.Fatalf("%s: %v, %+v", sql, out.err, e.Stats())
	}
	return slices.Collect(strings.Lines(out.String()))
}

func bounds(start, end int) string {
	return fmt.Sprintf(`"window_start":%q,"window_end":%q,`, timeText(int64(start)*1e6), timeText(int64(end)*1e6))
}

// pairs is a join, written plainly.
func pairs(events []sent, prefix string, left bool, isLeft func(a sent) bool, matches func(a, b sent) bool) (rows []string) {
	for _, a := range events {
		if a.stream != 0 || !isLeft(a) {
			continue
		}
		before := len(rows)
		for _, b := range events {
			if b.stream == 1 && a.key == b.key && (a.id+b.id)%3 > 0 && matches(a, b) {
				rows = append(rows, fmt.Sprintf(`{%s"id":%d,"other":%d}`+"\n", prefix, a.id, b.id))
			}
		}
		if left && len(rows) == before {
			rows = append(rows, fmt.Sprintf(`{%s"id":%d,"other":null}`+"\n", prefix, a.id))
		}
	}
	return rows
}

func sessions(events []sent, gap int) (rows []string) {
	for key := range 5 {
		own := slices.DeleteFunc(slices.Clone(events), func(e sent) bool { return e.key != key || e.stream != 0 })
		slices.SortFunc(own, func(a, b sent) int { return a.second - b.second })
		for first, i := 0, 0; i < len(own); i++ {
			if i+1 == len(own) || own[i+1].second-own[i].second >= gap {
				rows, first = append(rows, fmt.Sprintf(`{%s"k":%d,"n":%d}`+"\n", bounds(own[first].second, own[i].second+gap), key, i+1-first)), i+1
			}
		}
	}
	return rows
}

func TestJoinsAndSessionsAgreeWithBruteForce(t *testing.T) {
	for seed := range uint64(16) {
		random := rand.New(rand.NewPCG(seed, 0))
		low, span, slide, left := random.IntN(9)-6, random.IntN(8), 1+random.IntN(4), seed%2 == 0
		length, delay := slide*(1+random.IntN(3))+random.IntN(2), random.IntN(3)*3
		events, join := scattered(random, 200, delay), map[bool]string{false: "JOIN", true: "LEFT JOIN"}[left]
		const on = "ON a.k = b.k AND (a.id + b.id) % 3 > 0"
		interval := fmt.Sprintf("%s AND b.t BETWEEN a.t + INTERVAL (%d) SECOND AND a.t + INTERVAL (%d) SECOND", on, low, low+span)
		window := fmt.Sprintf("[RANGE %ds SLIDE %ds]", length, slide)
		within := pairs(events, "", left, func(sent) bool { return true }, func(a, b sent) bool { return b.second >= a.second+low && b.second <= a.second+low+span })
		var windowed []string
		for end := 0; end <= events[len(events)-1].second+delay+length+slide; end += slide {
			inWindow := func(e sent) bool { return e.second >= end-length && e.second < end }
			windowed = append(windowed, pairs(events, bounds(end-length, end), left, inWindow, func(_, b sent) bool { return inWindow(b) })...)
		}
		const columns = "SELECT a.id, b.id AS other FROM "
		for sql, want := range map[string][]string{
			columns + "a " + join + " b " + interval:                                            within,
			columns + "(SELECT * FROM a) a " + join + " (SELECT t, id, k FROM b) b " + interval: within,
			columns + "a " + window + join + " b " + window + on:                                windowed,
			fmt.Sprintf("SELECT k, count(*) AS n FROM a [SESSION %ds] GROUP BY k", length):      sessions(events, length),
		} {
			options := twoStreams(Options{Live: true, Idle: time.Hour, Lateness: time.Duration(delay) * time.Second})
			unbroken := playWithRestarts(t, nil, options, sql, events)
			if got := playWithRestarts(t, random, options, sql, events); !slices.Equal(got, unbroken) {
				t.Errorf("seed %d, %s: restarts and other batches change the rows", seed, sql)
			}
			if slices.Sort(unbroken); len(want) == 0 || !slices.Equal(unbroken, slices.Sorted(slices.Values(want))) {
				t.Errorf("seed %d, %s: %d rows, want %d", seed, sql, len(unbroken), len(want))
			}
		}
	}
}

func TestLateRowsStillFindTheirPartners(t *testing.T) {
	e := engineOf(t, twoStreams(Options{Live: true}))
	out := add(t, e, `SELECT a.id, b.id AS other FROM a JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL 10 SECOND`, nil)
	events := []sent{{0, 1, 100, 9}, {1, 2, 100, 1}, {0, 3, 105, 9}, {1, 4, 105, 8}, {0, 5, 99, 1}, {0, 6, 94, 1}}
	if err := e.Process(t.Context(), &ringbuf.Batch{Runs: each(events, runOf)}); err != nil || brief(out.String()) != `{"id":5,"other":2}` || e.Stats().Expired != 1 {
		t.Errorf("got %s, %+v, %v", out.String(), e.Stats(), err)
	}
}

func TestRowsDoNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var records [2]strings.Builder
	for _, e := range scattered(rand.New(rand.NewPCG(1, 1)), 30_000, 0) {
		records[e.stream].Write(runOf(e).Lines)
	}
	var results []string
	for _, cores := range []int{1, 4} {
		runtime.GOMAXPROCS(cores)
		e := engineOf(t, twoStreams(Options{}))
		out := add(t, e, `SELECT a.k, avg(b.id / 7), last(a.id) FROM a [SESSION 9s] JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL 5 SECOND GROUP BY a.k`, nil)
		if err := e.Run([]Input{inputOf("a", records[0].String()), inputOf("b", records[1].String())}); err != nil {
			t.Fatal(err)
		}
		results = append(results, out.String())
	}
	if results[0] != results[1] || len(results[0]) < 10_000 {
		t.Errorf("%d bytes on one core, and %d on four", len(results[0]), len(results[1]))
	}
}

// Each trial is a window with keys of its own, of which about a third are kept. The share changes within it.
func TestAThinnedJoinIsWithinItsMargin(t *testing.T) {
	const trials, keys = 150, 200
	const sql = `SELECT count(*) AS n, margin(count(*)) AS m, count(*) FILTER (WHERE b.k IS NULL) AS lone FROM a [RANGE 1s] LEFT JOIN b [RANGE 1s] ON a.k = b.k`
	e, random := engineOf(t, twoStreams(Options{Live: true})), rand.New(rand.NewPCG(3, 3))
	out := add(t, e, sql, nil)
	var truths []float64
	for trial := range trials {
		var sides [2][]byte
		truths = append(truths, 0)
		for key := range keys {
			counts := [2]int{1 + random.IntN(3), 1 + random.IntN(3)}
			for side, count := range counts {
				sides[side] = append(sides[side], bytes.Repeat(fmt.Appendf(nil, `{"t":%d,"k":%d}`+"\n", trial, trial*keys+key), count)...)
			}
			truths[trial] += float64(counts[0] * counts[1])
		}
		for side, lines := range sides {
			c := new(chunk)
			c.reset(&e.sources[side].feed)
			c.runs, e.jobs[0].share = []ringbuf.Run{{Lines: lines}}, []float64{0.5, 0.33}[side]
			c.feed.scanInOrder(c, everyPort)
			for i := range c.stamps {
				c.stamps[i].watermark = c.stamps[i].micros
			}
			e.graphs[0].run([]span{{c, 0, len(c.records)}}, beforeAll)
		}
	}
	_ = e.Close()
	covered := 0
	for trial, line := range slices.Collect(strings.Lines(out.String())) {
		var row struct{ N, M, Lone float64 }
		if err := json.Unmarshal([]byte(line), &row); err != nil || row.Lone > 0 || row.M > 0.4*truths[trial] {
			t.Fatalf("%s for %v: %v", line, truths[trial], err)
		}
		if math.Abs(row.N-truths[trial]) <= row.M {
			covered++
		}
	}
	if t.Logf("%d of %d were covered", covered, trials); covered < trials*92/100 {
		t.Fail()
	}
}

var updateSnapshot = flag.Bool("update-snapshot", false, "write the golden snapshot anew")

func TestAStoredGraphCarriesOn(t *testing.T) {
	const path = "testdata/graph-v2.bin"
	const sql = `SELECT k, arg_max(other, id) AS best, count(DISTINCT id) AS n FROM (SELECT a.k, a.id, b.id AS other FROM a LEFT JOIN b
		ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL 6 SECOND) [SESSION 4s] GROUP BY k`
	options, events := twoStreams(Options{Live: true, Idle: time.Hour, Lateness: 2 * time.Second}), scattered(rand.New(rand.NewPCG(1, 0)), 120, 2)
	steady, resumed, got := engineOf(t, options), engineOf(t, options), new(collected)
	want := add(t, steady, sql, nil)
	_ = steady.Process(t.Context(), &ringbuf.Batch{Runs: each(events[:60], runOf)})
	var fresh bytes.Buffer
	if *updateSnapshot && (steady.Freeze(nil)(&fresh) != nil || os.WriteFile(path, fresh.Bytes(), 0o600) != nil) {
		t.Fatal("the snapshot cannot be written")
	}
	stored, _ := os.ReadFile(path)
	if err := resumed.Restore(stored, map[string]Output{sql: got}); err != nil {
		t.Fatal(err)
	}
	want.Reset()
	for _, e := range []*Engine{steady, resumed} {
		_ = e.Process(t.Context(), &ringbuf.Batch{Runs: each(events[60:], runOf)})
		_ = e.Close()
	}
	if got.String() != want.String() || want.Len() == 0 {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
