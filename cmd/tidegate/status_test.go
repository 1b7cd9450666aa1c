//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidegate/tidegate/gateway/stats"
)

// awaitFinding sends a record now and then, until the first finding is of that code.
func (s *server) awaitFinding(t *testing.T, code string) stats.Finding {
	t.Helper()
	var d stats.Diagnosis
	eventually(t, "the finding "+code, func() bool {
		s.post(t, `{"n":1}`)
		_, answer := s.request(t, "GET", "/v1/diagnosis", "")
		return json.Unmarshal([]byte(answer), &d) == nil && len(d.Findings) > 0 && d.Findings[0].Code == code && d.Findings[0].Records > 0
	})
	return d.Findings[0]
}

func TestRealJobsInTrouble(t *testing.T) {
	job := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/billing":
			http.Error(w, "the ledger is locked", http.StatusInternalServerError)
		case "/guarded":
			http.Error(w, "expired key", http.StatusUnauthorized)
		}
	}))
	t.Cleanup(job.Close)
	for code, c := range map[string]struct{ sinks, parts []string }{
		"job_down":     {[]string{"http://127.0.0.1:" + freePort(t)}, []string{"connection refused"}},
		"job_failing":  {[]string{job.URL + "/search", job.URL + "/billing"}, []string{job.URL + "/billing", "500", "the ledger is locked"}},
		"job_denied":   {[]string{job.URL + "/guarded"}, []string{"401", "credentials"}},
		"job_starting": {[]string{"exec:sleep 60"}, []string{"has not read its input"}},
		"job_crashing": {[]string{`exec:sh -c 'echo no model file >&2; exit 3'`}, []string{"exit status 3", "no model file"}},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			args := []string{"--deadline", "100ms"}
			for _, sink := range c.sinks {
				args = append(args, "--sink", sink)
			}
			s := serve(t, args...)
			eventually(t, "a loss", func() bool { return s.awaitFinding(t, code).Lost > 0 })
			out, _, exit := run(t, "", "status", "--server", s.HTTP)
			if wantParts(t, out, append(c.parts, "error "+code, "LANE")...); exit != 1 {
				t.Errorf("the exit status is %d", exit)
			}
			wantParts(t, s.metrics(t), `tidegate_finding_open{code="`+code+`",severity="error"`)
			if lane := s.stats(t).Lanes[0]; lane.Restarts > 0 != (code == "job_crashing") {
				t.Errorf("%d restarts", lane.Restarts)
			}
			if log := s.log.String(); strings.Count(log, "trouble began") != 1 || strings.Contains(log, "is locked") {
				t.Errorf("the log is\n%s", log)
			}
		})
	}
}

func TestStatusOfAWellGateway(t *testing.T) {
	t.Parallel()
	tokens := writeFile(t, "tokens", "token-for-this-test\n")
	s := serve(t, "--sink", "null", "--token-file", tokens)
	wantParts(t, succeed(t, "", "status", "--server", s.HTTP, "--token-file", tokens), "no record has come yet", "null")
	if _, message, exit := run(t, "", "status", "--server", s.HTTP); exit != 1 || !strings.Contains(message, "--token-file") {
		t.Errorf("without a token: %d, %s", exit, message)
	}

	watch := follow(t, "status", "--watch", "--server", s.HTTP, "--token-file", tokens)
	s.request(t, "POST", "/v1/ingest", "{}")
	watch.await(t, "Requests refused: a sender got 401", "1 request turned away")
	succeed(t, "", "status", "--json", "--server", s.HTTP, "--token-file", tokens) // a warning fails no health check
	s.stop(t)
	watch.await(t, "no answer from")
	watch.stop(t)
	if _, _, exit := run(t, "", "status", "--server", s.HTTP); exit != 1 {
		t.Errorf("with no gateway, the exit status is %d", exit)
	}
}

// follow starts a command that runs until it is stopped.
func follow(t *testing.T, args ...string) *server {
	s := &server{cmd: exec.CommandContext(t.Context(), program, args...)}
	s.cmd.Stdout, s.cmd.Stderr = &s.stdout, &s.log
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *server) await(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		eventually(t, "the output has "+part, func() bool { return strings.Contains(s.stdout.String()+s.log.String(), part) })
	}
}

func TestTail(t *testing.T) {
	t.Parallel()
	s := serve(t, "--config", writeFile(t, "tidegate.yaml", "time: t\nmax-age: 1h\nstream: [logs]\nsink: [{to: 'null', from: [events, logs]}]"))
	errorsOfLogs, shed := follow(t, "tail", "--server", s.HTTP, "--from", "logs", "--where", "level = 'error'"), follow(t, "tail", "--server", s.HTTP, "--only-shed")
	misspelt := follow(t, "tail", "--server", s.HTTP, "--where", "lvl = 1")
	eventually(t, "each has seen records", func() bool {
		s.post(t, `{"level":"error"}{"t":1}`)
		s.request(t, "POST", "/v1/ingest/logs", `{"level":"info"}{"level":"error","of":"logs"}`)
		return errorsOfLogs.stdout.String() != "" && shed.stdout.String() != "" && strings.Contains(misspelt.log.String(), `"lvl"`)
	})
	for tail, record := range map[*server]string{errorsOfLogs: `{"level":"error","of":"logs"}`, shed: `{"t":1}`, misspelt: ""} {
		if tail.stop(t); strings.ReplaceAll(tail.stdout.String(), record+"\n", "") != "" {
			t.Errorf("beside %s, it printed %s", record, &tail.stdout)
		}
	}
	for _, wrong := range [][]string{{"--from", "lgos", "there are events, logs"}, {"--where", "a >", "expected"}} {
		if _, message, exit := run(t, "", "tail", "--server", s.HTTP, wrong[0], wrong[1]); exit == 0 || !strings.Contains(message, wrong[2]) {
			t.Errorf("%q: %d, %s", wrong, exit, message)
		}
	}
}

func TestATailThatIsNotReadHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := serve(t, "--sink", "null", "--deadline", "1m")
	tail, lines := follow(t, "tail", "--server", s.HTTP), logLines(20_000)
	eventually(t, "it has begun", func() bool {
		s.post(t, "{}")
		return tail.stdout.String() != ""
	})
	tail.signal(t, syscall.SIGSTOP)
	before := s.settle(t).Processed
	for range 15 {
		s.post(t, lines)
	}
	if processed := s.settle(t).Processed - before; processed != 300_000 {
		t.Errorf("%d were processed", processed)
	}
	tail.signal(t, syscall.SIGCONT)
	tail.await(t, "records passed unseen")
}

func TestALiveQueryEndsWithItsClient(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, "--sink", "null", "--data-dir", dir)
	running := func(want int) {
		eventually(t, fmt.Sprint(want, " queries"), func() bool { return s.stats(t).Queries.Running+s.stats(t).Queries.Finished == want })
	}
	limited := follow(t, "query", "--server", s.HTTP, "--csv", "SELECT n FROM events WHERE n > 1 LIMIT 2")
	endless := follow(t, "query", "--server", s.HTTP, "SELECT n FROM events")
	running(2)
	s.post(t, `{"n":1}{"n":2}{"n":3}{"n":4}`)
	if err := limited.cmd.Wait(); err != nil || limited.stdout.String() != "n\n2\n3\n" {
		t.Errorf("%v: %s", err, &limited.stdout)
	}
	endless.await(t, `{"n":4}`)
	endless.signal(t, syscall.SIGKILL)
	running(0)
	misspelt := follow(t, "query", "--server", s.HTTP, "SELECT n FROM events WHERE lvl = 1")
	running(1)
	s.post(t, `{"n":1}`)
	misspelt.await(t, `no record so far has the field "lvl"`)
	misspelt.stop(t)
	running(0)
	wantParts(t, succeed(t, "", "query", "--server", s.HTTP, "EXPLAIN SELECT n FROM events"), "events")

	orphan := follow(t, "query", "--server", s.HTTP, "SELECT n FROM events")
	running(1)
	s.addQuery(t, "lasting", "SELECT n FROM events") // which stores the queries
	_, list := s.request(t, "GET", "/v1/queries", "")
	if status, _ := s.request(t, "POST", "/v1/queries", `{"sql":"SELECT * FROM \"`+onlyCapture(t, `"(~\w+)"`, list)+`\""}`); status != http.StatusBadRequest {
		t.Errorf("a query that reads a temporary one gets %d", status)
	}
	s.signal(t, syscall.SIGKILL)
	_ = s.cmd.Wait()
	if err := orphan.cmd.Wait(); err == nil {
		t.Error("a query that was cut off exits with 0")
	}
	s = serve(t, "--sink", "null", "--data-dir", dir, "--max-queries", "1")
	running(1)
}

func TestPlanReadsAGatewaysTrace(t *testing.T) {
	t.Parallel()
	s := serve(t, "--sink", "null")
	var trace string
	s.post(t, logLines(300))
	eventually(t, "two seconds are recorded", func() bool {
		_, trace = s.request(t, "GET", "/v1/trace", "")
		return strings.Count(trace, "\n") == 3 && strings.Contains(trace, ",300\n")
	})
	wantParts(t, succeed(t, trace, "loadgen", "plan", "--json", "--capacities", "300", "--deadlines", "1s", "-"), `"records":300,`)
}

func TestAReloadLogsWhatItChanged(t *testing.T) {
	t.Parallel()
	config := writeFile(t, "tidegate.yaml", "sink: http://127.0.0.1:1\nsink-header: 'Key: old-secret'\n")
	s := serve(t, "--config", config)
	reload := func(text string, logged ...string) {
		if err := os.WriteFile(config, []byte("sink: http://127.0.0.1:1\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		s.signal(t, syscall.SIGHUP)
		s.await(t, logged...)
	}
	reload("deadline: 2s\nsink-header: 'Key: new-secret'\n", `"setting":"deadline","from":"1s","to":"2s"`, `"setting":"sink-header"`, `"changed":2`)
	reload("deadline: soon\n", "nothing was reloaded")
	wantParts(t, s.metrics(t), "tidegate_reload_failures_total 1\n", `tidegate_build_info{version="`)
	reload("log-level: debug\n", `"to":"debug"`)
	s.post(t, "{}")
	if s.await(t, "a call to the job failed"); strings.Contains(s.log.String(), "secret") {
		t.Errorf("the log is\n%s", &s.log)
	}
}

func TestLabelsShowNoSecret(t *testing.T) {
	all := []sinkSettings{{address: "http://a/v1/search"}, {address: "http://a/v1/billing?key=k"}, {address: "http://a/v1/X7f9Qk2/in"}, {address: "null"}}
	setLabels(all)
	for i, want := range []string{"http://a/…/search", "http://a/…/billing", "", ""} {
		if all[i].Label != want {
			t.Errorf("%s has the label %q", all[i].address, all[i].Label)
		}
	}
}
