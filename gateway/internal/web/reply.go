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
	writeJSON(&ctx.Response, value)
}

func writeJSON[T any](response *fasthttp.Response, value T) {
	response.ResetBody()
	response.Header.SetContentType("application/json")
	if err := json.NewEncoder(response.BodyWriter()).Encode(value); err != nil {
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

// AbandonBody lets the answer reach a client that is still sending.
func AbandonBody(ctx *fasthttp.RequestCtx) {
	if ctx.Request.Header.ContentLength() != 0 && !ctx.IsGet() && !ctx.IsHead() {
		conns.Linger(ctx.Conn())
		ctx.SetConnectionClose()
	}
}
