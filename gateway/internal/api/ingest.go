package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/stats"
)

func (h *handlers) handleIngest(ctx *fasthttp.RequestCtx) {
	to, err := h.targetOf(ctx)
	if err != nil {
		h.refuse(ctx, err)
		return
	}
	format, noHeader, err := requestFormat(ctx, to)
	if err != nil {
		h.refuse(ctx, err)
		return
	}
	read, err := intake.InCharset(charsetOf(ctx), intake.ReaderOf(format, noHeader))
	if err != nil {
		h.refuse(ctx, err)
		return
	}
	receipt, err := h.admitTo(ctx, to, read, false)
	switch {
	case err != nil:
		h.refuse(ctx, err)
	case receipt.Invalid == 0:
		// The usual answer is written by hand: encoding/json would be a tenth of a small request's cost.
		var buf [64]byte
		answer := strconv.AppendInt(append(buf[:0], `{"accepted":`...), int64(receipt.Accepted), 10)
		ctx.SetStatusCode(fasthttp.StatusAccepted)
		ctx.SetContentType("application/json")
		ctx.SetBody(append(answer, `,"invalid":0,"errors":[]}`+"\n"...))
	case receipt.Accepted == 0:
		web.JSON(ctx, fasthttp.StatusBadRequest, emptyReceipt{receipt, formatHint(format)})
	default:
		web.JSON(ctx, fasthttp.StatusAccepted, receipt)
	}
}

// admitRequest is for a protocol with a format of its own.
func (h *handlers) admitRequest(ctx *fasthttp.RequestCtx, read intake.Reader, swells bool) (stats.Receipt, error) {
	to, err := h.targetOf(ctx)
	if err != nil {
		return stats.Receipt{}, err
	}
	return h.admitTo(ctx, to, read, swells)
}

func (h *handlers) admitTo(ctx *fasthttp.RequestCtx, to *intake.Target, read intake.Reader, swells bool) (stats.Receipt, error) {
	length := ctx.Request.Header.ContentLength()
	var body io.Reader = http.NoBody
	if stream := ctx.RequestBodyStream(); stream != nil {
		body = &wholeBody{stream: stream, leftBytes: length}
	}
	planned, err := intake.NewBody(body, length, ctx.Request.Header.ContentEncoding())
	if err != nil {
		return stats.Receipt{}, err
	}
	planned.Swells = swells
	planned.Envelope = intake.Envelope{Header: &ctx.Request.Header, Peer: ctx.RemoteAddr()}
	return h.Intake.Admit(to, planned, read)
}

// logInvalid is for senders that show their users little or nothing of a 2xx answer.
func (h *handlers) logInvalid(ctx *fasthttp.RequestCtx, receipt stats.Receipt) {
	if len(receipt.Errors) > 0 {
		h.invalidLog.Warn().Str("error", receipt.Errors[0].Error).Int("line", receipt.Errors[0].Line).
			Int("invalid", receipt.Invalid).Bytes("route", ctx.Path()).Stringer("sender", ctx.RemoteAddr()).
			Msg("invalid input in a request; /v1/stats counts all of it")
	}
}

// wholeBody fails if the client hangs up before Content-Length, which fasthttp reports as a clean end.
type wholeBody struct {
	stream    io.Reader
	leftBytes int   // negative if chunked
	end       error // kept, since a chunked stream would read on into the next request
}

func (b *wholeBody) Read(p []byte) (int, error) {
	if b.end != nil {
		return 0, b.end
	}
	n, err := b.stream.Read(p)
	b.leftBytes -= n
	if err == io.EOF && b.leftBytes > 0 {
		err = io.ErrUnexpectedEOF
	}
	b.end = err
	return n, err
}

func (h *handlers) refuse(ctx *fasthttp.RequestCtx, err error) {
	switch rejected, isRejection := errors.AsType[*stream.Rejection](err); {
	case isRejection: // its body has been read, so the connection can stay
		ctx.Response.Header.Set("Retry-After", strconv.Itoa(rejected.WaitSeconds()))
		web.Problem(ctx, fasthttp.StatusTooManyRequests, err.Error())
	case errors.Is(err, intake.ErrBusy), errors.Is(err, stream.ErrClosed), errors.As(err, new(stream.Unstored)):
		ctx.Response.Header.Set("Retry-After", "1")
		web.Refuse(ctx, fasthttp.StatusServiceUnavailable, err.Error())
	case errors.Is(err, errNoStream), errors.Is(err, stream.ErrUnread):
		web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
	case errors.Is(err, errOtherStream):
		web.Refuse(ctx, fasthttp.StatusForbidden, err.Error())
	case errors.Is(err, stream.ErrTooLarge):
		web.Refuse(ctx, fasthttp.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, intake.ErrEncoding), errors.Is(err, intake.ErrCharset), errors.Is(err, intake.ErrMessagePack):
		web.Refuse(ctx, fasthttp.StatusUnsupportedMediaType, err.Error())
	case errors.Is(err, decode.ErrNoHeader):
		web.Refuse(ctx, fasthttp.StatusBadRequest, err.Error()+" (in a request, ?no-header)")
	case web.IsTimeout(err):
		web.Refuse(ctx, fasthttp.StatusRequestTimeout, web.Stalled(h.RequestTimeout))
	default:
		web.Refuse(ctx, fasthttp.StatusBadRequest, err.Error())
	}
}
