//go:build unix

package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func listenForTest(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestActivatedSocketsQueueSendersAcrossARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "n")})
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	wantState := func(want string) {
		t.Helper()
		state := make([]byte, 64)
		_ = manager.SetReadDeadline(time.Now().Add(time.Minute))
		if n, err := manager.Read(state); string(state[:n]) != want {
			t.Fatalf("the manager heard %q and %v, want %s", state[:n], err, want)
		}
	}
	tcp, http := listenForTest(t), listenForTest(t)
	tcpFile, _ := tcp.File()
	httpFile, _ := http.File()
	for range 2 {
		early, err := net.Dial("tcp", tcp.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = early.Write([]byte("{}\n"))
		_ = early.Close()
		cmd := exec.Command("sh", "-c", `LISTEN_PID=$$ exec "$0" serve --sink null`, program)
		cmd.ExtraFiles = []*os.File{tcpFile, httpFile}
		cmd.Env = append(os.Environ(), "LISTEN_FDS=2", "LISTEN_FDNAMES=tcp:tidegate.socket", "NOTIFY_SOCKET="+manager.LocalAddr().String())
		s := launch(t, cmd)
		wantState("READY=1")
		if s.HTTP != http.Addr().String() {
			t.Errorf("HTTP is on %s, want %s", s.HTTP, http.Addr())
		}
		eventually(t, "the record that waited is taken", func() bool { return s.stats(t).Received == 1 })
		s.stop(t)
		wantState("STOPPING=1")
	}
}

func TestASocketWithNoListenerIsRefused(t *testing.T) {
	http, off := "127.0.0.1:7070", ""
	_, err := assignSockets([]socket{{Listener: listenForTest(t)}, {Listener: listenForTest(t)}}, []port{{name: "http", addr: &http}, {name: "tcp", addr: &off}})
	if err == nil || !strings.Contains(err.Error(), "no listener is left") {
		t.Errorf("got %v", err)
	}
}
