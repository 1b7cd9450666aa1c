//go:build unix

package main

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// store is a real server, and how to keep the records of [storedLines] in a table of it.
type store struct {
	name    string
	start   func(testing.TB) *realServer
	create  func(s *realServer, table string)
	sink    func(s *realServer, table string) []string
	count   func(s *realServer, table string) string // of distinct ids
	details func(t *testing.T, s *realServer)
}

var stores = []store{
	{
		"clickhouse", startClickHouse,
		func(s *realServer, table string) {
			s.mustCall("POST", "/", "CREATE TABLE "+table+" (id UInt64, level String, route String, status UInt16, ms Float64) ENGINE = MergeTree ORDER BY id")
		},
		func(s *realServer, table string) []string {
			return []string{"--sink", "clickhouse://default@" + s.addr() + "/default?table=" + table}
		},
		func(s *realServer, table string) string {
			return s.mustCall("POST", "/", "SELECT uniqExact(id) FROM "+table)
		},
		clickHouseDetails,
	},
	{
		"postgres", startPostgres,
		func(s *realServer, table string) {
			s.mustSQL("CREATE TABLE " + table + " (id bigint, level text, route text, status smallint, ms float8)")
		},
		func(s *realServer, table string) []string {
			return []string{"--sink", s.postgresURL() + "?table=" + table}
		},
		func(s *realServer, table string) string { return s.mustSQL("SELECT count(DISTINCT id) FROM " + table) },
		postgresDetails,
	},
	{
		"influxdb", startInflux,
		func(s *realServer, table string) {
			s.mustCall("POST", "/query?q=CREATE+DATABASE+"+table, "")
			s.mustCall("POST", "/write?db="+table, "events status=0") // it fixes the field's type
		},
		func(s *realServer, table string) []string {
			return []string{"--sink", "http://" + s.addr() + "/write?precision=s&db=" + table, "--sink-format", "influx"}
		},
		func(s *realServer, table string) string {
			return gjson.Get(s.influxQL(table, "SELECT count(distinct(id)) FROM events"), "results.0.series.0.values.0.1").Raw
		},
		influxDetails,
	},
	{
		"opensearch", startOpenSearch,
		func(s *realServer, table string) {
			s.mustCall("PUT", "/"+table, `{"mappings":{"properties":{"status":{"type":"short"}}}}`)
		},
		func(s *realServer, table string) []string {
			return []string{"--sink", "opensearch://" + s.addr() + "/" + table}
		},
		func(s *realServer, table string) string {
			s.mustCall("POST", "/"+table+"/_refresh", "")
			return gjson.Get(s.mustCall("POST", "/"+table+"/_search?size=0", `{"aggs":{"ids":{"terms":{"field":"id","size":9999}}}}`), "aggregations.ids.buckets.#").Raw
		},
		openSearchDetails,
	},
}

func (s *realServer) influxQL(database, query string) string {
	return s.mustCall("GET", "/query?epoch=ns&db="+database+"&q="+url.QueryEscape(query), "")
}

func storedLines(from, count int) string {
	var lines strings.Builder
	for id := from; id < from+count; id++ {
		fmt.Fprintf(&lines, `{"id":%d,"level":"info","route":"/v1/invoices/%d","status":201,"ms":%d.5}`+"\n", id, id%97, id%90+10)
	}
	return lines.String()
}

// serveStore is patient, so that a busy machine sheds nothing.
func serveStore(t *testing.T, args ...string) *server {
	t.Helper()
	return serve(t, append([]string{"--overflow", "spool", "--data-dir", t.TempDir(), "--gather", "0"}, args...)...)
}

// deliver posts records and waits until all are stored, or so many refused. The last must be good. It is repeated, since a bad one stays pending until another follows.
func (s *server) deliver(t *testing.T, records string, refused uint64) {
	t.Helper()
	before := s.stats(t).Lanes[0].Shed["refused"]
	s.post(t, records)
	defer func() {
		if t.Failed() {
			t.Log(s.stats(t).Lanes[0].LastError, s.log.String())
		}
	}()
	for i := 0; i < 200 && refused > 0; i++ {
		if time.Sleep(100 * time.Millisecond); s.stats(t).Lanes[0].Pending == 0 {
			break
		}
		s.post(t, records[strings.LastIndex(strings.TrimSpace(records), "\n"):])
	}
	if lane := s.settle(t); lane.Shed["refused"]-before != refused {
		t.Errorf("%d were refused, want %d", lane.Shed["refused"]-before, refused)
	}
}

func wantEqual(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func wantCheckToFail(t *testing.T, cause string, args ...string) {
	t.Helper()
	if _, message, code := run(t, "", append([]string{"check", "--connect"}, args...)...); code != 1 || !strings.Contains(message, cause) || strings.Contains(message, "s3cret") {
		t.Errorf("%q: exit code %d: %s", args, code, message)
	}
}

func TestRealStores(t *testing.T) {
	t.Parallel()
	for _, store := range stores {
		t.Run(store.name, func(t *testing.T) {
			t.Parallel()
			s := store.start(t)
			followStorePage(t, store.name, s)
			store.details(t, s)

			store.create(s, "kept")
			wantParts(t, succeed(t, "", append([]string{"check", "--connect"}, store.sink(s, "kept")...)...), "reached")
			g := serveStore(t, store.sink(s, "kept")...)
			bad := `{"id":-1,"status":"none"}` + "\n"
			g.deliver(t, storedLines(0, 300)+bad+storedLines(300, 300)+bad+storedLines(600, 400), 2)
			wantEqual(t, store.count(s, "kept"), "1000")

			g.post(t, storedLines(1000, 500))
			s.stop(syscall.SIGINT)
			g.post(t, storedLines(1500, 500))
			wantCheckToFail(t, "connection refused", store.sink(s, "kept")...)
			s.start()
			g.deliver(t, storedLines(2000, 500), 0)
			wantEqual(t, store.count(s, "kept"), "2500")
		})
	}
}

// followStorePage runs a store's page against the server, and expects it to print the page's text block.
func followStorePage(t *testing.T, name string, s *realServer) {
	t.Helper()
	page := readDoc(t, "how-to/"+name+".md")
	own := regexp.MustCompile(`localhost:\d+`).ReplaceAllString(page, "localhost:"+s.port)
	wantParts(t, runShellBlocks(t, own), onlyCapture(t, "(?s)```text\n(.*?)\n```", page))
}

func TestVictoriaMetricsTakesLineProtocol(t *testing.T) {
	t.Parallel()
	s := startVictoria(t)
	g := serveStore(t, "--sink", "http://"+s.addr()+"/write", "--sink-format", "influx")
	g.request(t, "POST", "/write", `cpu,host=a\ b idle=2.5,n=3i 1700000000250000000`)
	eventually(t, "the point is stored", func() bool {
		s.mustCall("GET", "/internal/force_flush", "")
		return strings.Contains(s.mustCall("GET", "/api/v1/export?match[]=cpu_idle", ""), `"host":"a b"},"values":[2.5],"timestamps":[1700000000250]`)
	})
}
