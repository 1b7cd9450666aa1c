package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
