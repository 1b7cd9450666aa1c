package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
)

var (
	errEncoding = errors.New("unknown Content-Encoding; use gzip or none")
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

func (g *Gateway) handleIngest(ctx *fasthttp.RequestCtx) {
	receipt, err := g.admitRequest(ctx, nil)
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
		web.JSON(ctx, fasthttp.StatusBadRequest, receipt)
	default:
		web.JSON(ctx, fasthttp.StatusAccepted, receipt)
	}
}

func (g *Gateway) admitRequest(ctx *fasthttp.RequestCtx, read reader) (Receipt, error) {
	length := ctx.Request.Header.ContentLength()
	var body io.Reader = http.NoBody
	if stream := ctx.RequestBodyStream(); stream != nil {
		body = &wholeBody{stream, length}
	}
	switch encoding := ctx.Request.Header.ContentEncoding(); {
	case len(encoding) == 0 || length == 0 || bytes.EqualFold(encoding, []byte("identity")):
		return g.admit(body, max(length, 0), read)
	case bytes.EqualFold(encoding, []byte("gzip")) || bytes.EqualFold(encoding, []byte("x-gzip")):
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		if err := reader.Reset(body); err != nil {
			return Receipt{}, err
		}
		return g.admit(reader, max(length, 0), read)
	}
	return Receipt{}, errEncoding
}

// wholeBody fails if the client hangs up before Content-Length, which fasthttp reports as a clean end.
type wholeBody struct {
	stream    io.Reader
	leftBytes int // negative if chunked
}

func (b *wholeBody) Read(p []byte) (int, error) {
	n, err := b.stream.Read(p)
	if b.leftBytes -= n; err == io.EOF && b.leftBytes > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (g *Gateway) refuse(ctx *fasthttp.RequestCtx, err error) {
	switch {
	case errors.Is(err, errBusy), errors.Is(err, errClosed):
		ctx.Response.Header.Set("Retry-After", "1")
		web.Refuse(ctx, fasthttp.StatusServiceUnavailable, err.Error())
	case errors.Is(err, errTooLarge):
		web.Refuse(ctx, fasthttp.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, errEncoding):
		web.Refuse(ctx, fasthttp.StatusUnsupportedMediaType, err.Error())
	case web.IsTimeout(err):
		web.Refuse(ctx, fasthttp.StatusRequestTimeout, web.Stalled(g.config.RequestTimeout))
	default:
		web.Refuse(ctx, fasthttp.StatusBadRequest, fmt.Sprintf("the body is cut short or does not match its Content-Encoding: %v", err))
	}
}
