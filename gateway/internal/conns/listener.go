package conns

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const lingerTime = 2 * time.Second

// Open returns the one of inherited that has the address, or else listens on it, over IPv4 or IPv6.
func Open(addr string, inherited []net.Listener) (net.Listener, error) {
	if i := slices.IndexFunc(inherited, func(l net.Listener) bool { return l.Addr().String() == addr }); i >= 0 {
		return inherited[i], nil
	}
	return net.Listen("tcp", addr)
}

// Listener accepts only connections that fit the limit, and can reach those that are open.
type Listener struct {
	net.Listener

	tls         *tls.Config
	limit       *Limit
	costBytes   int
	takesGuests bool
	mu          sync.Mutex
	open        map[*Conn]struct{}
}

// Guard charges each connection of inner costBytes. secure may be nil.
func (l *Limit) Guard(inner net.Listener, costBytes int, secure *tls.Config) *Listener {
	if secure != nil {
		costBytes += tlsBytes
	}
	l.dearestBytes.Store(max(l.dearestBytes.Load(), int64(costBytes)))
	return &Listener{Listener: inner, tls: secure, limit: l, costBytes: costBytes, open: map[*Conn]struct{}{}}
}

// Accept returns the next connection that fits. It fails only once the listener is closed.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		inner, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			l.limit.log.Warn().Err(err).Msg("a connection was not accepted; raise the limit on open files or lower --max-connections")
			time.Sleep(50 * time.Millisecond)
			continue
		}
		conn := &Conn{lazyConn: lazyConn{Conn: inner}, listener: l, refusal: l.limit.admit(l.costBytes)}
		if conn.refusal != nil && !l.takesGuests {
			l.limit.log.Warn().Msg(conn.refusal.Error())
			_ = inner.Close()
			continue
		}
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
	refusal  error                      // why it is not counted after all
	expiry   atomic.Pointer[time.Timer] // of a guest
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
	if expiry := c.expiry.Load(); expiry != nil {
		expiry.Stop()
		l.limit.removeGuest(c)
	}
	if c.refusal == nil {
		l.limit.uncount(l.costBytes)
		l.limit.budget.Release(l.costBytes)
	}
	return c.Conn.Close()
}

// counted is the connection under what a [Listener] has returned.
func counted(conn net.Conn) *Conn {
	if secure, ok := conn.(*secureConn); ok {
		conn = secure.NetConn()
	}
	return conn.(*Conn)
}
