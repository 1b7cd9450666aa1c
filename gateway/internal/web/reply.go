package web

import (
	"encoding/json"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/conns"
)

type problem struct {
	Error string `json:"error"`
}

// JSON answers with value.
func JSON[T any](ctx *fasthttp.RequestCtx, status int, value T) {
	ctx.SetStatusCode(status)
	ctx.ResetBody()
	ctx.SetContentType("application/json")
	if err := json.NewEncoder(ctx).Encode(value); err != nil {
		panic(err) // only a type of ours that cannot be encoded
	}
}

// Problem answers {"error":message}.
func Problem(ctx *fasthttp.RequestCtx, status int, message string) {
	JSON(ctx, status, problem{message})
}

// Refuse is Problem for a request whose body may not have been read.
func Refuse(ctx *fasthttp.RequestCtx, status int, message string) {
	AbandonBody(ctx)
	Problem(ctx, status, message)
}

func refuseForNow(ctx *fasthttp.RequestCtx, message string) {
	ctx.Response.Header.Set("Retry-After", "1")
	Refuse(ctx, fasthttp.StatusServiceUnavailable, message)
}

// AbandonBody lets the answer reach a client that is still sending.
func AbandonBody(ctx *fasthttp.RequestCtx) {
	if ctx.Request.Header.ContentLength() != 0 && !ctx.IsGet() && !ctx.IsHead() {
		conns.TurnOf(ctx.Conn()).Linger()
		ctx.SetConnectionClose()
	}
}
