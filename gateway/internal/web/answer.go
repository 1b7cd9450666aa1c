package web

import (
	"net"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/conns"
)

const (
	partBytes = 24 // a slice's header
	// An answer that is larger than the share keeps memory from the lanes, so its client may stall only this long.
	oversizeStallTime = 2 * time.Second
)

// answer is the body of a response on its way out. fasthttp closes it when the response is over.
type answer struct {
	parts    net.Buffers
	size     int
	giveBack func() // nil unless a ring has lent the parts
	hold     *hold
	deadline time.Time
}

// Send answers with parts, and makes no copy of them.
func Send(ctx *fasthttp.RequestCtx, contentType string, parts ...[]byte) {
	SendLent(ctx, contentType, parts, nil)
}

// SendLent is Send for memory that a ring has lent. giveBack is called when the response is over.
func SendLent(ctx *fasthttp.RequestCtx, contentType string, parts [][]byte, giveBack func()) {
	a := &answer{parts: parts, giveBack: giveBack}
	for _, part := range parts {
		a.size += len(part)
	}
	ctx.SetContentType(contentType)
	ctx.SetBodyStream(a, a.size)
}

// answerOf is nil for an answer so small that the connection has paid for it.
func answerOf(ctx *fasthttp.RequestCtx) *answer {
	response := &ctx.Response
	if !response.IsBodyStream() {
		if len(response.Body()) <= freeBytes {
			return nil
		}
		Send(ctx, string(response.Header.ContentType()), response.SwapBody(nil)) // or the connection would keep the buffer
	}
	return response.BodyStream().(*answer)
}

// answerWith runs a handler, and charges its answer until that is sent. One that can wait may be run twice.
func (s *Server) answerWith(ctx *fasthttp.RequestCtx, handler fasthttp.RequestHandler, canWait bool) {
	var a *answer
	h := &hold{share: s.share, turn: conns.TurnOf(ctx.Conn())}
	fits := h.fit(func() claim {
		handler(ctx)
		if a = answerOf(ctx); a == nil {
			return claim{}
		}
		return claim{bytes: a.size + partBytes*len(a.parts), lent: a.giveBack != nil, urgent: !canWait}
	}, func() {
		ctx.Response.ResetBody()
		a = nil
	})
	switch {
	case !fits:
		refuseForNow(ctx, busyMessage)
	case a == nil:
		h.keepOnly(0)
	default:
		a.hold, a.deadline = h, time.Now().Add(s.options.RequestTimeout)
		_ = ctx.SetWriteDeadline(a.deadline) // only these answers can outgrow a socket's buffer
		h.awaitClient()
	}
}

func (a *answer) Read(p []byte) (int, error) {
	a.hold.awaitClient()
	if a.size > a.hold.share.quota.LargestClaim() && time.Until(a.deadline) > oversizeStallTime {
		_ = a.hold.turn.SetWriteDeadline(time.Now().Add(oversizeStallTime))
	}
	return a.parts.Read(p)
}

func (a *answer) Close() error {
	if a.hold != nil {
		a.hold.keepOnly(0)
	}
	if a.giveBack != nil {
		a.giveBack()
	}
	return nil
}
