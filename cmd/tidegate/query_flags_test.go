package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestServeSendsQueryRowsToSinks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.ndjson")
	s := serve(t, "--deadline", "1m", "--query", "slow=SELECT id, ms FROM events WHERE ms >= 12", "--query-sink", "slow=file:"+path,
		"--query", "pairs = SELECT count(*) AS n FROM events [ROWS 2 SLIDE 2]", "--query-sink", "pairs=stdout")
	s.post(t, logLines(4))
	if lane := s.settle(t); lane.Name != "queries" || s.stats(t).Lanes[2].Name != "pairs=stdout" {
		t.Errorf("lanes %+v", s.stats(t).Lanes)
	}
	s.stop(t)
	if got, err := os.ReadFile(path); err != nil || string(got) != "{\"id\":1000002,\"ms\":12.5}\n{\"id\":1000003,\"ms\":13.5}\n" {
		t.Errorf("error %v, file %s", err, got)
	}
	if got := s.stdout.String(); got != "{\"n\":2}\n{\"n\":2}\n" {
		t.Errorf("standard output %s", got)
	}
}

func TestPlainGatewayTakesQueriesAndClosesWindowsOnAQuietStream(t *testing.T) {
	s := serve(t, "--sink", "null", "--overflow", "reject")
	if status, answer := s.request(t, "POST", "/v1/queries", `{"name":"rate","sql":"SELECT count(*) AS n FROM events [RANGE 1s]"}`); status != 201 {
		t.Fatalf("status %d: %s", status, answer)
	}
	s.post(t, logLines(3))
	eventually(t, "the window closes", func() bool { return s.stats(t).Queries.Rows > 0 })
	_, answer := s.request(t, "GET", "/v1/queries/rate/results", "")
	wantParts(t, answer, `"n":3`, `"window_end"`)
	s.stop(t)
}

func TestCheckReadsQueries(t *testing.T) {
	const good = "a=SELECT n FROM events"
	for want, args := range map[string][]string{
		"--query a:":       {"--query", "a=SELECT FROM"},
		"needs a name":     {"--query", "SELECT n FROM events WHERE n=1"},
		"NAME=SINK":        {"--query", good, "--query-sink", "b=stdout"},
		"unknown kind":     {"--query", good, "--query-sink", "a=nowhere"},
		"--max-queries is": {"--query", good, "--query", "b" + good, "--max-queries", "1"},
	} {
		if _, stderr, code := run(t, "", append([]string{"check"}, args...)...); code != 2 {
			t.Errorf("%q: exit code %d: %s", args, code, stderr)
		} else {
			wantParts(t, stderr, want)
		}
	}
	if _, stderr, code := run(t, "", "check", "--query", good, "--policy", "paper"); code != 0 {
		t.Errorf("exit code %d: %s", code, stderr)
	}
}
