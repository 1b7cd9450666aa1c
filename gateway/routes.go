package gateway

import (
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/dashboard"
	"github.com/tidegate/tidegate/gateway/internal/skyroutes"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
)

func (g *Gateway) routes() map[string]web.Route {
	ingest := web.Route{Get: g.handleReady, Post: g.handleIngest}
	routes := map[string]web.Route{
		"/":          ingest, // where a shipper posts if it is given only an address
		"/v1/ingest": ingest,
		"/v1/stats":  {Get: func(ctx *fasthttp.RequestCtx) { web.JSON(ctx, fasthttp.StatusOK, g.Stats()) }},
		"/v1/window": {Get: g.handleWindow},
		"/metrics":   {Get: func(ctx *fasthttp.RequestCtx) { g.handleMetrics(ctx); g.writeQueryMetrics(ctx) }},
		"/healthz":   {Get: func(ctx *fasthttp.RequestCtx) { ctx.SetBodyString("ok\n") }},
		"/readyz":    {Get: g.handleReady},
	}
	g.addProtocolRoutes(routes)
	g.addQueryRoutes(routes)
	for _, l := range slices.Backward(g.lanes) {
		if source, ok := l.processor.(skyroutes.Source); ok {
			skyroutes.Add(routes, source)
		}
	}
	dashboard.AddLatest(routes, g.pinWindow)
	dashboard.Add(routes)
	return routes
}

func (g *Gateway) handleReady(ctx *fasthttp.RequestCtx) {
	if g.closing.Load() {
		ctx.Error("shutting down\n", fasthttp.StatusServiceUnavailable)
		return
	}
	if err := g.checkBrokers(); err != nil {
		ctx.Error(err.Error()+"\n", fasthttp.StatusServiceUnavailable)
		return
	}
	ctx.SetBodyString("ready\n")
}

func (g *Gateway) handleWindow(ctx *fasthttp.RequestCtx) {
	window, unpin, err := g.pinWindow(string(ctx.QueryArgs().Peek("lane")))
	if err != nil {
		web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
		return
	}
	lines := make(net.Buffers, len(window.Runs))
	for i, run := range window.Runs {
		lines[i] = run.Lines
	}
	ctx.SetContentType("application/x-ndjson")
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	ctx.SetBodyStream(pinnedBody{&lines, unpin}, window.Bytes())
}

// pinWindow lends out the window zone of a lane; no name means the first.
func (g *Gateway) pinWindow(name string) (window *ringbuf.Batch, unpin func(), err error) {
	var names []string
	for _, l := range g.currentLanes() {
		if name == "" || name == l.name {
			window, unpin = l.pinWindow()
			return window, unpin, nil
		}
		names = append(names, l.name)
	}
	return nil, nil, fmt.Errorf("no such lane; there are %q", names)
}

// pinnedBody is sent straight from the ring. fasthttp closes it when the response is over.
type pinnedBody struct {
	io.Reader
	unpin func()
}

func (b pinnedBody) Close() error {
	b.unpin()
	return nil
}
