package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	config := writeFile(t, "tidegate.yaml", "\ufeffdeadline: 7s\r\nmax_memory: 64MiB\r\nsink:\r\n  - null\r\n  - {to: 'null', name: patient, deadline: 9s}\r\n")
	describe := func(args ...string) string {
		stats := serve(t, append(args, "--config", config)...).stats(t)
		text := fmt.Sprint(stats.MaxMemoryBytes >> 20)
		for _, lane := range stats.Lanes {
			text += fmt.Sprintf(" %s=%v", lane.Name, lane.DeadlineSeconds)
		}
		return text
	}
	wantParts(t, describe(), "64 null=7 patient=9")
	t.Setenv("TIDEGATE_DEADLINE", "5s")
	wantParts(t, describe(), "64 null=5 patient=9")
	if got := describe("--deadline", "3s", "--sink", "stdout", "--sink", "null"); got != "64 stdout=3 null=3" {
		t.Error(got)
	}
}

func TestCheckNamesTheLineAndStartsNothing(t *testing.T) {
	for text, want := range map[string]string{
		"http: off\ndedline: 1s\n":                           `line 2: unknown key "dedline"; the nearest is "deadline"`,
		"sink:\n  - to: stdout\n    max-in-fligth: 1\n":      `line 3: unknown key "max-in-fligth"; the nearest is "max-in-flight"`,
		"\ndeadline: 500\n":                                  "line 2: deadline: give a time with its unit",
		"deadline: 1s\ndeadline: 2s\n":                       "line 2: deadline is given twice",
		"sink:\n  - deadline: 1s\n":                          "'to: ADDRESS'",
		"deadline: 1s\n\tsink: x\n":                          "line 2",
		"max-age: 5s\n":                                      "--max-age needs --time",
		"tcp: 7071\n":                                        "HOST:PORT",
		"token-file: /no/such/file\n":                        "--token-file",
		"sink: https://me:hush@h/\nsink-header: {a b: hush}": "header",
	} {
		_, message, code := run(t, "", "check", "--config", writeFile(t, "bad.yaml", text))
		if code != 2 || !strings.Contains(message, want) || strings.Contains(message, "hush") {
			t.Errorf("%q: exit code %d: %s", text, code, message)
		}
	}
	out := filepath.Join(t.TempDir(), "out")
	wantParts(t, succeed(t, "", "check", "--config", writeFile(t, "empty.yaml", "# nothing\n"), "--sink", "file:"+out, "--sink", "exec:touch "+out), "valid")
	if _, err := os.Stat(out); err == nil {
		t.Error("check made a file")
	}
}

func TestHangupReloadsWithoutDroppingAConnection(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.ndjson")
	config := writeFile(t, "tidegate.yaml", "deadline: 1m\n")
	s := serve(t, "--config", config, "--sink", "file:"+out, "--time", "t")
	conn, err := net.Dial("tcp", s.TCP)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	hangUp := func(text, outcome string) {
		before := strings.Count(s.log.String(), outcome)
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s.signal(t, syscall.SIGHUP)
		eventually(t, outcome, func() bool { return strings.Count(s.log.String(), outcome) > before })
	}
	s.post(t, `{"t":0}`)
	s.settle(t)
	if err := os.Rename(out, out+".1"); err != nil {
		t.Fatal(err)
	}

	hangUp("deadline: 2m\nmax-age: 1h\nmax-depth: 5\n", "settings reloaded")
	hangUp("deadline: 3m\nnonsense: 1\n", "the old settings stay")
	_, _ = fmt.Fprintln(conn, `{"t":0} {"t":"2999-01-01"} {"undated":1}`)
	s.waitFor(t, "/v1/stats", `"processed":3`, `"stale":1`, `"deadline_seconds":120`)
	if written, _ := os.ReadFile(out); string(written) != "{\"t\":\"2999-01-01\"}\n{\"undated\":1}\n" {
		t.Errorf("the new file holds %q", written)
	}
	wantParts(t, s.log.String(), `"setting":"max-depth"`, "cannot be read")
}

func TestAReloadNamesWhatItIgnoresAndNothingElse(t *testing.T) {
	const text = "skyline: x min\nwindow: 10s\nupstream: http://127.0.0.1:1\nsink:\n- {to: 'http://127.0.0.1:1', name: job, deadline: %s, sink-format: %s}\n"
	config := writeFile(t, "tidegate.yaml", fmt.Sprintf(text, "1s", "ndjson"))
	s := serve(t, "--config", config)
	for _, change := range []struct{ format, outcome string }{{"ndjson", `"settings reloaded"`}, {"array", "settings reloaded in part"}} {
		if err := os.WriteFile(config, fmt.Appendf(nil, text, "7s", change.format), 0o600); err != nil {
			t.Fatal(err)
		}
		s.signal(t, syscall.SIGHUP)
		eventually(t, change.outcome, func() bool { return strings.Contains(s.log.String(), change.outcome) })
	}
	if log := s.log.String(); strings.Count(log, "needs a restart") != 1 || !strings.Contains(log, `"setting":"sink-format","of":"sink job"`) || s.stats(t).Lanes[0].DeadlineSeconds != 7 {
		t.Errorf("the log is %s", log)
	}
}

func TestEachCommandHasVariablesOfItsOwn(t *testing.T) {
	t.Setenv("TIDEGATE_FORMAT", "nonsense")
	t.Setenv("TIDEGATE_CONFIG", "/no/such/file")
	wantParts(t, succeed(t, `{"a":1}`, "query", "SELECT a FROM events"), `{"a":1}`)
	t.Setenv("TIDEGATE_QUERY_FORMAT", "lines")
	wantParts(t, succeed(t, "text", "query", "SELECT * FROM events"), `"text"`)
	if _, message, _ := run(t, "", "check"); !strings.Contains(message, "/no/such/file") {
		t.Errorf("check says %s", message)
	}
}

func TestAChildProcessGetsTheRecords(t *testing.T) {
	s := serve(t, "--sink", "exec:cat -u", "--exec-ack", "--deadline", "1m")
	s.post(t, logLines(5000))
	if lane := s.settle(t); lane.Processed != 5000 || lane.Name != "exec:cat" {
		t.Errorf("lane %+v", lane)
	}
	s.stop(t)
}
