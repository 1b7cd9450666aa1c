package query

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

const offers = `{"t":0,"k":"a","x":1,"y":9} {"t":1,"k":"b","x":5,"y":5} {"t":2,"k":"a","x":3,"y":null} {"t":7,"k":"b","x":6,"y":7}`

func TestResults(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT * FROM events WHERE x > 1 LIMIT 1 OFFSET 1`:                                   `{"t":2,"k":"a","x":3,"y":null}`,
		`SELECT x, x, x + 1 AS z FROM events ORDER BY y DESC, z LIMIT 4 OFFSET 2`:             `{"x":5,"x_2":5,"z":6} {"x":3,"x_2":3,"z":4}`,
		`SELECT count(*) FILTER (WHERE k = 'a') n, sum(x) FILTER (WHERE t > 1) s FROM events`: `{"n":2,"s":9}`,
		`SELECT sum(x || '') AS quoted, sum(x > 1) AS trues, sum(k) AS words FROM events`:     `{"quoted":15,"trues":3,"words":null}`,
		`SELECT DISTINCT k FROM events ORDER BY 1 DESC`:                                       `{"k":"b"} {"k":"a"}`,
		`SELECT count(*), count(y), min(k), avg(y), var_pop(x) FROM events`:                   `{"count(*)":4,"count(y)":3,"min(k)":"a","avg(y)":7,"var_pop(x)":3.6875}`,
		`SELECT count(*) AS n, sum(x) AS s FROM events WHERE x > 9`:                           `{"n":0,"s":null}`,
		`SELECT upper(k) AS k, sum(x) AS x FROM events WHERE x < 6 GROUP BY k HAVING x>4`:     `{"k":"B","x":5}`,
		`SELECT sum(x) AS s FROM events [RANGE 2s]`:                                           `{00..02,"s":6} {02..04,"s":3} {06..08,"s":6}`,
		`SELECT sum(x) AS s FROM events [RANGE 4s SLIDE 3s]`:                                  `{-59..03,"s":9} {02..06,"s":3} {05..09,"s":6}`,
		`SELECT sum(x) AS s FROM events [RANGE 1s SLIDE 2s]`:                                  `{01..02,"s":5} {07..08,"s":6}`,
		`SELECT sum(x) AS s FROM events [SINCE '1' SLIDE 3s]`:                                 `{01..03,"s":8} {01..06,"s":8} {01..09,"s":14}`,
		`SELECT sum(x) AS s FROM events [SINCE '1' SLIDE 3s] UNTIL '6'`:                       `{01..03,"s":8} {01..06,"s":8}`,
		`SELECT sum(x) AS s FROM events [FROM '1' TO '7']`:                                    `{01..07,"s":8}`,
		`SELECT sum(x) AS s FROM events [RANGE 4s] UNTIL '2'`:                                 `{00..04,"s":6}`,
		`SELECT sum(x) AS s FROM events [ROWS 3]`:                                             `{"s":9} {"s":6}`,
		`SELECT sum(x) AS s FROM events [ROWS 2 SLIDE 1] WHERE k = 'a'`:                       `{"s":1} {"s":1} {"s":3} {"s":3}`,
		`SELECT k, sum(x) AS s FROM events [PARTITION BY k ROWS 2]`:                           `{"k":"a","s":1} {"k":"b","s":5} {"k":"a","s":4} {"k":"b","s":11}`,
		`SELECT ISTREAM k FROM events [RANGE 2s SLIDE 1s] GROUP BY k`:                         `{-59..01,"k":"a"} {00..02,"k":"b"} {06..08,"k":"b"}`,
		`SELECT DSTREAM k FROM events [RANGE 2s SLIDE 1s] GROUP BY k`:                         `{02..04,"k":"b"} {03..05,"k":"a"}`,
		`SELECT x FROM events SKYLINE OF x MIN, y MIN`:                                        `{"x":1} {"x":5}`,
		`SELECT x FROM events [RANGE 8s SLIDE 4s] SKYLINE OF x MIN, y MIN`:                    `{-56..04,"x":1} {-56..04,"x":5} {00..08,"x":1} {00..08,"x":5} {04..12,"x":6}`,
		`SELECT k FROM events GROUP BY k SKYLINE OF sum(x) MAX, count(*) MAX`:                 `{"k":"b"}`,
	} {
		e := engineOf(t, Options{TimeField: "t"})
		out := add(t, e, sql, nil)
		process(t, e, offers)
		if _ = e.Close(); brief(out.String()) != want || !out.ended || out.err != nil {
			t.Errorf("%s\n got %s, error %v\nwant %s", sql, brief(out.String()), out.err, want)
		}
	}
}

func TestNumbersAsDatesHaveTheTimeUnit(t *testing.T) {
	if _, err := NewEngine(Options{TimeUnit: "eons"}); err == nil {
		t.Error("an unknown unit was taken")
	}
	e := engineOf(t, Options{TimeField: "t", TimeUnit: "ms"})
	out := add(t, e, `SELECT year(max(t)) AS y, count(*) AS n FROM events WHERE t >= '2024-01-01'`, nil)
	process(t, e, `{"t":1704067199999} {"t":1704067200000}`)
	if _ = e.Close(); brief(out.String()) != `{"y":2024,"n":1}` {
		t.Errorf("got %s", out.String())
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT k, count(*) FROM events`:                      "column 8: k must be in GROUP BY",
		`SELECT k FROM events WHERE count(*) > 1`:             "use HAVING",
		`SELECT DATE '2024-13-01' FROM events`:                "no valid date",
		`SELECT sum(max(x)) FROM events`:                      "another aggregate",
		`SELECT *, count(*) FROM events`:                      "name the columns",
		`SELECT k FROM events ORDER BY 2`:                     "no column 2",
		`SELECT * FROM events ORDER BY "" + 1`:                "column 31",
		`SELECT * FROM events ORDER BY ""`:                    "column 31",
		`SELECT k FROM events [FROM '2' TO '2']`:              "must be later",
		`SELECT quantile(x, 99) FROM events`:                  "from 0 to 1",
		`SELECT ISTREAM k FROM events`:                        "a window that moves",
		`SELECT count(*) FROM events [RANGE 365d SLIDE 10ms]`: "lengthen SLIDE",
		strings.Repeat(" ", MaxTextBytes+1):                   "64 KiB",
	} {
		if _, err := Parse(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: %v", sql, err)
		}
	}
}

func TestSumsAreExactAndWeighted(t *testing.T) {
	e := engineOf(t, Options{})
	out := add(t, e, `SELECT k, count(*) AS n, sum(x) AS s, max(x) AS top FROM events GROUP BY k`, nil)
	process(t, e, `{"k":1,"x":9223372036854775807} {"k":1,"x":9223372036854775807} {"k":1.0,"x":-9223372036854775806} {"k":1,"x":-2}
		{"k":2,"x":10,"_weight":2.5} {"k":2,"x":1}`)
	const want = `{"k":1,"n":4,"s":9223372036854775806,"top":9223372036854775807} {"k":2,"n":3.5,"s":26,"top":10}`
	if _ = e.Close(); brief(out.String()) != want {
		t.Error(out.String())
	}
}

func TestSamplesAndQuantilesAreClose(t *testing.T) {
	e := engineOf(t, Options{})
	out := add(t, e, `SELECT count(*) BETWEEN 90000 AND 110000 AS n, count(DISTINCT x) BETWEEN 1800 AND 2200 AS taken,
		quantile(x, 0.9) BETWEEN 87000 AND 93000 AS q FROM events SAMPLE 2 PERCENT`, nil)
	top := add(t, e, `SELECT x FROM events ORDER BY x % 1000 DESC LIMIT 2`, nil)
	var records strings.Builder
	for x := range 100_000 {
		fmt.Fprintf(&records, `{"x":%d} `, x)
	}
	process(t, e, records.String())
	if bytes := e.Status(`SELECT x FROM events ORDER BY x % 1000 DESC LIMIT 2`).StateBytes; bytes > 200_000 {
		t.Errorf("two rows take %d bytes", bytes)
	}
	if _ = e.Close(); brief(out.String()+top.String()) != `{"n":true,"taken":true,"q":true} {"x":999} {"x":1999}` {
		t.Error(out.String(), top.String())
	}
}

func TestAWindowSaysWhatItLost(t *testing.T) {
	e := engineOf(t, Options{TimeField: "t", Live: true, Idle: time.Second})
	out := add(t, e, `SELECT count(*) AS n FROM events [RANGE 2s]`, nil)
	e.Missed(batchOf(`{"t":1} {"t":1.5} {"t":4}`).Runs[0])
	process(t, e, `{"t":0,"_weight":3} {"t":2}`)
	e.Tick(6 * time.Second)
	if got := brief(out.String()); got != `{00..02,"n":3,"records_seen":3,"records_kept":1} {02..04,"n":1} {04..06,"records_seen":1,"records_kept":0}` {
		t.Error(got)
	}
}

func TestANewQueryStartsFromHistory(t *testing.T) {
	const sql = `SELECT sum(x) AS s FROM events [RANGE 4s SLIDE 2s]`
	for _, lateness := range []time.Duration{0, 3 * time.Second} {
		e := engineOf(t, Options{TimeField: "t", Live: true, Lateness: lateness})
		old := add(t, e, sql, nil)
		process(t, e, offers)
		young, once := add(t, e, sql+" ", batchOf(offers)), add(t, e, `SELECT sum(x) AS s FROM events [FROM '0' TO '2']`, batchOf(offers))
		if !once.ended || brief(once.String()) != `{00..02,"s":6}` {
			t.Errorf("the snapshot is %q", once.String())
		}
		process(t, e, `{"t":6,"x":100} {"t":11,"x":7}`)
		if _ = e.Close(); old.String() != young.String() || !strings.Contains(old.String(), `"s":106`) {
			t.Errorf("lateness %v:\n%s\n%s", lateness, brief(old.String()), brief(young.String()))
		}
	}
}

func TestAQueryThatOutgrowsALimitStopsAlone(t *testing.T) {
	e := engineOf(t, Options{MaxGroups: 50, MaxQueryBytes: 100_000})
	many, large := add(t, e, `SELECT count(*) FROM events GROUP BY x`, nil), add(t, e, `SELECT count(DISTINCT x) FROM events`, nil)
	few, removed := add(t, e, `SELECT count(*) AS n FROM events WHERE x < 2 GROUP BY x`, nil), add(t, e, `SELECT y FROM events`, nil)
	e.Remove(`SELECT y FROM events`)
	for x := range 3000 {
		process(t, e, fmt.Sprintf(`{"x":%d} {"x":0}`, x))
	}
	if keys := e.Status(`SELECT count(*) AS n FROM events WHERE x < 2 GROUP BY x`).Groups; keys != 2 || len(e.jobs) != 1 {
		t.Errorf("%d keys are held", keys)
	}
	_ = e.Close()
	if !strings.Contains(fmt.Sprint(many.err), "--max-groups") || !strings.Contains(fmt.Sprint(large.err), "--max-query-memory") ||
		brief(few.String()) != `{"n":3001} {"n":1}` || removed.ended || many.Len()+large.Len()+removed.Len() > 0 {
		t.Errorf("errors %v and %v, rows %s", many.err, large.err, few.String())
	}
}

func FuzzQuery(f *testing.F) {
	f.Add(`SELECT k, count(DISTINCT x) AS n, median(y) FROM events [RANGE 4s SLIDE 1s] WHERE x > 0 GROUP BY 1 HAVING n > 0 ORDER BY n LIMIT 3`)
	f.Add(`SELECT DSTREAM * FROM events [PARTITION BY k ROWS 2] SKYLINE OF x MIN UNTIL '5'`)
	f.Fuzz(func(t *testing.T, sql string) {
		q, err := Parse(sql)
		if err != nil {
			return
		}
		e, out := engineOf(t, Options{TimeField: "t"}), new(collected)
		if e.Add("", q, out, nil) != nil {
			return
		}
		process(t, e, offers)
		_ = e.Close()
		for line := range strings.Lines(out.String()) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("the row %s is not JSON", line)
			}
		}
	})
}

func TestALiveQueryWarnsOnceOfAMisspeltField(t *testing.T) {
	var warnings []error
	e := engineOf(t, Options{Live: true, Warn: func(err error) { warnings = append(warnings, err) }})
	add(t, e, `SELECT prise FROM events`, nil)
	for range 3 {
		process(t, e, strings.Repeat(`{"price":1} `, 600))
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), "price") {
		t.Errorf("warnings %v", warnings)
	}
}
