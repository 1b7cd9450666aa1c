package api

import (
	"time"

	"github.com/rs/zerolog"
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/dashboard"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/queryhost"
	"github.com/tidegate/tidegate/gateway/internal/skyroutes"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/stats"
)

// Parts are what the handlers work on.
type Parts struct {
	Intake         *intake.Intake
	Targets        []*intake.Target // the first is the default
	Guard          *access.Guard
	Queries        *queryhost.Host
	Skyline        skyroutes.Source // nil without one
	Lanes          func() []*lane.Lane
	Stats          func() stats.Gateway
	Doctor         *diagnosis.Doctor
	Program        stats.Program
	Ready          func() error
	RequestTimeout time.Duration
	Log            zerolog.Logger
}

type handlers struct {
	Parts
	invalidLog zerolog.Logger
}

// Routes is the table of routes, by path.
func Routes(parts Parts) map[string]web.Route {
	h := &handlers{Parts: parts, invalidLog: web.Occasional(parts.Log)}
	ingest := web.Route{Scope: access.Ingest, Get: h.handleReady, Post: web.Admitting(h.handleIngest)}
	influx := web.Route{Scope: access.Ingest, Post: web.Admitting(h.handleTelegraf), Restate: restateForTelegraf}
	routes := map[string]web.Route{
		"/healthz": {Scope: access.Probe, Vital: true, Get: func(ctx *fasthttp.RequestCtx) { ctx.SetBodyString("ok\n") }},
		"/readyz":  {Scope: access.Probe, Vital: true, Get: h.handleReady},

		"/":                             ingest, // where a shipper posts if it is given only an address
		ingestPath:                      ingest,
		ingestPath + "/" + web.Wildcard: ingest,
		"/v1/logs":                      {Scope: access.Ingest, Post: web.Admitting(h.handleOTLP), Restate: restateAsOTLP},
		"/telegraf":                     influx,
		"/write":                        influx,
		"/api/v2/write":                 influx,
		"/query":                        {Scope: access.Ingest, Post: web.Reading(maxInfluxQueryBytes, handleInfluxQuery)},
		"/ping":                         {Scope: access.Probe, Get: handleInfluxPing},
		"/health":                       {Scope: access.Probe, Get: h.handleInfluxHealth},

		"/v1/stats":     {Get: func(ctx *fasthttp.RequestCtx) { web.JSON(ctx, fasthttp.StatusOK, h.Stats()) }},
		"/v1/diagnosis": {Vital: true, Get: func(ctx *fasthttp.RequestCtx) { web.JSON(ctx, fasthttp.StatusOK, h.Doctor.Diagnosis()) }},
		"/v1/trace":     {Get: h.handleTrace},
		"/v1/tail":      {Get: h.handleTail},
		"/v1/window":    {Get: h.handleWindow},
		"/metrics":      {Vital: true, Get: h.handleMetrics},

		queriesPath:            {Get: h.handleQueryList, Post: web.Reading(maxQueryBodyBytes, h.handleNewQuery)},
		queryPath:              {Get: h.handleQuery, Delete: h.handleDeleteQuery},
		queryPath + "/results": {Get: h.handleResults},
	}
	if h.Skyline != nil {
		skyroutes.Add(routes, h.Skyline)
	}
	dashboard.AddLatest(routes, h.pinWindow)
	dashboard.AddRows(routes, h.Queries.Registry())
	dashboard.AddHistory(routes, h.Doctor)
	dashboard.Add(routes)
	return routes
}

func (h *handlers) handleReady(ctx *fasthttp.RequestCtx) {
	if err := h.Ready(); err != nil {
		ctx.Error(err.Error()+"\n", fasthttp.StatusServiceUnavailable)
		return
	}
	ctx.SetBodyString("ready\n")
}
