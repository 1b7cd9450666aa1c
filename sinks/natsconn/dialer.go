package natsconn

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
)

var errNotYet = errors.New("not connected yet")

// dialer makes sockets that end with ctx. The client holds its lock while it dials and
// writes, so closing the socket is the only way to interrupt it.
type dialer struct {
	ctx context.Context
	// The client's first round of its servers blocks the caller. Failing it moves all dialling to the background.
	dialsToSkip atomic.Int64
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	if d.dialsToSkip.Add(-1) >= 0 {
		return nil, errNotYet
	}
	conn, err := (&net.Dialer{Timeout: ioTimeout}).DialContext(d.ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn, unwatch: context.AfterFunc(d.ctx, func() { _ = conn.Close() })}, nil
}

type socket struct {
	net.Conn
	unwatch func() bool
}

// Write gives the socket up on failure, since half a message may have gone out.
func (s *socket) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	if err != nil {
		_ = s.Close()
	}
	return n, err
}

func (s *socket) Close() error {
	s.unwatch()
	return s.Conn.Close()
}
