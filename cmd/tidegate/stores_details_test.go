//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func clickHouseDetails(t *testing.T, s *realServer) {
	ask := func(sql string) string { return s.mustCall("POST", "/", sql) }
	ask("CREATE TABLE `odd name` (id UInt8, at DateTime, kind Enum8('a' = 1, 'b' = 2) DEFAULT 'b', price Decimal(9, 2), note Nullable(String), " +
		"sizes Array(Int8), `tags.host` String DEFAULT 'none', twice UInt16 MATERIALIZED id * 2) ENGINE = MergeTree ORDER BY id")
	address := "clickhouse://" + s.addr() + "/?table=odd%20name"
	g := serveStore(t, "--sink", address)
	g.deliver(t, `{"id":300} {"id":-1} {"id":1.5} {"id":9,"price":1.005} {"id":9,"sizes":[200]} {"id":9,"at":"1950-01-01"} {"id":9,"kind":"c"} {"other":1}
		{"ID":"1","at":1700000000.25,"kind":"a","price":-1.5e1,"note":{"a":"\t"},"sizes":[1,-2.0],"tags":{"host":"h"},"other":1}
		{"id":2,"at":"2024-01-31T12:00:00+02:00","note":"\u0000é\ud83d'","other":2}
		{"id":3,"kind":null}`, 8)
	wantEqual(t, ask("SELECT DISTINCT id, at, kind, price, hex(note), sizes, `tags.host` FROM `odd name` ORDER BY id FORMAT CSV"), strings.Join([]string{
		`1,"2023-11-14 22:13:20","a",-15.00,"7B2261223A225C74227D","[1,-2]","h"`,
		`2,"2024-01-31 10:00:00","b",0.00,"00C3A9EFBFBD27","[]","none"`,
		`3,"0000-00-00 00:00:00","b",0.00,\N,"[]","none"`,
	}, "\n"))
	if times := strings.Count(g.log.String(), `"field":"other"`); times != 1 {
		t.Errorf("the unknown field is named %d times", times)
	}
	ask("ALTER TABLE `odd name` ADD COLUMN other UInt8")
	g.deliver(t, `{"id":4,"other":7}`, 0)
	wantEqual(t, ask("SELECT sum(other) FROM `odd name`"), "7")

	wantCheckToFail(t, "right to insert", "--sink", address+"&readonly=1")
	wantCheckToFail(t, "no such table", "--sink", "clickhouse://"+s.addr()+"/default?table=absent")
	wantCheckToFail(t, "access denied", "--sink", strings.Replace(address, "//", "//default:s3cret@", 1))
}

func postgresDetails(t *testing.T, s *realServer) {
	s.mustSQL(`CREATE SCHEMA app; CREATE USER writer;
		CREATE TABLE app."Odd""; name" (id int PRIMARY KEY, serial int GENERATED ALWAYS AS IDENTITY, at timestamp, kind text DEFAULT 'b' CHECK (kind < 'c'),
			"select" text, sizes int[], extra jsonb, twice int GENERATED ALWAYS AS (id * 2) STORED);
		CREATE TABLE whole (id int UNIQUE, doc jsonb, n int DEFAULT 7);
		ALTER TABLE whole ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON whole USING (id < 9); GRANT INSERT, SELECT ON whole TO writer`)
	g := serveStore(t, "--max-in-flight", "1", "--sink", s.postgresURL()+"?key=id&table=app.Odd%22%3B%20name")
	g.deliver(t, `{"id":1.5} {"id":9,"kind":"z"} {"id":9,"at":"now"} {"id":9,"extra":"\u0000"} {"id":9999999999}
		{"id":"1","at":1700000000250,"kind":null,"select":"\\N\t'); DROP\n\\.","sizes":[1,null,2.0],"extra":"text"}
		{"id":2,"at":"2024-01-31T12:00:00+02:00","extra":{"a":"\\"}}
		{"id":2,"at":0}`, 5)
	const table = `app."Odd""; name"`
	wantEqual(t, s.mustSQL(`SELECT id, at, kind, "select", sizes, extra FROM `+table+` ORDER BY id`),
		"1|2023-11-14 22:13:20.25||\\N\t'); DROP\n\\.|{1,NULL,2}|\"text\"\n"+`2|2024-01-31 10:00:00|b|||{"a": "\\"}`)
	s.mustSQL(`ALTER TABLE ` + table + ` ADD other int, DROP sizes`)
	g.deliver(t, `{"id":3,"other":7,"sizes":[]}`, 0)
	wantEqual(t, s.mustSQL(`SELECT sum(other) FROM `+table), "7")

	asWriter := strings.Replace(s.postgresURL(), "postgres@", "writer:s3cret@", 1)
	serveStore(t, "--sink", asWriter+"?table=whole&column=doc&key=id", "--max-in-flight", "1").deliver(t, `{"id":10} {"id":1,"n":1} {"id":1,"n":2}`+"\n"+`{"id":2}`, 1)
	wantEqual(t, s.mustSQL("SELECT * FROM whole ORDER BY id"), `1|{"n": 1, "id": 1}|7`+"\n"+`2|{"id": 2}|7`)

	wantCheckToFail(t, "no table", "--sink", s.postgresURL()+"?table=absent")
	wantCheckToFail(t, "unique index", "--sink", s.postgresURL()+"?table=whole&key=n")
	wantCheckToFail(t, "access denied", "--sink", asWriter+"?table=pg_class")
	wantCheckToFail(t, "access denied", "--sink", strings.Replace(asWriter, "writer", "stranger", 1)+"?table=whole")
}

// influxDetails writes the same lines to the server and through the gateway.
func influxDetails(t *testing.T, s *realServer) {
	const lines = `m\ 1,t\=a=x\,y,tab=a` + "\t" + `b,path=C:\new n=3i,f=2.0,whole=4,big=9007199254740993i,ok=T 1700000000123456789
m\ 1,t\=a=z s="C:\temp\new \"q\" \\ two
lines",f=1e30 -5`
	s.mustCall("POST", "/query?q=CREATE+DATABASE+direct%3BCREATE+DATABASE+relayed", "")
	s.mustCall("POST", "/write?db=direct", lines)
	g := serveStore(t, "--sink", "http://"+s.addr()+"/write?db=relayed", "--sink-format", "influx")
	g.request(t, "POST", "/write", lines)
	g.settle(t)
	const all = "SELECT * FROM /./; SHOW FIELD KEYS"
	wantEqual(t, s.influxQL("relayed", all), s.influxQL("direct", all))
	wantParts(t, s.influxQL("direct", all), "1700000000123456789", `["whole","float"]`)

	wantCheckToFail(t, "?db=", "--sink", "http://"+s.addr()+"/write", "--sink-format", "influx")
	wantCheckToFail(t, "database not found", "--sink", "http://"+s.addr()+"/write?db=absent", "--sink-format", "influx")
}

func openSearchDetails(t *testing.T, s *realServer) {
	g := serveStore(t, "--sink", "opensearch://"+s.addr()+"/days-%Y.%m.%d", "--sink-key", "_id", "--time", "at")
	g.deliver(t, `{"_id":"`+strings.Repeat("x", 513)+`"} {"_id":"a\"","at":"2024-01-31T23:00:00-02:00","n":1}
		{"_id":"a\"","at":"2024-02-01","n":2}`, 1)
	wantEqual(t, gjson.Get(s.mustCall("GET", "/days-2024.02.01/_doc/a%22", ""), "_source.n").Raw, "2")
	wantParts(t, g.stats(t).Lanes[0].Name, s.addr())

	s.mustCall("PUT", "/_index_template/flow", `{"index_patterns":["flow"],"data_stream":{}}`)
	serveStore(t, "--sink", "elasticsearch://"+s.addr()+"/flow", "--sink-key", "id").deliver(t, strings.Repeat(`{"id":1,"@timestamp":"2024-01-01"}`, 2), 0)
	s.mustCall("POST", "/flow/_refresh", "")
	wantEqual(t, gjson.Get(s.mustCall("GET", "/flow/_count", ""), "count").Raw, "1")
}
