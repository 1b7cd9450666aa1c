package web

import (
	"fmt"
	"io"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/conns"
)

// Poster answers POST. Its two makers are the two ways in which a body is charged.
type Poster struct {
	admitting fasthttp.RequestHandler
	reading   func(ctx *fasthttp.RequestCtx, body []byte)
	maxBytes  int
}

// Admitting is for a handler that gets the body as a stream, and charges it to the memory for intake as it reads.
func Admitting(handler fasthttp.RequestHandler) *Poster { return &Poster{admitting: handler} }

// Reading is for a handler that is given the whole body, of up to maxBytes.
func Reading(maxBytes int, handler func(ctx *fasthttp.RequestCtx, body []byte)) *Poster {
	return &Poster{reading: handler, maxBytes: maxBytes}
}

func (s *Server) post(ctx *fasthttp.RequestCtx, p *Poster) {
	if p.admitting != nil {
		p.admitting(ctx)
		if response := &ctx.Response; len(response.Body()) > freeBytes { // checked here, since this is the hot path
			s.answerWith(ctx, func(*fasthttp.RequestCtx) {}, false)
		}
		return
	}
	h := &hold{share: s.share, turn: conns.TurnOf(ctx.Conn())}
	defer h.keepOnly(0)
	if body, ok := s.readBody(ctx, h, p.maxBytes); ok {
		s.answerWith(ctx, func(ctx *fasthttp.RequestCtx) { p.reading(ctx, body) }, false)
		s.beginStream(ctx)
	}
}

// readBody answers the request itself if there is no whole body to be had.
func (s *Server) readBody(ctx *fasthttp.RequestCtx, h *hold, maxBytes int) (_ []byte, ok bool) {
	tooLarge := fmt.Sprintf("the body is too long: this route takes up to %d bytes", maxBytes)
	length, stream := ctx.Request.Header.ContentLength(), ctx.RequestBodyStream()
	size := length
	if length < 0 { // chunked
		size = maxBytes + 1
	}
	switch {
	case stream == nil:
		return nil, true
	case length > maxBytes:
		Refuse(ctx, fasthttp.StatusRequestEntityTooLarge, tooLarge)
		return nil, false
	case size > freeBytes && !h.take(claim{bytes: size}, sharePatience):
		refuseForNow(ctx, busyMessage)
		return nil, false
	}
	body := make([]byte, 0, size)
	var err error
	for err == nil && len(body) < size {
		h.awaitClient()
		var n int
		n, err = stream.Read(body[len(body):size])
		body = body[:len(body)+n]
	}
	h.keepOnly(size)
	switch {
	case IsTimeout(err):
		Refuse(ctx, fasthttp.StatusRequestTimeout, Stalled(s.options.RequestTimeout))
	case err != nil && err != io.EOF, len(body) < length:
		Refuse(ctx, fasthttp.StatusBadRequest, "the request was cut short")
	case len(body) > maxBytes:
		Refuse(ctx, fasthttp.StatusRequestEntityTooLarge, tooLarge)
	default:
		ok = true
	}
	return body, ok
}
