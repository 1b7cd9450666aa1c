// Package natstest runs NATS servers on loopback for tests. They are embedded,
// unless TIDEGATE_NATS_SERVER names a nats-server program to run instead.
//
// It is no part of the API. It lies in testdata because tests under both sinks
// and gateway need it, and no internal folder is visible to both.
package natstest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Server is a node with JetStream. It keeps its address and its data across a stop.
type Server struct {
	Name, Addr string

	tb         testing.TB
	configPath string
	stop       func()
}

// New prepares a server, with more lines for its configuration file, and does not start it.
func New(tb testing.TB, config string) *Server {
	tb.Helper()
	return newAt(tb, freeAddrs(tb, 1)[0], config)
}

func newAt(tb testing.TB, addr, config string) *Server {
	dir := tb.TempDir()
	s := &Server{Name: "n" + addr[strings.IndexByte(addr, ':')+1:], Addr: addr, tb: tb, configPath: filepath.Join(dir, "nats.conf")}
	text := fmt.Sprintf("server_name: %s\nlisten: %q\njetstream { store_dir: %q }\n%s\n", s.Name, s.Addr, dir, config)
	Must(tb, os.WriteFile(s.configPath, []byte(text), 0o600))
	tb.Cleanup(s.Stop)
	return s
}

// Cluster starts three nodes.
func Cluster(tb testing.TB) (nodes []*Server) {
	tb.Helper()
	addrs := freeAddrs(tb, 6)
	for i := range 3 {
		nodes = append(nodes, newAt(tb, addrs[i], fmt.Sprintf(
			`cluster { name: test, listen: %q, routes: ["nats://%s", "nats://%s", "nats://%s"] }`,
			addrs[3+i], addrs[3], addrs[4], addrs[5])).Start())
	}
	return nodes
}

func freeAddrs(tb testing.TB, count int) (addrs []string) {
	listeners := make([]net.Listener, count)
	for i := range listeners {
		var err error
		listeners[i], err = new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
		Must(tb, err)
	}
	for _, listener := range listeners {
		addrs = append(addrs, listener.Addr().String())
		Must(tb, listener.Close())
	}
	return addrs
}

// Start returns once the server listens.
func (s *Server) Start() *Server {
	s.tb.Helper()
	if program := os.Getenv("TIDEGATE_NATS_SERVER"); program != "" {
		child := exec.CommandContext(context.Background(), program, "-c", s.configPath) //nolint:gosec // the tester's choice
		Must(s.tb, child.Start())
		s.stop = func() { _, _ = child.Process.Kill(), child.Wait() }
	} else {
		options, err := server.ProcessConfigFile(s.configPath)
		Must(s.tb, err)
		options.NoSigs, options.NoLog = true, true
		node, err := server.NewServer(options)
		Must(s.tb, err)
		node.Start()
		s.stop = func() { node.Shutdown(); node.WaitForShutdown() }
	}
	Eventually(s.tb, func() error {
		conn, err := new(net.Dialer).DialContext(s.tb.Context(), "tcp", s.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return s
}

// Stop ends the server, if it runs.
func (s *Server) Stop() {
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}

// URL names a subject on the server.
func (s *Server) URL(subject string) string { return "nats://" + s.Addr + "/" + subject }

// Client is a plain client, closed with the test.
func (s *Server) Client(options ...jetstream.JetStreamOpt) jetstream.JetStream {
	s.tb.Helper()
	conn, err := nats.Connect(s.Addr, nats.ReconnectWait(10*time.Millisecond), nats.MaxReconnects(-1))
	Must(s.tb, err)
	s.tb.Cleanup(conn.Close)
	js, err := jetstream.New(conn, options...)
	Must(s.tb, err)
	return js
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually polls until check passes, and ends the test after a minute.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	ticker := time.NewTicker(2 * time.Millisecond)
	defer ticker.Stop()
	for giveUp := time.Now().Add(time.Minute); ; <-ticker.C {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			tb.Fatal(err)
		}
	}
}
