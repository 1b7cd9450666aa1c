package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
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
	listener  *conns.Listener
	stopping  context.Context // ends at shutdown
	beginStop context.CancelFunc
	running   sync.WaitGroup
}

func listenTCP(g *Gateway, addr string) (*tcpServer, error) {
	costBytes := tcpConnectionBytes
	if !isJSON(g.config.Format) {
		costBytes += formatStateBytes
	}
	listener, err := g.limit.Listen(addr, costBytes, g.guard.TLS(tls.RequireAndVerifyClientCert))
	if err != nil {
		return nil, err
	}
	s := &tcpServer{listener: listener}
	s.stopping, s.beginStop = context.WithCancel(context.Background())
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
	time.Sleep(quietAtShutdown) // for connections that the kernel has accepted and the listener has not
	_ = s.listener.Close()
	s.beginStop()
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
	unread       []byte // in small or big
	decoderBytes int

	filled    bool // the last read took all the buffer
	heard     bool // since the last timeout
	lastHeard time.Time
}

func (t *tcpSender) serve() {
	err := t.readOpening()
	if err == nil {
		err = t.decode()
	}
	t.returnBuffer()
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errClosed) && !errors.Is(err, net.ErrClosed) {
		t.g.invalidLog.Warn().Err(err).Stringer("sender", t.conn.RemoteAddr()).Msg("a TCP connection ended early")
	}
	_ = t.conn.Close()
}

// readOpening leaves the first bytes unread, unless they belong to another protocol.
func (t *tcpSender) readOpening() error {
	for !openingIsKnown(t.unread) {
		n, err := t.receive(t.small[len(t.unread):])
		if errors.Is(err, io.EOF) && len(t.unread) > 0 {
			break
		}
		if err != nil {
			return err
		}
		t.unread = t.small[:len(t.unread)+n]
	}
	return checkOpening(t.unread)
}

func (t *tcpSender) decode() error {
	options := t.g.decodeOptions(t)
	if options.Format, options.NoHeader = t.g.config.Format, t.g.config.NoHeader; !isJSON(options.Format) {
		return decode.Read(t, options, t)
	}
	decoder := decode.NewJSON(options, t)
	defer decoder.Close() // what it could not finish, it reports as invalid
	for {
		if _, err := decoder.Write(t.unread); err != nil {
			return err
		}
		if err := t.refill(); err != nil {
			return err
		}
	}
}

// Read serves the decoders that pull their input.
func (t *tcpSender) Read(p []byte) (int, error) {
	for len(t.unread) == 0 {
		if err := t.refill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// refill replaces unread with the next bytes, or with none if the large buffer's lease ran out first.
func (t *tcpSender) refill() error {
	if t.heard && t.big == nil && (t.filled || t.holdsLargeRecord()) {
		t.borrowBuffer()
	}
	buf := t.small[:]
	if t.big != nil {
		buf = t.big[:cap(t.big)]
	}
	t.unread = nil
	n, err := t.receive(buf)
	if n > 0 {
		t.unread = buf[:n]
	}
	return err
}

// receive reads once. It gives neither bytes nor an error after a timeout that does not end the connection.
func (t *tcpSender) receive(buf []byte) (int, error) {
	n, err := t.conn.Read(buf)
	t.filled = n == len(buf)
	switch {
	case n > 0:
		t.heard = true
		return n, nil // a connection repeats its error
	case !web.IsTimeout(err):
		return 0, err
	case t.heard:
		t.heard, t.lastHeard = false, time.Now()
	case t.server.stopping.Err() != nil:
		return 0, io.EOF
	case !t.holdsLargeRecord():
		return 0, err // no deadline of ours: a TLS handshake that stalled, which is final
	case time.Since(t.lastHeard) > t.g.config.RequestTimeout:
		return 0, errors.New("a record stalled halfway for longer than --request-timeout")
	}
	t.returnBuffer()
	return 0, nil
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

// Records commits what the decoder found. While that is rejected or the disk fails, the connection is not read.
func (t *tcpSender) Records(lines []byte, count int) error {
	c := commitment{runs: []ringbuf.Run{{Lines: lines, Count: count}}}
	err := t.g.commitPatiently(t.server.stopping, c)
	if errors.Is(err, context.Canceled) { // at shutdown, what has been read is taken anyway
		c.neverReject = true
		return t.g.commit(c)
	}
	return err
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
