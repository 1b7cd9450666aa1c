// Package conns counts open connections against a limit and the memory cap.
package conns

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/memory"
)

const lingerTime = 2 * time.Second

// Limit is shared by the listeners of one process.
type Limit struct {
	MaxOpen int
	Budget  *memory.Budget
	Refused func(err error)

	open, bytes atomic.Int64
}

// Open is the number of connections.
func (l *Limit) Open() int { return int(l.open.Load()) }

// Bytes is what the connections are charged.
func (l *Limit) Bytes() int { return int(l.bytes.Load()) }

func (l *Limit) admit(costBytes int) error {
	open, bytes := l.open.Add(1), l.bytes.Add(int64(costBytes))
	var err error
	if open > int64(l.MaxOpen) {
		err = fmt.Errorf("connection refused: %d are open, the limit of --max-connections", l.MaxOpen)
	} else if bytes > int64(l.Budget.Pool.LimitBytes()/2) || !l.Budget.Reserve(costBytes) {
		err = fmt.Errorf("connection refused: the %d that are open use their half of --max-memory", open-1)
	}
	if err != nil {
		l.uncount(costBytes)
	}
	return err
}

func (l *Limit) uncount(costBytes int) {
	l.open.Add(-1)
	l.bytes.Add(-int64(costBytes))
}

// Listener accepts only connections that fit the limit, and can reach those that are open.
type Listener struct {
	net.Listener
	// Refuse, if set, tells a client why it is about to be hung up on.
	Refuse func(conn net.Conn, err error)

	tls       *tls.Config
	limit     *Limit
	costBytes int
	mu        sync.Mutex
	open      map[*Conn]struct{}
}

// Listen listens on addr, over IPv4 or IPv6. Each connection is charged costBytes. secure may be nil.
func (l *Limit) Listen(addr string, costBytes int, secure *tls.Config) (*Listener, error) {
	inner, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	if secure != nil {
		costBytes += tlsBytes
	}
	return &Listener{Listener: inner, tls: secure, limit: l, costBytes: costBytes, open: map[*Conn]struct{}{}}, nil
}

// Accept returns the next connection that fits. It fails only once the listener is closed.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		inner, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			l.limit.Refused(fmt.Errorf("%w; raise the limit on open files or lower --max-connections", err))
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if err := l.limit.admit(l.costBytes); err != nil {
			l.limit.Refused(err)
			if l.Refuse != nil && l.tls == nil {
				l.Refuse(inner, err)
			}
			_ = inner.Close()
			continue
		}
		conn := &Conn{lazyConn: lazyConn{Conn: inner}, listener: l}
		l.mu.Lock()
		l.open[conn] = struct{}{}
		l.mu.Unlock()
		if l.tls != nil {
			return &secureConn{Conn: tls.Server(conn, l.tls)}, nil
		}
		return conn, nil
	}
}

// Interrupt makes the reads of all open connections time out after a moment, and returns their number.
func (l *Listener) Interrupt(after time.Duration) int {
	return l.each(func(c *Conn) { _ = c.SetReadDeadline(time.Now().Add(after)) })
}

// Open is the number of open connections.
func (l *Listener) Open() int { return l.each(func(*Conn) {}) }

// HangUp closes all open connections under their users.
func (l *Listener) HangUp() { l.each(func(c *Conn) { _ = c.Conn.Close() }) }

func (l *Listener) each(do func(*Conn)) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.open {
		do(conn)
	}
	return len(l.open)
}

// Conn is a counted connection.
type Conn struct {
	lazyConn
	listener *Listener
	linger   atomic.Bool
	closed   atomic.Bool
}

// Close closes the connection and frees its place.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.linger.Load() {
		_ = tcp.CloseWrite()
		_ = tcp.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, tcp)
	}
	l := c.listener
	l.mu.Lock()
	delete(l.open, c)
	l.mu.Unlock()
	l.limit.uncount(l.costBytes)
	l.limit.Budget.Release(l.costBytes)
	return c.Conn.Close()
}
