package api

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/otlp"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/stats"
)

// Values of google.rpc.Code.
const (
	rpcInvalidArgument   = 3
	rpcPermissionDenied  = 7
	rpcResourceExhausted = 8
	rpcUnavailable       = 14
	rpcUnauthenticated   = 16
)

func otlpEncoding(ctx *fasthttp.RequestCtx) (_ otlp.Encoding, known bool) {
	mediaType, _, _ := mime.ParseMediaType(string(ctx.Request.Header.ContentType()))
	if mediaType == "application/x-protobuf" || mediaType == "application/protobuf" {
		return otlp.Protobuf{}, true
	}
	return otlp.JSON{}, mediaType == "application/json"
}

func (h *handlers) handleOTLP(ctx *fasthttp.RequestCtx) {
	encoding, known := otlpEncoding(ctx)
	if !known {
		web.Refuse(ctx, fasthttp.StatusUnsupportedMediaType, "set Content-Type to application/x-protobuf or application/json")
		return
	}
	read, err := intake.InCharset(charsetOf(ctx), func(body io.Reader, options decode.Options, out decode.Output) error {
		return otlp.Read(body, encoding, options, out)
	})
	var receipt stats.Receipt
	if err == nil {
		receipt, err = h.admitRequest(ctx, read, true)
	}
	if err != nil {
		if errors.Is(err, otlp.ErrSwollen) {
			web.Refuse(ctx, fasthttp.StatusRequestEntityTooLarge, err.Error())
		} else {
			h.refuse(ctx, err)
		}
		return
	}
	h.logInvalid(ctx, receipt)
	var message string
	if len(receipt.Errors) > 0 {
		message = fmt.Sprintf("log record %d: %s", receipt.Errors[0].Line, receipt.Errors[0].Error)
	}
	ctx.SetContentType(encoding.ContentType())
	ctx.SetBody(encoding.Success(receipt.Invalid, strings.ToValidUTF8(message, "?")))
}

// restateAsOTLP rewrites the refusal in ctx. Exporters drop a batch after 408 or 500, so those become 503.
func restateAsOTLP(ctx *fasthttp.RequestCtx, cause string) {
	encoding, _ := otlpEncoding(ctx)
	code := rpcInvalidArgument
	switch status := ctx.Response.StatusCode(); {
	case status == fasthttp.StatusTooManyRequests || status == fasthttp.StatusRequestEntityTooLarge:
		code = rpcResourceExhausted
	case status == fasthttp.StatusUnauthorized:
		code = rpcUnauthenticated
	case status == fasthttp.StatusForbidden:
		code = rpcPermissionDenied
	case status == fasthttp.StatusRequestTimeout || status >= fasthttp.StatusInternalServerError:
		code = rpcUnavailable
		ctx.SetStatusCode(fasthttp.StatusServiceUnavailable)
		if len(ctx.Response.Header.Peek("Retry-After")) == 0 {
			ctx.Response.Header.Set("Retry-After", "1")
		}
	}
	ctx.SetContentType(encoding.ContentType())
	ctx.SetBody(encoding.Status(code, cause))
}
