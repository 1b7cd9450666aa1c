package coordinator

import (
	"errors"
	"io"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/dashboard"
	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/gateway/internal/skyroutes"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	deltasPath = "/v1/deltas"
	sitePath   = "/v1/sites/"
	// decodedTimes is about how many times its size a message takes while it is read.
	decodedTimes = 4
)

type sitesAnswer struct {
	Sites []skyline.SiteStatus `json:"sites"`
}

func (c *Coordinator) routes() map[string]web.Route {
	ok := web.Route{Scope: access.Probe, Vital: true, Get: func(ctx *fasthttp.RequestCtx) { ctx.SetBodyString("ok\n") }}
	routes := map[string]web.Route{
		deltasPath:              {Post: web.Admitting(c.handleDeltas), Scope: access.Ingest},
		"/v1/sites":             {Get: func(ctx *fasthttp.RequestCtx) { web.JSON(ctx, fasthttp.StatusOK, sitesAnswer{c.merger.Sites(c.now())}) }},
		sitePath + web.Wildcard: {Delete: c.handleRetire},
		"/v1/diagnosis":         {Vital: true, Get: func(ctx *fasthttp.RequestCtx) { web.JSON(ctx, fasthttp.StatusOK, c.doctor.Diagnosis()) }},
		"/metrics":              {Get: c.handleMetrics, Vital: true},
		"/":                     {Get: c.handleReady},
		"/healthz":              ok,
		"/readyz":               {Get: c.handleReady, Scope: access.Probe, Vital: true},
	}
	skyroutes.Add(routes, c.merger)
	dashboard.Add(routes)
	return routes
}

func (c *Coordinator) handleReady(ctx *fasthttp.RequestCtx) {
	if err := c.source.ready(); err != nil {
		web.Refuse(ctx, fasthttp.StatusServiceUnavailable, err.Error())
		return
	}
	ctx.SetBodyString("ok\n")
}

func (c *Coordinator) handleRetire(ctx *fasthttp.RequestCtx) {
	switch err := c.merger.Retire(c.now(), strings.TrimPrefix(string(ctx.Path()), sitePath)); {
	case errors.Is(err, skyline.ErrNoSite):
		web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
	case err != nil:
		web.Refuse(ctx, fasthttp.StatusConflict, err.Error())
	default:
		ctx.SetStatusCode(fasthttp.StatusNoContent)
	}
}

func (c *Coordinator) handleDeltas(ctx *fasthttp.RequestCtx) {
	length := ctx.Request.Header.ContentLength()
	switch {
	case length <= 0:
		c.refuse(ctx, fasthttp.StatusLengthRequired, "a site's message needs a Content-Length")
		return
	case length > c.intake.LargestClaim()/decodedTimes:
		c.refuse(ctx, fasthttp.StatusRequestEntityTooLarge, "the message is too large for the coordinator's --max-memory; raise it")
		return
	case !c.intake.Claim(length*decodedTimes, length < 1<<16, 5*time.Second):
		c.refuse(ctx, fasthttp.StatusServiceUnavailable, "the memory for messages is in use; raise the coordinator's --max-memory")
		return
	}
	defer c.intake.Release(length * decodedTimes)

	text := make([]byte, length)
	_, err := io.ReadFull(ctx.RequestBodyStream(), text)
	if err == nil {
		text, err = c.merger.Receive(c.now(), text)
	}
	switch {
	case errors.Is(err, skyline.ErrMismatch):
		c.refuse(ctx, fasthttp.StatusConflict, err.Error())
	case err != nil:
		c.refuse(ctx, fasthttp.StatusBadRequest, err.Error())
	default:
		ctx.Success("application/json", text)
	}
}

func (c *Coordinator) refuse(ctx *fasthttp.RequestCtx, status int, message string) {
	c.refusalLog.Warn().Str("cause", message).Stringer("sender", ctx.RemoteAddr()).Msg("a site's message was refused")
	web.Refuse(ctx, status, message)
}

func (c *Coordinator) handleMetrics(ctx *fasthttp.RequestCtx) {
	ctx.SetContentType(prom.ContentType)
	page, state, sites := prom.Page{Out: ctx}, c.merger.Current(), c.merger.Sites(c.now())
	page.Single("skyline_records", "Records on the skyline.", float64(len(state.Records)))
	page.Single("skyline_exact", "0 while the skyline's window lacks records.", prom.OneIf(state.Exact))
	for _, family := range []struct {
		name, help string
		value      func(skyline.SiteStatus) float64
	}{
		{"site_up", "1 while the site is heard from.", func(s skyline.SiteStatus) float64 { return prom.OneIf(s.State == "live") }},
		{"site_lag_seconds", "How far the site is behind the foremost.", func(s skyline.SiteStatus) float64 { return s.LagSeconds }},
		{"site_records_total", "Records that the site has sent.", func(s skyline.SiteStatus) float64 { return float64(s.RecordsSent) }},
	} {
		page.Family(family.name, family.help)
		for _, site := range sites {
			page.Value(family.name, family.value(site), "site", site.Site)
		}
	}
	page.Findings(c.doctor.Diagnosis().Findings)
	page.Process(c.program)
}
