package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestEverySinkGetsEveryRecord(t *testing.T) {
	var got output
	var requests atomic.Int64
	job := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer hush, hush":
			w.WriteHeader(http.StatusUnauthorized)
		case requests.Add(1)%4 == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.ContentLength > 20_000:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		default:
			_, _ = io.Copy(&got, r.Body)
		}
	}))
	defer job.Close()
	file, records := filepath.Join(t.TempDir(), "out.ndjson"), logLines(900)
	s := serve(t, "--deadline", "1m", "--max-in-flight", "1", "--ring-window", "90", "--ring-step", "900", "--sink", job.URL+"/hush?key=hush",
		"--sink-header", "Authorization: Bearer hush, hush", "--sink", "file:"+file, "--sink", "mean:ms")
	s.post(t, records)
	_, stats := s.request(t, "GET", "/v1/stats", "")
	s.stop(t)

	if written, _ := os.ReadFile(file); string(written) != records || got.String() != records {
		t.Errorf("of %d bytes, the file got %d and the job %d", len(records), len(written), len(got.String()))
	}
	wantParts(t, s.stdout.String(), `{"field":"ms","mean":55,"count":90}`)
	wantParts(t, s.log.String(), "final ledger", `"processed":900`)
	if text := s.log.String() + stats; strings.Contains(text, "hush") {
		t.Errorf("a secret got out: %s", text)
	}
}

func TestShutdownFailsReadinessFirst(t *testing.T) {
	t.Setenv("TIDEGATE_SHUTDOWN_DELAY", "1m")
	s := serve(t, "--deadline", "1m")
	s.signal(t, syscall.SIGTERM)
	eventually(t, "/readyz fails", func() bool {
		status, _ := s.request(t, "GET", "/readyz", "")
		return status == http.StatusServiceUnavailable
	})
	s.post(t, `{"still":"taken"}`)
	eventually(t, "the record is printed", func() bool { return s.stdout.String() == "{\"still\":\"taken\"}\n" })
}

func TestMistakesNameTheirRemedy(t *testing.T) {
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"serv":                               {2, "there are serve"},
		"serve --deadline 500":               {2, "such as 500ms"},
		"serve --deadline 0s":                {2, "above zero"},
		"serve --max-memory lots":            {2, "256MiB"},
		"serve --max-memory 1MiB":            {2, "at least"},
		"serve --policy best":                {2, "adaptive or paper"},
		"serve --sink printer":               {2, "mean:FIELD"},
		"serve now --deadline 1s":            {2, "unexpected argument"},
		"serve --http off --tcp off":         {2, "both off"},
		"serve --sink file:/no/such/dir/out": {1, "no such file"},
	} {
		if stdout, stderr, code := run(t, "", strings.Fields(args)...); code != want.code || stdout != "" || !strings.Contains(stderr, want.text) {
			t.Errorf("tidegate %s: exit code %d, output %q, message %q", args, code, stdout, stderr)
		}
	}
}

func TestMetricsPassPromtool(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("promtool is not installed")
	}
	_, page := serve(t, "--sink", "null", "--sink", "null").request(t, "GET", "/metrics", "")
	check := exec.CommandContext(t.Context(), promtool, "check", "metrics")
	check.Stdin = strings.NewReader(page)
	findings, _ := check.CombinedOutput()
	for finding := range strings.Lines(string(findings)) {
		if !strings.HasPrefix(finding, "process_") || !strings.Contains(finding, "no help text") {
			t.Error(finding)
		}
	}
}
