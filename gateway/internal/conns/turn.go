package conns

import (
	"crypto/tls"
	"io"
	"net"
	"sync/atomic"
)

// Turn is a connection for as long as the HTTP server has it.
type Turn struct {
	net.Conn
	// Refusal, if set, says why the connection is only a guest.
	Refusal error
	// Idle is set by the server between requests.
	Idle atomic.Bool

	turns   *Turns
	unread  []byte
	yielded atomic.Bool
	release atomic.Pointer[func()]
}

// secureTurn has the methods by which the server knows TLS.
type secureTurn struct {
	*Turn
	tls *tls.Conn
}

func (t secureTurn) Handshake() error                     { return t.tls.Handshake() }
func (t secureTurn) ConnectionState() tls.ConnectionState { return t.tls.ConnectionState() }

// TurnOf is for a connection of [Turns.Accept].
func TurnOf(conn net.Conn) *Turn {
	if secure, ok := conn.(secureTurn); ok {
		return secure.Turn
	}
	return conn.(*Turn)
}

// Read reports the end of input when the turn is over, so that the server lets go of the connection.
func (t *Turn) Read(p []byte) (int, error) {
	if len(t.unread) > 0 {
		n := copy(p, t.unread)
		t.unread = t.unread[n:]
		return n, nil
	}
	if t.Idle.Load() && t.turns.crowded() {
		t.yielded.Store(true)
		return 0, io.EOF
	}
	return t.Conn.Read(p)
}

// Close ends the turn, and the connection unless that only waits for its next request.
func (t *Turn) Close() error {
	defer t.OnClose(nil)
	if t.yielded.Swap(false) {
		go t.turns.await(t.Conn)
		return nil
	}
	return t.Conn.Close()
}

// OnClose frees the turn for another connection. The caller pays for this one's buffers until release is called.
func (t *Turn) OnClose(release func()) {
	if earlier := t.release.Swap(&release); earlier != nil && *earlier != nil {
		(*earlier)()
	}
}

// Linger has the connection first read, when it is closed, what the client is still sending.
// Closing on unread bytes resets the connection, and the client would never see its answer.
func (t *Turn) Linger() { counted(t.Conn).linger.Store(true) }

// Abort fails the connection's reads and writes at once, and drops what the kernel holds for it.
func (t *Turn) Abort() {
	socket := counted(t.Conn).Conn
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = socket.Close()
}
