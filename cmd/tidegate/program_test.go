package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

// program is the built tidegate.
var program string

func TestMain(m *testing.M) {
	if addr := os.Getenv(emptyServerVariable); addr != "" {
		serveEmpty(addr)
	}
	dir, err := os.MkdirTemp("", "tidegate-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "tidegate")
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// run runs the program to its end.
func run(t testing.TB, stdin string, args ...string) (stdout, stderr string, exitCode int) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// server is a running program that has logged its addresses.
type server struct {
	HTTP, TCP   string
	cmd         *exec.Cmd
	stdout, log output
}

func serve(t testing.TB, args ...string) *server {
	t.Helper()
	return launch(t, exec.Command(program, append([]string{"serve", "--http", "127.0.0.1:0", "--tcp", "127.0.0.1:0"}, args...)...))
}

func launch(t testing.TB, cmd *exec.Cmd) *server {
	t.Helper()
	s := &server{cmd: cmd}
	cmd.Stdout, cmd.Stderr = &s.stdout, &s.log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	eventually(t, "the program logs its addresses", func() bool {
		for line := range strings.Lines(s.log.String()) {
			if strings.HasPrefix(line, "tidegate:") {
				t.Fatal(line)
			}
			if strings.Contains(line, ` started"`) && json.Unmarshal([]byte(line), s) == nil {
				return true
			}
		}
		return false
	})
	return s
}

func (s *server) signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	if err := s.cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

func (s *server) stop(t testing.TB) {
	t.Helper()
	s.signal(t, syscall.SIGTERM)
	if err := s.cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &s.log)
	}
}

func (s *server) request(t testing.TB, method, path, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.HTTP+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s *server) post(t testing.TB, records string) {
	t.Helper()
	if status, answer := s.request(t, "POST", "/v1/ingest", records); status != http.StatusAccepted {
		t.Fatalf("status %d: %s", status, answer)
	}
}

// postPatiently sends again after a 429, which a lane that rejects can give on a busy machine.
func (s *server) postPatiently(t testing.TB, path, records string) {
	t.Helper()
	eventually(t, "the gateway has room", func() bool {
		status, answer := s.request(t, "POST", path, records)
		if status != http.StatusAccepted && status != http.StatusTooManyRequests {
			t.Fatalf("status %d: %s", status, answer)
		}
		return status == http.StatusAccepted
	})
}

func (s *server) stats(t testing.TB) (stats stats.Gateway) {
	t.Helper()
	_, answer := s.request(t, "GET", "/v1/stats", "")
	if err := json.Unmarshal([]byte(answer), &stats); err != nil {
		t.Fatal(err)
	}
	return stats
}

func (s *server) settle(t testing.TB) stats.Lane {
	t.Helper()
	eventually(t, "nothing is pending", func() bool { return s.stats(t).Lanes[0].Pending == 0 })
	return s.stats(t).Lanes[0]
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func wantParts(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000s", part, text)
		}
	}
}

func logLines(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id":%d,"level":"info","service":"billing","route":"/v1/invoices/send","status":201,"ms":%d.5,"retry":false}`+"\n", 1_000_000+i, i%90+10)
	}
	return lines.String()
}
