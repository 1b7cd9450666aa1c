package httpsink

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

var oneRecord = &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte("{}\n"), Count: 1}}}

// deafen makes the kernel drop all that arrives for a socket, as a dead host would.
func deafen(t *testing.T, conn net.Conn) {
	raw, _ := conn.(*net.TCPConn).SyscallConn()
	_ = raw.Control(func(fd uintptr) {
		dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
		if err := unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll); err != nil {
			t.Error(err)
		}
	})
}

func TestADeadConnectionEndsItsCall(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"before the request", "after the request", "over HTTP/2"} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			var last atomic.Pointer[net.Conn]
			var dying atomic.Bool
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if _, _ = io.Copy(io.Discard, r.Body); dying.Swap(false) {
					deafen(t, *last.Load())
					<-t.Context().Done()
				}
			}))
			server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
				if secure, ok := conn.(*tls.Conn); ok {
					conn = secure.NetConn()
				}
				last.Store(&conn)
				return ctx
			}
			server.EnableHTTP2 = moment == "over HTTP/2"
			server.StartTLS()
			t.Cleanup(server.Close)
			sink, _ := New(server.URL, Options{})
			trust := &tls.Config{RootCAs: server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
			sink.link.Store(newLink(sink.link.Load().template, trust, patience{quiet: time.Second, probes: 1}))
			if err := sink.Process(t.Context(), oneRecord); err != nil {
				t.Fatal(err)
			}
			if dying.Store(moment == "after the request"); !dying.Load() {
				deafen(t, *last.Load())
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			// net/http may repeat the request on a new connection by itself.
			if err := sink.Process(ctx, oneRecord); ctx.Err() != nil || err != nil && !errors.Is(err, sinks.ErrNoAnswer) {
				t.Error(err)
			}
		})
	}
}

func TestAnOldLinkGetsNewConnections(t *testing.T) {
	peers := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { peers <- r.RemoteAddr }))
	defer server.Close()
	sink, _ := New(server.URL, Options{})
	for i := range 3 {
		if i == 2 {
			sink.link.Load().renewAt = time.Now().Add(-time.Second)
		}
		if err := sink.Process(t.Context(), oneRecord); err != nil {
			t.Fatal(err)
		}
	}
	if first := <-peers; first != <-peers || first == <-peers {
		t.Error("the connection was not kept, or not renewed")
	}
}
