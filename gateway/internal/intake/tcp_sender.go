package intake

import (
	"bytes"
	"errors"
	"io"
	"net"
	"runtime"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	smallReadBytes = 2 << 10
	bigBufferLease = time.Second
)

// tcpSender is one connection. Its records are committed read by read.
type tcpSender struct {
	in     *Intake
	server *Listener
	conn   net.Conn
	pass   access.Pass
	origin uint64 // random, so that no connection before a restart has had it

	small        [smallReadBytes]byte
	big          []byte // lent while the connection is busy
	unread       []byte // in small or big
	heldBack     int    // so much of small goes before the next read
	decoderBytes int

	isUTF16   bool
	filled    bool  // the last read took all the buffer
	midLine   bool  // the last byte was no newline
	failure   error // kept, since a socket reports a reset only once
	heard     bool  // since the last timeout
	lastHeard time.Time
}

func (t *tcpSender) serve() {
	defer t.server.to.AddConnection(t.origin, "TCP from "+t.conn.RemoteAddr().String())()
	err := t.readOpening()
	if err == nil {
		err = t.decode()
	}
	t.returnBuffer()
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, stream.ErrClosed) && !errors.Is(err, net.ErrClosed) {
		t.in.invalidLog.Warn().Err(err).Stringer("sender", t.conn.RemoteAddr()).Msg("a TCP connection ended early")
	}
	_ = t.conn.Close()
}

func (t *tcpSender) decode() error {
	options := t.in.decodeOptions(t)
	options.Format, options.NoHeader = t.server.to.Format, t.server.to.NoHeader
	if !isJSON(options.Format) {
		return decode.Read(t, options, t)
	}
	decoder := decode.NewJSON(options, t)
	defer decoder.Close() // what it could not finish, it reports as invalid
	for {
		t.holdBackCutLine()
		if _, err := decoder.Write(t.unread); err != nil {
			return err
		}
		if err := t.refill(); err != nil {
			return err
		}
	}
}

// holdBackCutLine leaves the line that a full read cut for the next, which saves it a commit of its own.
// With no '}' in it, it ends no record, so none waits.
func (t *tcpSender) holdBackCutLine() {
	if !t.filled || t.big == nil {
		return
	}
	end := bytes.LastIndexByte(t.unread, '\n') + 1
	if cut := t.unread[end:]; len(cut) <= len(t.small) && bytes.IndexByte(cut, '}') < 0 {
		t.unread, t.heldBack = t.unread[:end], copy(t.small[:], cut)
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

// refill replaces unread with the next bytes, or with only those held back if the large buffer's lease ran out first.
func (t *tcpSender) refill() error {
	if t.heard && t.big == nil && (t.filled || t.holdsLargeRecord()) {
		t.borrowBuffer()
	}
	buf := t.small[:]
	if t.big != nil {
		buf = t.big[:cap(t.big)]
	}
	if t.filled {
		runtime.Gosched() // a reader that never waits would keep the lanes' calls from running while the records are still in the cache
	}
	held := copy(buf, t.small[:t.heldBack])
	t.unread, t.heldBack = t.small[:held], 0
	n, err := t.receive(buf[held:])
	if n > 0 {
		t.unread = buf[:held+n]
		t.endLinesAtNULs()
	} else if held > 0 {
		return nil // the next read meets the error again
	}
	return err
}

// endLinesAtNULs serves senders that end a record so, as GELF's and Python's syslog handler do.
func (t *tcpSender) endLinesAtNULs() {
	for rest := t.unread; !t.isUTF16; {
		at := bytes.IndexByte(rest, 0)
		if at < 0 {
			return
		}
		rest[at], rest = '\n', rest[at+1:]
	}
}

// receive reads once. It gives neither bytes nor an error after a timeout that does not end the connection.
func (t *tcpSender) receive(buf []byte) (int, error) {
	if t.failure != nil {
		return 0, t.failure
	}
	n, err := t.conn.Read(buf)
	t.filled = n == len(buf)
	switch {
	case n > 0:
		t.heard, t.midLine = true, buf[n-1] != '\n' && buf[n-1] != 0
		return n, nil // a connection repeats its error
	case !web.IsTimeout(err):
		t.failure = err
		return 0, err
	case t.heard:
		t.heard, t.lastHeard = false, time.Now()
	case t.server.stopping.Err() != nil:
		if !t.midRecord() { // or its sender has until the listener hangs up
			return 0, io.EOF
		}
	case !t.holdsLargeRecord():
		return 0, err // no deadline of ours: a TLS handshake that stalled, which is final
	case time.Since(t.lastHeard) > t.in.config.RequestTimeout:
		return 0, errors.New("a record stalled halfway for longer than --request-timeout")
	}
	t.returnBuffer()
	return 0, nil
}

func (t *tcpSender) midRecord() bool {
	return t.decoderBytes > 0 || t.midLine && !isJSON(t.server.to.Format)
}

func (t *tcpSender) holdsLargeRecord() bool { return t.decoderBytes > ringbuf.SegmentBytes }

// borrowBuffer switches to large reads for a while. Ten thousand idle connections could not each keep such a buffer.
func (t *tcpSender) borrowBuffer() {
	_ = t.conn.SetReadDeadline(time.Now().Add(bigBufferLease))
	if !t.in.quota.Claim(ringbuf.SegmentBytes, false, 0) {
		return
	}
	if t.big = t.in.config.Budget.Get(ringbuf.SegmentBytes); t.big == nil {
		t.in.quota.Release(ringbuf.SegmentBytes)
	}
}

func (t *tcpSender) returnBuffer() {
	if t.big != nil {
		t.in.config.Budget.Pool.Put(t.big)
		t.in.quota.Release(ringbuf.SegmentBytes)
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
	if err := t.pass.Check(); err != nil {
		return err
	}
	return t.in.stamp(lines, count, &Envelope{Peer: t.conn.RemoteAddr()}, t.commit)
}

func (t *tcpSender) commit(lines []byte, count int) error {
	c := stream.Commitment{Runs: []ringbuf.Run{{Lines: lines, Count: count, Origin: t.origin}}}
	return t.server.to.commitRead(t.server.stopping, c, t)
}

// Invalid counts input that is no record. TCP has no reply, so the log tells.
func (t *tcpSender) Invalid(line int, err error) {
	if t.pass.Check() != nil {
		return
	}
	var invalid invalidInput
	invalid.add(t.in, t.server.to, line, err)
	invalid.commit(t.in, t.server.to)
	t.in.invalidLog.Warn().Err(err).Int("line", line).Stringer("sender", t.conn.RemoteAddr()).
		Msg("invalid input over TCP; /v1/stats counts all of it")
}

// Reserve grants the decoder memory for an unfinished record. While it waits, the sender is held back.
func (t *tcpSender) Reserve(bytes int) bool {
	if !t.in.quota.Claim(bytes, t.decoderBytes+bytes <= ringbuf.SegmentBytes, t.in.config.RequestTimeout) {
		return false
	}
	if !t.in.config.Budget.Reserve(bytes) {
		t.in.quota.Release(bytes)
		return false
	}
	t.decoderBytes += bytes
	return true
}

// Release undoes Reserve.
func (t *tcpSender) Release(bytes int) {
	t.decoderBytes -= bytes
	t.in.config.Budget.Release(bytes)
	t.in.quota.Release(bytes)
}
