package query

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	requests  = `{"t":1,"id":1,"k":"a","tags":["x","y"]} {"t":2,"id":2,"k":"b","tags":[]} {"t":3,"id":null,"k":"a"} {"t":11,"id":1,"k":"c","tags":[{"n":7}]}`
	responses = `{"t":"1970-01-01T01:00:02+01:00","id":"1","ms":5} {"t":9,"id":2,"ms":70} {"t":12,"id":1,"ms":6}`
)

func inputOf(stream, records string) Input {
	run := batchOf(records).Runs[0]
	return Input{Stream: stream, Read: func(take func([]byte, int) error) error { return take(run.Lines, run.Count) }}
}

func twoStreams(options Options) Options {
	options.Streams = []Stream{{Name: "a", TimeField: "t"}, {Name: "b", Number: 1, TimeField: "t"}}
	return options
}

func TestGraphs(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT x.k, name FROM a x LEFT JOIN kinds ON x.k = kinds.k AND kinds.name <> 'two'`:                                                           `{"k":"a","name":"one"} {"k":"b","name":null} {"k":"a","name":"one"} {"k":"c","name":null}`,
		`SELECT * EXCLUDE (tags) FROM a JOIN kinds USING (k) WHERE t = 2`:                                                                              `{"t":2,"id":2,"k":"b","name":"two"}`,
		`SELECT b.*, a.k FROM a JOIN b ON a.id = b.id WHERE a.t = 2`:                                                                                   `{"t":9,"id":2,"ms":70,"k":"b"}`,
		`SELECT * FROM (SELECT id FROM a WHERE t = 2) x, b WHERE x.id = b.id`:                                                                          `{"id":2,"t":9,"id_1":2,"ms":70}`,
		`SELECT name, count(*) n FROM a [RANGE 10s] JOIN kinds ON a.k = kinds.k GROUP BY name`:                                                         `{00..10,"name":"one","n":2} {00..10,"name":"two","n":1}`,
		`SELECT a.t, ms FROM a [RANGE 5s] LEFT JOIN b [RANGE 5s] ON a.id = b.id`:                                                                       `{00..05,"t":1,"ms":5} {00..05,"t":2,"ms":null} {00..05,"t":3,"ms":null} {10..15,"t":11,"ms":6}`,
		`SELECT a.t FROM a LEFT JOIN b ON a.id = b.id AND b.t - a.t <= INTERVAL 5 SECOND AND b.t >= a.t WHERE b.id IS NULL`:                            `{"t":3} {"t":2}`,
		`SELECT x.t, y.t FROM a x JOIN a y ON x.k = y.k AND y.t > x.t AND y.t < x.t + INTERVAL 1 MINUTE`:                                               `{"t":1,"t_2":3}`,
		`WITH n AS (SELECT count(*) c FROM a [RANGE 2s]) SELECT max(c) top FROM n [RANGE 10s]`:                                                         `{00..10,"top":2} {10..20,"top":1}`,
		`SELECT x.c, y.c d FROM (SELECT count(*) c FROM a [RANGE 10s]) x JOIN (SELECT count(*) c FROM b [RANGE 10s]) y ON x.window_end = y.window_end`: `{"c":3,"d":2} {"c":1,"d":1}`,
		`SELECT k, count(*) n FROM a [SESSION 2s] GROUP BY k`:                                                                                          `{01..03,"k":"a","n":1} {02..04,"k":"b","n":1} {03..05,"k":"a","n":1} {11..13,"k":"c","n":1}`,
		`SELECT first(id) f, last(id) l, arg_max(k, t) m, first(k ORDER BY t DESC) d FROM a [SESSION 3s]`:                                              `{01..06,"f":1,"l":null,"m":"a","d":"a"} {11..14,"f":1,"l":1,"m":"c","d":"c"}`,
		`SELECT t, lag(t) OVER (PARTITION BY k ORDER BY t) p, lead(t, 2, 0) OVER (ORDER BY t) n FROM a QUALIFY n > 0 OR p > 0`:                         `{"t":1,"p":null,"n":3} {"t":2,"p":null,"n":11} {"t":3,"p":1,"n":0}`,
		`SELECT k, count(*) n, rank() OVER (ORDER BY n DESC) r, sum(n) OVER () s FROM a GROUP BY k`:                                                    `{"k":"a","n":2,"r":1,"s":4} {"k":"b","n":1,"r":2,"s":4} {"k":"c","n":1,"r":2,"s":4}`,
		`SELECT sum(t) OVER (ORDER BY t ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) s FROM a`:                                                            `{"s":null} {"s":1} {"s":3} {"s":5}`,
		`SELECT count(*) n FROM a [RANGE 4s] HAVING n = 0 EMIT EMPTY`:                                                                                  `{04..08,"n":0}`,
		`SELECT count(*) n FROM a [RANGE 10s] EMIT EVERY 3s`:                                                                                           `{00..10,"n":2,"partial":true} {00..10,"n":3,"partial":true} {00..10,"n":3,"partial":true} {00..10,"n":3,"partial":false} {10..20,"n":1,"partial":true} {10..20,"n":1,"partial":false}`,
		`SELECT t, unnest(tags) tag, len(tags) n FROM a`:                                                                                               `{"t":1,"tag":"x","n":2} {"t":1,"tag":"y","n":2} {"t":11,"tag":{"n":7},"n":1}`,
		`SELECT tag.n, tags[-1].n m FROM a, unnest(tags) AS u(tag) WHERE t > 1`:                                                                        `{"tag.n":7,"m":7}`,
		`WITH m AS (SELECT id FROM a WHERE t = 2) SELECT m.id FROM m`:                                                                                  `{"id":2}`,
		`SELECT length(tags) n, contains(tags, 'x') x, contains(tags, ',') comma FROM a WHERE t = 1`:                                                   `{"n":2,"x":true,"comma":false}`,
		`SELECT k, row_number() OVER (ORDER BY k DESC) t FROM a QUALIFY t = 2 OR t = 11`:                                                               `{"k":"b","t":2} {"k":"c","t":1}`,
		`SELECT k, row_number() OVER (ORDER BY k DESC) n FROM a QUALIFY n = 1`:                                                                         `{"k":"c","n":1}`,
		`SELECT x.k FROM a AS x WHERE x.tags[2] = 'y'`:                                                                                                 `{"k":"a"}`,
	} {
		e := engineOf(t, twoStreams(Options{}))
		e.SetTable("kinds", batchOf(`{"k":"a","name":"one"} {"k":"b","name":"two"}`).Runs[0].Lines)
		out := add(t, e, sql, nil)
		err := e.Run([]Input{inputOf("a", requests), inputOf("b", responses)})
		if brief(out.String()) != want || !out.ended || out.err != nil || err != nil || e.CheckFields() != nil {
			t.Errorf("%s\n got %s, errors %v, %v, %v\nwant %s", sql, brief(out.String()), out.err, err, e.CheckFields(), want)
		}
	}
}

func TestWhatAGatewayCannotBoundIsRefused(t *testing.T) {
	e := engineOf(t, twoStreams(Options{Live: true}))
	for sql, want := range map[string]string{
		`SELECT * FROM a JOIN b ON a.id = b.id`:                                              "BETWEEN",
		`SELECT id FROM a ANTI JOIN b USING (id)`:                                            "no ANTI JOIN",
		`SELECT id FROM a WHERE id IN (SELECT id FROM b)`:                                    "only in FROM",
		`SELECT * FROM a JOIN b ON a.id = b.id AND b.t >= a.t`:                               "for ever",
		`SELECT * FROM a JOIN b ON a.id = b.id AND b.u BETWEEN a.u AND a.u + INTERVAL 1 DAY`: "--time",
		`SELECT * FROM a [RANGE 1s] JOIN b ON a.id = b.id`:                                   "only one side",
		`SELECT * FROM a [RANGE 1s] JOIN b [RANGE 2s] ON a.id = b.id`:                        "same SLIDE",
		`SELECT lag(x) OVER (ORDER BY t) FROM a`:                                             "give it a window",
		`SELECT * FROM a JOIN a ON 1`:                                                        "alias",
		`SELECT * FROM a RIGHT JOIN b ON 1`:                                                  "swap",
		`SELECT * FROM a WHERE rank() OVER () = 1`:                                           "QUALIFY",
		`SELECT * FROM c`: "FROM a, or FROM b",
		`SELECT regexp_matches(x, '` + strings.Repeat("a{0,1000}", 30) + `') FROM a`: "50,000",
	} {
		q, err := Parse(sql)
		if err == nil {
			err = e.Add("q", q, new(collected), nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: %v", sql, err)
		}
	}
}

func TestACostlyRecordStopsOnlyItsQuery(t *testing.T) {
	e := engineOf(t, Options{Live: true})
	stopped := map[string]*collected{
		"steps": add(t, e, `SELECT id FROM events WHERE regexp_matches(s, 'a{0,1000}b')`, nil),
		"4 MiB": add(t, e, `SELECT `+strings.Repeat("s, ", 50)+`s FROM events`, nil),
	}
	cheap := add(t, e, `SELECT id FROM events WHERE s LIKE 'a%'`, nil)
	process(t, e, `{"id":1,"s":"`+strings.Repeat("a", 100_000)+`"}`)
	for want, out := range stopped {
		if !strings.Contains(fmt.Sprint(out.err), want) || out.Len() > 0 {
			t.Errorf("the reason is %v, after %d bytes", out.err, out.Len())
		}
	}
	if cheap.ended || brief(cheap.String()) != `{"id":1}` {
		t.Errorf("got %s, %v", cheap.String(), cheap.err)
	}
}

func TestOnlyQueriesOverTheirShareAreThinned(t *testing.T) {
	jobs := make([]*job, 3)
	for i, nanos := range []float64{10, 500, 100_000} {
		jobs[i] = &job{nodes: []*node{{ports: []*port{{thins: true}}}}, load: load{perRecord: average{nanos, 1}}}
	}
	b := balance{shared: average{100, 1}, stretch: average{1, 1}}
	b.call.Deadline, b.call.Backlog = time.Second, 10_000 // it is overdue, so there are 10 µs for each record
	if b.share(jobs, 0); jobs[0].share != 1 || jobs[1].share != 1 || jobs[2].share < 0.09 || jobs[2].share > 0.1 {
		t.Errorf("shares %v, %v and %v", jobs[0].share, jobs[1].share, jobs[2].share)
	}
	if b.share(jobs[2:], 0); jobs[2].share != 1 {
		t.Error("a query that is alone was not left to the lane")
	}
}

func TestAQueryReadsAnother(t *testing.T) {
	const counts = `SELECT k, count(*) n FROM events [RANGE 4s] GROUP BY k`
	e, first, second := engineOf(t, Options{TimeField: "t", Live: true}), new(collected), new(collected)
	upstream, _ := Parse(counts)
	reader, _ := Parse(`SELECT k FROM counts WHERE n > 1`)
	if err := e.Add("Counts", upstream, first, nil); err != nil {
		t.Fatal(err)
	}
	process(t, e, `{"t":0,"k":"a"}`)
	if err := e.Add("many", reader.Reading(map[string]string{"counts": counts}), second, nil); err != nil {
		t.Fatal(err)
	}
	process(t, e, `{"t":1,"k":"a"} {"t":1,"k":"b"} {"t":4,"k":"b"} {"t":5,"k":"b"}`)
	plan := e.ExplainRunning("many").String()
	if !strings.Contains(plan, "shared with: Counts") || !strings.Contains(plan, "5 rows in, 2 out") || !strings.Contains(plan, "window of 4s") {
		t.Error(plan)
	}
	if _ = e.Close(); brief(second.String()) != `{"k":"a"} {"k":"b"}` || !second.ended {
		t.Errorf("got %s", second.String())
	}
}
