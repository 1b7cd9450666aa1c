package gateway

import (
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
)

// addProtocolRoutes adds the routes on which other shippers' own protocols come in.
func (g *Gateway) addProtocolRoutes(routes map[string]web.Route) {
	for _, path := range []string{"/telegraf", "/write", "/api/v2/write"} {
		routes[path] = web.Route{Post: g.handleTelegraf}
	}
	routes["/ping"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) { ctx.SetStatusCode(fasthttp.StatusNoContent) }}
	routes["/query"] = web.Route{Post: handleInfluxQuery}
	routes["/v1/logs"] = web.Route{Post: g.handleOTLP}
}

// logInvalid is for senders that show their users little or nothing of a 2xx answer.
func (g *Gateway) logInvalid(ctx *fasthttp.RequestCtx, receipt Receipt) {
	if len(receipt.Errors) > 0 {
		g.invalidLog.Warn().Str("error", receipt.Errors[0].Error).Int("line", receipt.Errors[0].Line).
			Int("invalid", receipt.Invalid).Bytes("route", ctx.Path()).Stringer("sender", ctx.RemoteAddr()).
			Msg("invalid input in a request; /v1/stats counts all of it")
	}
}
