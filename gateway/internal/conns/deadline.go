package conns

import (
	"cmp"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// lazyConn leaves its timer alone when the read deadline is put off, and moves it only if it falls due.
// The HTTP server sets two deadlines for each request, and hardly any is ever reached.
type lazyConn struct {
	net.Conn
	mu            sync.Mutex
	wanted, armed time.Time // zero for none
}

func (c *lazyConn) SetReadDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted = deadline; deadline.IsZero() || !c.armed.IsZero() && deadline.After(c.armed) {
		return nil
	}
	return c.arm()
}

func (c *lazyConn) SetDeadline(deadline time.Time) error {
	return cmp.Or(c.SetReadDeadline(deadline), c.SetWriteDeadline(deadline))
}

func (c *lazyConn) arm() error {
	c.armed = c.wanted
	return c.Conn.SetReadDeadline(c.armed)
}

func (c *lazyConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || !c.wasPutOff() {
			return n, err
		}
	}
}

func (c *lazyConn) wasPutOff() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.wanted.Equal(c.armed) && c.arm() == nil
}
