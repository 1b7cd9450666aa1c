package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// tcpConnectionBytes covers the goroutine and the small buffer of a connection.
	tcpConnectionBytes = 12 << 10
	smallReadBytes     = 2 << 10
	bigBufferLease     = time.Second
	quietAtShutdown    = 25 * time.Millisecond
)

type tcpServer struct {
	listener *conns.Listener
	stopping atomic.Bool
	running  sync.WaitGroup
}

func listenTCP(g *Gateway, addr string) (*tcpServer, error) {
	listener, err := g.limit.Listen(addr, tcpConnectionBytes)
	if err != nil {
		return nil, err
	}
	s := &tcpServer{listener: listener}
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go((&tcpSender{g: g, server: s, conn: conn}).serve)
		}
	})
	return s, nil
}

// stop reads each connection until it falls quiet, since its sender takes what it has written for delivered.
func (s *tcpServer) stop(ctx context.Context) {
	time.Sleep(quietAtShutdown) // for connections that the kernel has accepted and we have not
	_ = s.listener.Close()
	s.stopping.Store(true)
	for ctx.Err() == nil && s.listener.Interrupt(quietAtShutdown) > 0 {
		time.Sleep(2 * quietAtShutdown)
	}
	s.listener.HangUp()
	s.running.Wait()
}

// tcpSender is one connection. Its records are committed read by read.
type tcpSender struct {
	g      *Gateway
	server *tcpServer
	conn   net.Conn

	small        [smallReadBytes]byte
	big          []byte // lent while the connection is busy
	decoderBytes int
}

func (t *tcpSender) serve() {
	decoder := decode.NewJSON(t.g.decodeOptions(t), t)
	err := t.copyTo(decoder)
	_ = decoder.Close() // what it could not finish, it reports as invalid
	t.returnBuffer()
	_ = t.conn.Close()
	if err != nil && !errors.Is(err, errClosed) && !errors.Is(err, net.ErrClosed) {
		t.g.invalidLog.Warn().Err(err).Stringer("sender", t.conn.RemoteAddr()).Msg("a TCP connection ended early")
	}
}

func (t *tcpSender) copyTo(decoder io.Writer) error {
	for heard, lastHeard := false, time.Now(); ; {
		buf := t.small[:]
		if t.big != nil {
			buf = t.big[:cap(t.big)]
		}
		n, err := t.conn.Read(buf)
		heard = heard || n > 0
		if _, err := decoder.Write(buf[:n]); err != nil {
			return err
		}
		switch {
		case err == nil && t.big == nil && (n == len(buf) || t.holdsLargeRecord()):
			t.borrowBuffer()
		case err == nil:
		case errors.Is(err, io.EOF):
			return nil
		case !web.IsTimeout(err):
			return err
		case heard:
			heard, lastHeard = false, time.Now()
			t.returnBuffer()
		case t.server.stopping.Load():
			return nil
		case t.holdsLargeRecord() && time.Since(lastHeard) > t.g.config.RequestTimeout:
			return errors.New("a record stalled halfway for longer than --request-timeout")
		default:
			t.returnBuffer()
		}
	}
}

func (t *tcpSender) holdsLargeRecord() bool { return t.decoderBytes > ringbuf.SegmentBytes }

// borrowBuffer switches to large reads for a while. Ten thousand idle connections could not each keep such a buffer.
func (t *tcpSender) borrowBuffer() {
	_ = t.conn.SetReadDeadline(time.Now().Add(bigBufferLease))
	if !t.g.intake.Claim(ringbuf.SegmentBytes, false, 0) {
		return
	}
	if t.big = t.g.budget.Get(ringbuf.SegmentBytes); t.big == nil {
		t.g.intake.Release(ringbuf.SegmentBytes)
	}
}

func (t *tcpSender) returnBuffer() {
	if t.big != nil {
		t.g.budget.Pool.Put(t.big)
		t.g.intake.Release(ringbuf.SegmentBytes)
		t.big = nil
	}
	var next time.Time
	if t.holdsLargeRecord() {
		next = time.Now().Add(bigBufferLease)
	}
	_ = t.conn.SetReadDeadline(next)
}

// Records commits what the decoder found.
func (t *tcpSender) Records(lines []byte, count int) error {
	return t.g.commit([]ringbuf.Run{{Lines: lines, Count: count}}, nil)
}

// Invalid counts input that is no record. TCP has no reply, so the log tells.
func (t *tcpSender) Invalid(line int, err error) {
	t.g.invalid.Add(1)
	t.g.invalidLog.Warn().Err(err).Int("line", line).Stringer("sender", t.conn.RemoteAddr()).
		Msg("invalid input over TCP; /v1/stats counts all of it")
}

// Reserve grants the decoder memory for an unfinished record. While it waits, the sender is held back.
func (t *tcpSender) Reserve(bytes int) bool {
	if !t.g.intake.Claim(bytes, t.decoderBytes+bytes <= ringbuf.SegmentBytes, t.g.config.RequestTimeout) {
		return false
	}
	if !t.g.budget.Reserve(bytes) {
		t.g.intake.Release(bytes)
		return false
	}
	t.decoderBytes += bytes
	return true
}

// Release undoes Reserve.
func (t *tcpSender) Release(bytes int) {
	t.decoderBytes -= bytes
	t.g.budget.Release(bytes)
	t.g.intake.Release(bytes)
}
