package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/web"
)

func (g *Gateway) handleIngest(ctx *fasthttp.RequestCtx) {
	format, noHeader, err := g.requestFormat(ctx)
	if err != nil {
		g.refuse(ctx, err)
		return
	}
	receipt, err := g.admitRequest(ctx, readerOf(format, noHeader))
	switch {
	case err != nil:
		g.refuse(ctx, err)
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

func (g *Gateway) admitRequest(ctx *fasthttp.RequestCtx, read reader) (Receipt, error) {
	length := ctx.Request.Header.ContentLength()
	var body io.Reader = http.NoBody
	if stream := ctx.RequestBodyStream(); stream != nil {
		body = &wholeBody{stream: stream, leftBytes: length}
	}
	encoding := ctx.Request.Header.ContentEncoding()
	if len(encoding) == 0 || length == 0 || bytes.EqualFold(encoding, []byte("identity")) {
		return g.admit(requestBody{source: body, sizeBytes: max(length, 0), guessed: length < 0}, read)
	}
	packed, err := packedBody(body, length, encoding)
	if err != nil {
		return Receipt{}, err
	}
	return g.admit(packed, read)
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
	if b.leftBytes -= n; err == io.EOF && b.leftBytes > 0 {
		err = io.ErrUnexpectedEOF
	}
	b.end = err
	return n, err
}

func (g *Gateway) refuse(ctx *fasthttp.RequestCtx, err error) {
	switch rejected, isRejection := errors.AsType[*rejection](err); {
	case isRejection: // its body has been read, so the connection can stay
		ctx.Response.Header.Set("Retry-After", strconv.Itoa(rejected.waitSeconds()))
		web.Problem(ctx, fasthttp.StatusTooManyRequests, err.Error())
	case errors.Is(err, errBusy), errors.Is(err, errClosed), errors.Is(err, journal.ErrUnavailable):
		ctx.Response.Header.Set("Retry-After", "1")
		web.Refuse(ctx, fasthttp.StatusServiceUnavailable, err.Error())
	case errors.Is(err, errTooLarge):
		web.Refuse(ctx, fasthttp.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, errEncoding):
		web.Refuse(ctx, fasthttp.StatusUnsupportedMediaType, err.Error())
	case errors.Is(err, errMessagePack):
		g.invalidLog.Warn().Err(err).Stringer("sender", ctx.RemoteAddr()).Msg("a request was refused")
		web.Refuse(ctx, fasthttp.StatusUnsupportedMediaType, err.Error())
	case errors.Is(err, decode.ErrNoHeader):
		web.Refuse(ctx, fasthttp.StatusBadRequest, err.Error()+" (in a request, ?no-header)")
	case web.IsTimeout(err):
		web.Refuse(ctx, fasthttp.StatusRequestTimeout, web.Stalled(g.config.RequestTimeout))
	default:
		web.Refuse(ctx, fasthttp.StatusBadRequest, err.Error())
	}
}
