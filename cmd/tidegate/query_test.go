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

func TestOrderMattersOnlyInAPipe(t *testing.T) {
	const sorted, unsorted = `{"t":1,"x":3} {"t":2,"x":2} {"t":8,"x":5} {"t":9,"x":1}`, `{"t":9,"x":1} {"t":1,"x":3} {"t":8,"x":5} {"t":2,"x":2}`
	for _, command := range [][]string{
		{"query", "--time", "t", "SELECT sum(x) FROM events [RANGE 2s]"}, {"skyline", "--time", "t", "--window", "2s", "--of", "x min"},
	} {
		if got, want := succeed(t, "", append(command, writeFile(t, "a.ndjson", unsorted))...), succeed(t, sorted, command...); got != want {
			t.Errorf("%s gave\n%swant\n%s", command[0], got, want)
		}
		if _, message, code := run(t, unsorted, command...); code != 1 || !strings.Contains(message, "--lateness") {
			t.Errorf("%s of a pipe: exit code %d: %s", command[0], code, message)
		}
	}
}

func TestADoubtfulColumnIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"day,n\n01/02/2024,1\n03/02/2024,2\n": `"day", no date shows whether the day or the month`,
		"k;n\na;1,500\nb;2,250\n":             `"n", 1,500 is read as 1.500`,
		"k,n\na,1.10\nb,1.9\n":                `"n", 1.10 is read as a number`,
		"k,n\na,1\nb,2\nc,none\n":             `"n" was not a number in 1 of the records, as with "none"`,
		"#k,n\nname,city\nann,rome\nbob,oslo": "line 1 is taken for the header",
		"# k,m\nann,n\nbob,oslo\n":            "line 1 is taken for a comment",
	} {
		_, message, _ := run(t, "", "query", "SELECT sum(n) FROM events", writeFile(t, "a.csv", text))
		wantParts(t, message, want)
	}
}
