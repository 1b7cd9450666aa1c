package web

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/valyala/fasthttp"
)

const (
	// KeepAliveInterval is how often a quiet stream should call Comment, so that proxies keep it open.
	KeepAliveInterval = 15 * time.Second
	eventWriteTimeout = 30 * time.Second
	eventPieceBytes   = 64 << 10
	// streamBytes covers the buffers and the two goroutines of a stream.
	streamBytes = 24 << 10
)

// Events is a stream of server-sent events.
type Events struct {
	// Gone is closed when the client hangs up.
	Gone <-chan struct{}

	hold         *hold
	lastingBytes int
	out          *bufio.Writer
}

// Stream answers with the events that produce sends, which needs lastingBytes for as long as it runs. The
// connection leaves fasthttp, whose write timeout and shutdown would otherwise span the whole stream.
func Stream(ctx *fasthttp.RequestCtx, lastingBytes int, produce func(*Events)) {
	if ctx.IsHead() {
		ctx.SetContentType("text/event-stream")
		return
	}
	ctx.SetUserValue(streamKey{}, &wantedStream{lastingBytes + streamBytes, produce})
}

type streamKey struct{}

type wantedStream struct {
	lastingBytes int
	produce      func(*Events)
}

// beginStream does what a handler has asked for with Stream, if anything.
func (s *Server) beginStream(ctx *fasthttp.RequestCtx) {
	wanted, ok := ctx.UserValue(streamKey{}).(*wantedStream)
	if !ok {
		return
	}
	turn := conns.TurnOf(ctx.Conn())
	h := &hold{share: s.share, turn: turn}
	if !h.take(claim{bytes: wanted.lastingBytes, lasting: true}, 0) {
		refuseForNow(ctx, busyMessage)
		return
	}
	turn.OnClose(func() { h.keepOnly(0) })
	ctx.HijackSetNoResponse(true)
	ctx.Hijack(func(net.Conn) {
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			_, _ = io.Copy(io.Discard, turn)
		}()
		events := &Events{Gone: gone, hold: h, lastingBytes: wanted.lastingBytes, out: bufio.NewWriter(eventWriter{h})}
		_, _ = events.out.WriteString("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-store\r\nX-Accel-Buffering: no\r\nConnection: close\r\n\r\n")
		wanted.produce(events)
	})
}

// eventWriter writes in pieces, so that a slow client can be told from one that has stalled.
type eventWriter struct{ hold *hold }

func (w eventWriter) Write(p []byte) (written int, err error) {
	for err == nil && written < len(p) {
		w.hold.awaitClient()
		_ = w.hold.turn.SetWriteDeadline(time.Now().Add(eventWriteTimeout))
		var n int
		n, err = w.hold.turn.Write(p[written:min(written+eventPieceBytes, len(p))])
		written += n
	}
	return written, err
}

// Load charges, until the next Flush, the bytes that load says it holds. If there is no room, it calls drop,
// waits for room and calls load again. After false, the stream must end.
func (e *Events) Load(load func() (bytes int), drop func()) bool {
	return e.hold.fit(func() claim { return claim{bytes: load()} }, drop)
}

// Abort cuts the client off. It does not block, and any goroutine may call it.
func (e *Events) Abort() { e.hold.turn.Abort() }

// Send adds an event, of the default type if name is empty. Its data is the parts together: JSON on one line.
func (e *Events) Send(name string, parts ...[]byte) {
	if name != "" {
		_, _ = e.out.WriteString("event: " + name + "\n")
	}
	_, _ = e.out.WriteString("data: ")
	for _, part := range parts {
		// A carriage return is white space in JSON, but would end the line here.
		for piece := range bytes.SplitSeq(part, []byte("\r")) {
			_, _ = e.out.Write(piece) // Flush reports it
		}
	}
	_, _ = e.out.WriteString("\n\n")
}

// ID numbers the next event. A client that reconnects sends the last one back as Last-Event-ID.
func (e *Events) ID(id uint64) { _, _ = e.out.WriteString("id: " + strconv.FormatUint(id, 10) + "\n") }

// Comment adds a line that clients ignore.
func (e *Events) Comment() { _, _ = e.out.WriteString(":\n\n") }

// Flush sends what was added, and reports whether the client still takes it.
func (e *Events) Flush() bool {
	err := e.out.Flush()
	e.hold.keepOnly(e.lastingBytes)
	return err == nil
}
