package api

import (
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/telegraf"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/stats"
)

const (
	maxInfluxQueryBytes = 4 << 10
	// influxVersion is the first that has both routes for writes.
	influxVersion = "1.8.0"
)

// influxPrecisions has the spellings of InfluxDB 1 and 2.
var influxPrecisions = map[string]time.Duration{
	"": time.Nanosecond, "n": time.Nanosecond, "ns": time.Nanosecond, "u": time.Microsecond, "us": time.Microsecond,
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour,
}

// handleTelegraf answers 204 despite bad lines, or Telegraf would send them again for ever.
func (h *handlers) handleTelegraf(ctx *fasthttp.RequestCtx) {
	precision, known := influxPrecisions[string(ctx.QueryArgs().Peek("precision"))]
	if !known {
		web.Refuse(ctx, fasthttp.StatusBadRequest, "unknown precision; use ns, us, ms, s, m or h")
		return
	}
	read, err := intake.InCharset(charsetOf(ctx), func(body io.Reader, options decode.Options, out decode.Output) error {
		return telegraf.Read(body, precision, time.Now(), options, out)
	})
	var receipt stats.Receipt
	if err == nil {
		receipt, err = h.admitRequest(ctx, read, false)
	}
	if err != nil {
		h.refuse(ctx, err)
		return
	}
	h.logInvalid(ctx, receipt)
	ctx.SetStatusCode(fasthttp.StatusNoContent)
}

// restateForTelegraf turns a passing refusal into 503, since the influxdb output drops its batch at any 4xx.
func restateForTelegraf(ctx *fasthttp.RequestCtx, _ string) {
	if status := ctx.Response.StatusCode(); status == fasthttp.StatusTooManyRequests || status == fasthttp.StatusRequestTimeout {
		ctx.SetStatusCode(fasthttp.StatusServiceUnavailable)
	}
}

func handleInfluxPing(ctx *fasthttp.RequestCtx) {
	ctx.Response.Header.Set("X-Influxdb-Version", influxVersion)
	ctx.SetStatusCode(fasthttp.StatusNoContent)
}

func (h *handlers) handleInfluxHealth(ctx *fasthttp.RequestCtx) {
	status, health := fasthttp.StatusOK, map[string]string{"name": "tidegate", "status": "pass", "message": "ready for writes", "version": influxVersion}
	if err := h.Ready(); err != nil {
		status, health["status"], health["message"] = fasthttp.StatusServiceUnavailable, "fail", err.Error()
	}
	web.JSON(ctx, status, health)
}

// handleInfluxQuery agrees to the CREATE DATABASE with which Telegraf's influxdb output starts.
func handleInfluxQuery(ctx *fasthttp.RequestCtx, body []byte) {
	query := string(ctx.QueryArgs().Peek("q"))
	if query == "" {
		form, _ := url.ParseQuery(string(body)) // a broken form has no query
		query = form.Get("q")
	}
	if !strings.HasPrefix(strings.ToUpper(query), "CREATE DATABASE ") {
		web.Problem(ctx, fasthttp.StatusBadRequest, "this is not InfluxDB: only CREATE DATABASE is answered, and it does nothing")
		return
	}
	ctx.SetContentType("application/json")
	ctx.SetBodyString(`{"results":[{"statement_id":0}]}` + "\n")
}
