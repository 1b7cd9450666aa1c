package web

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// KeepAliveInterval is how often a quiet stream should call Comment, so that proxies keep it open.
	KeepAliveInterval = 15 * time.Second
	eventWriteTimeout = 30 * time.Second
)

// Events is a stream of server-sent events.
type Events struct {
	// Gone is closed when the client hangs up.
	Gone <-chan struct{}
	conn net.Conn
	out  *bufio.Writer
}

// Stream answers with the events that produce sends. The connection leaves
// fasthttp, whose write timeout and shutdown would otherwise span the whole stream.
func Stream(ctx *fasthttp.RequestCtx, produce func(*Events)) {
	if ctx.IsHead() {
		ctx.SetContentType("text/event-stream")
		return
	}
	conn := ctx.Conn()
	ctx.HijackSetNoResponse(true)
	ctx.Hijack(func(net.Conn) {
		gone := make(chan struct{})
		go func() {
			defer close(gone)
			_, _ = io.Copy(io.Discard, conn)
		}()
		events := &Events{Gone: gone, conn: conn, out: bufio.NewWriter(conn)}
		_, _ = events.out.WriteString("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nCache-Control: no-store\r\nX-Accel-Buffering: no\r\nConnection: close\r\n\r\n")
		_ = conn.SetWriteDeadline(time.Now().Add(eventWriteTimeout))
		produce(events)
	})
}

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
	return err == nil && e.conn.SetWriteDeadline(time.Now().Add(KeepAliveInterval+eventWriteTimeout)) == nil
}
