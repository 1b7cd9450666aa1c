package conns

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"
)

const (
	// waitingBytes covers an HTTP connection between requests: its socket, and a goroutine that waits for one byte.
	waitingBytes = 8 << 10
	// turnBytes covers the HTTP server's buffers and stack. Turns may take this part of the memory cap.
	turnBytes, turnPart = 24 << 10, 4
	// While this part of the turns is taken, idle connections give theirs back.
	crowdedPart  = 4
	turnPatience = 5 * time.Second
)

var errNoTurn = errors.New("the requests under way use their quarter of --max-memory; try again, or raise it")

// Turns is the listener of an HTTP server, which keeps buffers for every connection that it knows of.
// When there are many, it is given each only from the first byte of a request until that is answered.
type Turns struct {
	*Listener
	idleTimeout time.Duration
	taken       chan struct{}
	ready       chan net.Conn
	closed      context.Context
	close       context.CancelFunc
}

// Turns is [Limit.Guard] for HTTP. Nothing is accepted before Run.
func (l *Limit) Turns(inner net.Listener, secure *tls.Config, idleTimeout time.Duration) *Turns {
	t := &Turns{
		Listener: l.Guard(inner, waitingBytes, secure), idleTimeout: idleTimeout,
		taken: make(chan struct{}, l.budget.Pool.LimitBytes()/turnPart/turnBytes), ready: make(chan net.Conn),
	}
	t.takesGuests = true
	t.closed, t.close = context.WithCancel(context.Background())
	return t
}

// Run accepts connections until Close.
func (t *Turns) Run() {
	defer t.close()
	for {
		conn, err := t.Listener.Accept()
		if err != nil {
			return
		}
		if refusal := counted(conn).refusal; refusal != nil {
			t.handOver(conn, nil, refusal)
		} else if !t.crowded() && t.take(0) {
			t.handOver(conn, nil, nil)
		} else {
			go t.await(conn)
		}
	}
}

// Accept returns the next connection whose turn it is. See [TurnOf].
func (t *Turns) Accept() (net.Conn, error) {
	select {
	case conn := <-t.ready:
		return conn, nil
	case <-t.closed.Done():
		return nil, net.ErrClosed
	}
}

func (t *Turns) crowded() bool { return len(t.taken) >= cap(t.taken)/crowdedPart }

// await gives a connection a turn when its next request begins.
func (t *Turns) await(conn net.Conn) {
	keep := context.AfterFunc(t.closed, func() { _ = counted(conn).Conn.Close() })
	_ = conn.SetReadDeadline(time.Now().Add(t.idleTimeout))
	first := make([]byte, 1)
	if n, _ := conn.Read(first); !keep() || n == 0 {
		_ = conn.Close()
		return
	}
	var patience time.Duration
	if first[0] == 'P' { // a POST can wait, and a probe cannot
		patience = turnPatience
	}
	if t.take(patience) {
		t.handOver(conn, first, nil)
	} else {
		t.handOver(conn, first, errNoTurn)
	}
}

func (t *Turns) take(patience time.Duration) bool {
	select {
	case t.taken <- struct{}{}:
	default:
		select {
		case t.taken <- struct{}{}:
		case <-time.After(patience):
			return false
		}
	}
	if !t.limit.budget.Reserve(turnBytes) {
		<-t.taken
		return false
	}
	t.limit.turnBytes.Add(turnBytes)
	return true
}

func (t *Turns) giveBack() {
	t.limit.turnBytes.Add(-turnBytes)
	t.limit.budget.Release(turnBytes)
	<-t.taken
}

func (t *Turns) handOver(conn net.Conn, unread []byte, refusal error) {
	turn := &Turn{Conn: conn, Refusal: refusal, turns: t, unread: unread}
	if refusal == nil {
		turn.OnClose(t.giveBack)
	} else {
		t.limit.addGuest(counted(conn))
	}
	var served net.Conn = turn
	if secure, ok := conn.(*secureConn); ok {
		served = secureTurn{turn, secure.Conn}
	}
	select {
	case t.ready <- served:
	case <-t.closed.Done():
		_ = turn.Close()
	}
}
