//go:build linux

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestWalkthroughScoring(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	page, printed := walkThrough(t, "scoring.md")
	wantParts(t, printed, `{"risky":false,"n":`, onlyCapture(t, "(?s)```text\n(.*?)```", page))
}

func TestAProgramGetsTimeToStart(t *testing.T) {
	t.Parallel()
	loaded := filepath.Join(t.TempDir(), "loaded")
	g := serve(t, "--deadline", "10ms", "--sink-timeout", "20ms", "--overflow", "spool", "--data-dir", t.TempDir(), "--exec-ack",
		"--sink", fmt.Sprintf(`exec:sh -c 'until [ -e $0 ]; do sleep 0.05; done; exec cat' %s`, loaded))
	g.post(t, "{}")
	if status, answer := g.request(t, "GET", "/readyz", ""); status != http.StatusServiceUnavailable || !strings.Contains(answer, "starting") {
		t.Errorf("/readyz: %d %s", status, answer)
	}
	if err := os.WriteFile(loaded, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	g.waitFor(t, "/readyz", "ready\n")
	if lane := g.settle(t); lane.Processed != 1 || strings.Contains(g.log.String(), "--exec-start") {
		t.Errorf("%+v\n%s", lane, &g.log)
	}
	eventually(t, "the log speaks of the results", func() bool { return strings.Contains(g.log.String(), "JSON that nothing takes") })
}

func TestTheLogSaysWhyAProgramEnds(t *testing.T) {
	t.Parallel()
	g := serve(t, "--exec-start", "500ms", "--sink", "exec:sleep 100", "--sink", `exec:sh -c 'echo no model >&2; exit 3'`)
	for _, want := range []string{"the gateway ended it, since it read nothing within --exec-start", `"stderr":"no model"`, "crash loop"} {
		eventually(t, want, func() bool { return strings.Contains(g.log.String(), want) })
	}
}

func TestAKeyKeepsItsCopyAndItsOrder(t *testing.T) {
	t.Parallel()
	g := serve(t, "--config", writeFile(t, "c.yaml", `{overflow: reject, deadline: 10s, gather: 0, results: out, results-merge: true, sink: [{to: stdout, from: out},
  {to: "exec:sh -c 'while read -r line; do echo {\\\"copy\\\":$$}; done'", exec-ack: true, exec-workers: 3, sink-key: route}]}`))
	g.post(t, storedLines(0, 1000))
	g.waitForLines(t, 1000)
	last, copies := map[string]gjson.Result{}, map[string]bool{}
	for line := range strings.Lines(g.stdout.String()) {
		record := gjson.Parse(line)
		route := record.Get("route").Str
		if before, seen := last[route]; seen && (before.Get("copy").Raw != record.Get("copy").Raw || before.Get("id").Int() >= record.Get("id").Int()) {
			t.Fatalf("%s follows %s", line, before.Raw)
		}
		last[route], copies[record.Get("copy").Raw] = record, true
	}
	if len(copies) != 3 {
		t.Errorf("the copies were %v", copies)
	}
}

func TestAProgramThatReadsAheadGetsEverLongerToStart(t *testing.T) {
	t.Parallel()
	g := serve(t, "--deadline", "20ms", "--sink-timeout", "100ms", "--overflow", "spool", "--data-dir", t.TempDir(), "--exec-ack",
		"--sink", `exec:sh -c 'cat | (sleep 0.5; exec cat)'`)
	g.post(t, "{}")
	if lane := g.settle(t); lane.Processed != 1 {
		t.Errorf("%+v\n%s", lane, &g.log)
	}
}
