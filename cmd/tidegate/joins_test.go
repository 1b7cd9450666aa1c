package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
)

func (s *server) addQuery(t testing.TB, name, sql string) (status int, answer string) {
	t.Helper()
	body, _ := json.Marshal(map[string]string{"name": name, "sql": sql})
	return s.request(t, "POST", "/v1/queries", string(body))
}

func (s *server) rowsOf(t testing.TB, name string) string {
	t.Helper()
	var page struct{ Rows []json.RawMessage }
	if _, answer := s.request(t, "GET", "/v1/queries/"+name+"/results", ""); json.Unmarshal([]byte(answer), &page) != nil {
		t.Fatal(answer)
	}
	return fmt.Sprintf("%s", page.Rows)
}

func TestQueryJoinsFilesInAnyOrder(t *testing.T) {
	t.Parallel()
	flags := []string{
		"query", "--time", "at", "--table", "Kinds=" + writeFile(t, "kinds.csv", "Status;Kind\n200;fine\n"),
		"--input", "asked=" + writeFile(t, "asked.csv", "at,id\n13.01.2026 10:00:20,2\n13.01.2026 10:00:00,1\n"),
		"--input", "answered=" + writeFile(t, "answered.ndjson", `{"at":"2026-01-13T11:00:03+01:00","id":1,"status":200}`),
	}
	const sql = `SELECT a.id, kind FROM asked a LEFT JOIN answered b ON a.id = b.id AND b.at BETWEEN a.at AND a.at + INTERVAL 5 SECOND LEFT JOIN kinds k ON b.status = k.status`
	if got := succeed(t, "", append(flags, sql)...); got != `{"id":1,"kind":"fine"}`+"\n"+`{"id":2,"kind":null}`+"\n" {
		t.Error(got)
	}
	wantParts(t, succeed(t, "", append(flags, "EXPLAIN "+sql)...), "1. left join by id", "from 0s to 5s", "the table kinds")
	for sql, want := range map[string]string{
		`SELECT id FROM asked a JOIN answered b ON a.id = b.id`:      "several sides",
		`SELECT b.state FROM asked a JOIN answered b ON a.id = b.id`: `in the stream answered, no record so far has the field "state"`,
	} {
		if _, said, code := run(t, "", append(flags, sql)...); code != 1 || !strings.Contains(said, want) {
			t.Errorf("%s: exit code %d: %s", sql, code, said)
		}
	}
}

func TestATableFollowsItsFile(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "kinds.csv", "id,kind\n1,old\n")
	s := serve(t, "--table", "kinds="+path, "--query", "named=SELECT kind FROM events e JOIN kinds k ON e.id = k.id")
	for _, change := range []struct{ file, logs, kind string }{
		{"id,kind\n1,new\n", "was read again", "new"}, {"id,sort\n1,bad\n", `field \"kind\"`, "new"}, {"", "is empty", "new"},
	} {
		if err := os.WriteFile(path, []byte(change.file), 0o600); err != nil {
			t.Fatal(err)
		}
		if change.file == "" {
			s.signal(t, syscall.SIGHUP)
		}
		eventually(t, "the log says "+change.logs, func() bool { return strings.Contains(s.log.String(), change.logs) })
		s.post(t, `{"id":1}`)
		s.settle(t)
	}
	if got := s.rowsOf(t, "named"); got != `[{"kind":"new"} {"kind":"new"} {"kind":"new"}]` {
		t.Error(got)
	}

	if status, answer := s.addQuery(t, "reader", "SELECT count(*) FROM named [RANGE 1s]"); status != http.StatusCreated {
		t.Fatal(answer)
	}
	_, plan := s.addQuery(t, "", "EXPLAIN named")
	wantParts(t, plan, `"rows_in":3`, "an index of the table kinds")
	for _, step := range []struct {
		name   string
		status int
	}{{"named", http.StatusConflict}, {"reader", http.StatusNoContent}, {"named", http.StatusNoContent}} {
		if status, answer := s.request(t, "DELETE", "/v1/queries/"+step.name, ""); status != step.status {
			t.Errorf("deleting %s: %d %s", step.name, status, answer)
		}
	}
}

func TestAKillAfterATableReloadChangesNoRow(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "kinds.csv", "id,kind\n1,old\n")
	flags := []string{"--data-dir", t.TempDir(), "--table", "kinds=" + path, "--query", "named=SELECT kind FROM events JOIN kinds USING (id)"}
	s := serve(t, flags...)
	s.post(t, `{"id":1}`)
	s.settle(t)
	if err := os.WriteFile(path, []byte("id,kind\n1,new\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.signal(t, syscall.SIGHUP)
	eventually(t, "the table is read again", func() bool { return strings.Contains(s.log.String(), "was read again") })
	s.killForCPU()
	s = serve(t, flags...)
	s.post(t, `{"id":1}`)
	s.waitFor(t, "/v1/queries/named/results", `"new"`)
	s.settle(t)
	if got := s.rowsOf(t, "named"); got != `[{"kind":"old"} {"kind":"new"}]` {
		t.Error(got)
	}
}

func TestAKillAmidJoinsAndSessionsChangesNoRow(t *testing.T) {
	t.Parallel()
	queries := [][2]string{
		{"pairs", "SELECT a.n, b.n AS other, a.k FROM a LEFT JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL 9 SECOND"},
		{"visits", "SELECT k, count(*) AS n, last(n) AS last FROM a [SESSION 7s] GROUP BY k"},
		{"lone", "SELECT count(*) AS n FROM pairs [RANGE 20s] WHERE other IS NULL"},
	}
	play := func(kills bool) (rows string) {
		flags := []string{"--data-dir", t.TempDir(), "--stream", "a", "--stream", "b", "--history", "1s", "--time", "t", "--idle", "1h", "--overflow", "reject", "--gather", "0"}
		s, random := serve(t, flags...), rand.New(rand.NewPCG(1, 1))
		for _, q := range queries {
			if status, answer := s.addQuery(t, q[0], q[1]); status != http.StatusCreated {
				t.Fatal(answer)
			}
		}
		for n := range 24 {
			var body strings.Builder
			for i := range 10 {
				fmt.Fprintf(&body, `{"t":%d.%d,"n":%d,"k":%d}`+"\n", n/2*10+i+n/22*1000, n%2, 10*n+i, random.IntN(6))
			}
			s.postPatiently(t, "/v1/ingest/"+[]string{"a", "b"}[n%2], body.String())
			if n == 11 { // this takes a checkpoint
				s.addQuery(t, "other", "SELECT t FROM b")
			}
			if kills && n%8 == 6 {
				s.signal(t, syscall.SIGKILL)
				_ = s.cmd.Wait()
				s = serve(t, flags...)
			}
		}
		eventually(t, "time has passed the records", func() bool {
			for _, lane := range s.stats(t).Lanes {
				if (lane.Name == "joins" || lane.Name == "queries/a") && lane.Watermark.Seconds < 1119 {
					return false
				}
			}
			return true
		})
		for _, q := range queries {
			rows += s.rowsOf(t, q[0]) + "\n"
		}
		return rows
	}
	if got, want := play(true), play(false); got != want || strings.Count(want, "{") < 150 {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
