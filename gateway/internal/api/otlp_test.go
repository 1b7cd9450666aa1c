package api

import (
	"bytes"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
)

func TestOTLPAsksForARetry(t *testing.T) {
	for status, want := range map[int]int{408: 503, 429: 429, 500: 503, 503: 503} {
		var ctx fasthttp.RequestCtx
		if status == want {
			ctx.Response.Header.Set("Retry-After", "1")
		}
		web.Refuse(&ctx, status, "later")
		ctx.Request.Header.SetContentType("application/x-protobuf")
		restateAsOTLP(&ctx, "later")
		if r := &ctx.Response; r.StatusCode() != want || string(r.Header.Peek("Retry-After")) != "1" || !bytes.HasSuffix(r.Body(), []byte("\x12\x05later")) {
			t.Errorf("%d became %q", status, r)
		}
	}
}
