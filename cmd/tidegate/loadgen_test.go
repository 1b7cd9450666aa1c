package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidegate/tidegate/loadgen"
)

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// succeed runs the program and returns its output.
func succeed(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr, code := run(t, stdin, args...)
	if code != 0 {
		t.Fatalf("tidegate %v: exit code %d: %s", args, code, stderr)
	}
	return stdout
}

func TestSweepReadsATraceAndWritesEachFormat(t *testing.T) {
	trace := writeFile(t, "=rates.csv", "Export\n\nTime;Rate\n2026-01-05 10:00:00;100,0\n2026-01-05 10:00:01;300,0\n")
	report := filepath.Join(t.TempDir(), "sweep.html")
	sweep := func(more ...string) string {
		return succeed(t, "", append([]string{"loadgen", "sweep", "--trace", trace, "--capacity", "200", "--deadlines", "1s,50ms"}, more...)...)
	}
	wantParts(t, sweep("--json"), `"policy":"adaptive","deadline_seconds":1,"p":1,"offered":400,`, `"policy":"codel"`)
	wantParts(t, sweep("--csv", "--report", report), "load,policy,deadline_seconds,p,", "\n'=rates.csv,optimum,0.05,0.77")
	wantParts(t, sweep("--target-p", "0.99"), "needs a deadline of")
	page, _ := os.ReadFile(report)
	wantParts(t, string(page), "<svg", "predicted", "Zones")

	_, message, code := run(t, "", "loadgen", "sweep", "--trace", writeFile(t, "bad.csv", "t,rate\n0,5\n1,-5\n"))
	if code != 1 || !strings.Contains(message, "line 3") {
		t.Errorf("exit code %d: %s", code, message)
	}
}

func TestSendDeliversItsSchedule(t *testing.T) {
	s := serve(t, "--sink", "null", "--deadline", "1m")
	for _, to := range []string{"tcp://" + s.TCP, "http://" + s.HTTP} {
		wantParts(t, succeed(t, "", "loadgen", "send", "--to", to, "--shape", "constant", "--mean", "5000", "--for", "200ms", "--json"), `"sent":1000,`)
	}
	eventually(t, "all is received", func() bool { return s.stats(t).Received == 2000 })
}

func accessLog(events int) string {
	var log strings.Builder
	for i := range events {
		fmt.Fprintf(&log, "::1 - - [05/Jan/2026:10:00:%02d +0000] \"GET /%d HTTP/1.1\" 200 5\n", i*i%40, i)
	}
	return log.String()
}

func TestPlanAnswersInEachForm(t *testing.T) {
	t.Parallel()
	log, report := writeFile(t, "access.log", accessLog(200)), filepath.Join(t.TempDir(), "plan.html")
	text, said, _ := run(t, "", "loadgen", "plan", log, "--deadline", "2s", "--report", report)
	wantParts(t, said, "200 records over 37 s", "resolution of 1 s")
	wantParts(t, text, "To process 99% within 2 s the job must do ", "it gets 5.4 on average and 40 at the peak.", "T = 2 s", "KiB")
	page, _ := os.ReadFile(report)
	wantParts(t, string(page), "To process 99%", "<svg", "Assumptions")

	plan := func(flags ...string) (plan loadgen.Plan) {
		if err := json.Unmarshal([]byte(succeed(t, accessLog(200), append([]string{"loadgen", "plan", "-", "--json", "--deadlines", "2s", "--capacities", "5,50"}, flags...)...)), &plan); err != nil {
			t.Fatal(err)
		}
		return plan
	}
	once, twice := plan(), plan("--growth", "2")
	if growth := twice.Answer.Capacity / once.Answer.Capacity; once.Records != 200 || twice.Records != 400 || len(once.Table) != 2 || growth < 1.8 || growth > 2.2 {
		t.Errorf("%+v, and for twice the traffic %+v", once, twice)
	}
}

func TestPlanMeasuresARealJob(t *testing.T) {
	t.Parallel()
	var records atomic.Int64
	job := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if records.Add(int64(bytes.Count(body, []byte(`"mine"`)))); r.URL.Path == "/locked" {
			http.Error(w, "no key", http.StatusUnauthorized)
		}
	}))
	defer job.Close()
	flags := []string{"loadgen", "plan", writeFile(t, "access.log", accessLog(200)), "--payload", writeFile(t, "sample.ndjson", `{"mine":1}`), "--deadlines", "2s", "--job"}
	text, said, _ := run(t, "", append(flags, job.URL)...)
	wantParts(t, said, "sending real requests to "+job.URL)
	wantParts(t, text, "Your job does at least ", "which is enough")
	if _, said, code := run(t, "", append(flags, job.URL+"/locked")...); code != 1 || !strings.Contains(said, "401") || records.Load() == 0 {
		t.Errorf("exit code %d after %d records: %s", code, records.Load(), said)
	}
}

func TestSendReplaysEventsInOrderOfTime(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out.ndjson")
	s := serve(t, "--sink", "file:"+out, "--deadline", "1s")
	events := writeFile(t, "events.csv", "at,id\n2026-01-05 11:00:00,3\n2026-01-05 10:00:00,1\n2026-01-05 10:20:01,2\n")
	wantParts(t, succeed(t, "", "loadgen", "send", "--to", "tcp://"+s.TCP, "--trace", events, "--time", "at", "--speed", "36000", "--json"), `"sent":3,`)
	eventually(t, "the events are delivered in order", func() bool {
		text, _ := os.ReadFile(out)
		return slices.Equal(captures(`"id":(\d)`, string(text)), []string{"1", "2", "3"})
	})
}
