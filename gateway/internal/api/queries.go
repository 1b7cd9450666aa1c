package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/queryhost"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks/query"
)

const (
	queriesPath = "/v1/queries"
	queryPath   = queriesPath + "/" + web.Wildcard
	// maxQueryBodyBytes has room for the longest query with each byte escaped.
	maxQueryBodyBytes = 6*query.MaxTextBytes + 1<<10
	queryBodyForm     = `send {"name":"errors","sql":"SELECT * FROM events WHERE level = 'error'"}`
)

type explanation struct {
	Plan      string            `json:"plan"`
	Operators query.Explanation `json:"operators"`
}

func (h *handlers) handleQueryList(ctx *fasthttp.RequestCtx) {
	web.JSON(ctx, fasthttp.StatusOK, map[string][]queries.Status{"queries": h.Queries.Registry().List()})
}

func (h *handlers) handleNewQuery(ctx *fasthttp.RequestCtx, body []byte) {
	var posted struct {
		Name string `json:"name"`
		SQL  string `json:"sql"`
	}
	if !utf8.Valid(body) {
		web.Problem(ctx, fasthttp.StatusBadRequest, "the body is not UTF-8; send it as that")
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&posted) != nil || decoder.More() || posted.SQL == "" {
		web.Problem(ctx, fasthttp.StatusBadRequest, `the body must be one JSON object with "sql", an optional "name" and nothing else; `+queryBodyForm)
		return
	}
	if graph, err := h.Queries.Registry().Explain(posted.SQL); graph != nil {
		web.JSON(ctx, fasthttp.StatusOK, explanation{graph.String(), graph})
		return
	} else if err != nil && !errors.Is(err, query.ErrTooLong) {
		web.Problem(ctx, fasthttp.StatusBadRequest, err.Error())
		return
	}
	if wantsEvents(ctx) && posted.Name == "" {
		h.runTemporary(ctx, posted.SQL)
		return
	}
	switch status, err := h.Queries.Add(queries.Definition{Name: posted.Name, SQL: posted.SQL}); {
	case err == nil:
		ctx.Response.Header.Set("Location", queriesPath+"/"+url.PathEscape(status.Name))
		web.JSON(ctx, fasthttp.StatusCreated, status)
	case errors.Is(err, query.ErrNameTaken), errors.Is(err, queries.ErrTooMany):
		web.Problem(ctx, fasthttp.StatusConflict, err.Error())
	case errors.Is(err, query.ErrTooLong):
		web.Problem(ctx, fasthttp.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, queries.ErrClosed), errors.Is(err, queryhost.ErrUnstored):
		ctx.Response.Header.Set("Retry-After", "1")
		web.Problem(ctx, fasthttp.StatusServiceUnavailable, err.Error())
	default:
		web.Problem(ctx, fasthttp.StatusBadRequest, err.Error())
	}
}

func queryName(ctx *fasthttp.RequestCtx) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(string(ctx.Path()), queriesPath+"/"), "/")
	return name
}

func refuseUnknownQuery(ctx *fasthttp.RequestCtx) {
	web.Refuse(ctx, fasthttp.StatusNotFound, "no such query; GET "+queriesPath+" lists them")
}

func (h *handlers) handleQuery(ctx *fasthttp.RequestCtx) {
	if status, found := h.Queries.Registry().Status(queryName(ctx)); found {
		web.JSON(ctx, fasthttp.StatusOK, status)
		return
	}
	refuseUnknownQuery(ctx)
}

func (h *handlers) handleDeleteQuery(ctx *fasthttp.RequestCtx) {
	if found, err := h.Queries.Remove(queryName(ctx)); errors.Is(err, queries.ErrInUse) {
		web.Refuse(ctx, fasthttp.StatusConflict, err.Error())
		return
	} else if err != nil {
		ctx.Response.Header.Set("Retry-After", "1")
		web.Refuse(ctx, fasthttp.StatusServiceUnavailable, err.Error())
		return
	} else if !found {
		refuseUnknownQuery(ctx)
		return
	}
	if ctx.Request.Header.ContentLength() > 0 || ctx.Request.Header.ContentLength() == -1 { // -1 is chunked
		web.AbandonBody(ctx)
	}
	ctx.SetStatusCode(fasthttp.StatusNoContent)
}
