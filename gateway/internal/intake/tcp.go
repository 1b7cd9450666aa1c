package intake

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/conns"
)

const (
	// tcpConnectionBytes covers the goroutine and the small buffer of a connection.
	tcpConnectionBytes = 12 << 10
	quietAtShutdown    = 25 * time.Millisecond
)

// Listener takes a stream's records over TCP.
type Listener struct {
	in        *Intake
	to        *Target
	door      *access.Door
	listener  *conns.Listener
	stopping  context.Context // ends at shutdown
	beginStop context.CancelFunc
	running   sync.WaitGroup
}

// Listen takes a socket over, and serves nothing yet.
func (in *Intake) Listen(socket net.Listener, to *Target, limit *conns.Limit, door *access.Door) *Listener {
	costBytes := tcpConnectionBytes
	if !isJSON(to.Format) {
		costBytes += formatStateBytes
	}
	s := &Listener{in: in, to: to, door: door, listener: limit.Guard(socket, costBytes, door.Guard.TLS(access.TCP))}
	s.stopping, s.beginStop = context.WithCancel(context.Background())
	return s
}

// Start serves in the background.
func (s *Listener) Start() {
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.running.Go((&tcpSender{in: s.in, server: s, conn: conn, pass: s.door.NewPass(), origin: rand.Uint64() | 1<<63}).serve)
		}
	})
}

// Addr is the address that it listens on.
func (s *Listener) Addr() string { return s.listener.Addr().String() }

// Stream is the name of the stream that it feeds.
func (s *Listener) Stream() string { return s.to.Name() }

// Stop reads each connection until it falls quiet between records, since its sender takes what it has written for delivered.
func (s *Listener) Stop(ctx context.Context) {
	time.Sleep(quietAtShutdown) // for connections that the kernel has accepted and the listener has not
	_ = s.listener.Close()
	s.beginStop()
	for ctx.Err() == nil && s.listener.Interrupt(quietAtShutdown) > 0 {
		time.Sleep(2 * quietAtShutdown)
	}
	s.listener.HangUp()
	s.running.Wait()
}
