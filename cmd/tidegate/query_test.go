package main

import (
	"strings"
	"testing"
)

func TestQueryOverFiles(t *testing.T) {
	posts := writeFile(t, "posts.csv", "Time;Site;Points\n2026-01-05 10:10;=a;1,5\n2026-01-05 10:50;=a;-4\n2026-01-05 11:00;;7\n")
	const sql = "-- by the hour\nSELECT site, sum(points) AS total FROM events [RANGE 1h] GROUP BY site"
	const rows = `{"window_start":"2026-01-05T10:00:00Z","window_end":"2026-01-05T11:00:00Z","site":"=a","total":-2.5}
{"window_start":"2026-01-05T11:00:00Z","window_end":"2026-01-05T12:00:00Z","site":null,"total":7}
`
	if got := succeed(t, "", "query", "--time", "time", "--", sql, posts); got != rows {
		t.Errorf("the rows are\n%s", got)
	}
	wantParts(t, succeed(t, "", "query", "--csv", "--time", "time", "--", sql, posts), "window_start,window_end,site,total\n", "Z,'=a,-2.5\n", "Z,,7\n")
	if got := succeed(t, `{"a":1} {"b":[2]} {"a":3}`, "query", "--csv", "SELECT * FROM events LIMIT 2"); got != "a,b\n1,\n,[2]\n" {
		t.Errorf("the rows are\n%s", got)
	}
}

func TestQueryMistakes(t *testing.T) {
	for sql, want := range map[string]struct {
		code int
		text string
	}{
		"SELECT prise FROM events":               {1, "price"},
		"SELECT price FROM":                      {2, "column 18"},
		"SELECT count(*) FROM events [RANGE 1m]": {2, "--time"},
	} {
		if _, message, code := run(t, `{"price":1}`, "query", sql); code != want.code || !strings.Contains(message, want.text) {
			t.Errorf("%s: exit code %d: %s", sql, code, message)
		}
	}
}
