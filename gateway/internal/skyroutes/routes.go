// Package skyroutes serves a skyline, on a gateway or a coordinator.
package skyroutes

import (
	"bytes"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/dashboard"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// Source is a skyline that can be read and followed.
type Source interface {
	dashboard.Skyline
	Watch() (skyline.State, *skyline.Watch)
}

// Add adds the skyline's routes.
func Add(routes map[string]web.Route, source Source) {
	dashboard.AddSkyline(routes, source)
	routes["/v1/skyline"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		parts, size := append(stateParts(source.Current()), []byte("\n")), 0
		for _, part := range parts {
			size += len(part)
		}
		ctx.SetContentType("application/json")
		ctx.SetBodyStream(&parts, size)
	}}
	routes["/v1/skyline/changes"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		web.Stream(ctx, func(events *web.Events) { follow(source, events) })
	}}
}

func opening(end float64, exact bool) []byte {
	return fmt.Appendf(nil, `{"end":%s,"exact":%t`, strconv.FormatFloat(end, 'f', -1, 64), exact)
}

// stateParts is the state as JSON, with no copy of its records.
func stateParts(state skyline.State) net.Buffers {
	parts, comma := net.Buffers{opening(state.End, state.Exact), []byte(`,"records":[`)}, []byte(",")
	for i, record := range state.Records {
		if i > 0 {
			parts = append(parts, comma)
		}
		parts = append(parts, record)
	}
	return append(parts, []byte("]}"))
}

func follow(source Source, events *web.Events) {
	state, watch := source.Watch()
	defer watch.Close()
	events.Send("snapshot", stateParts(state)...)
	keepAlive := time.NewTicker(web.KeepAliveInterval)
	defer keepAlive.Stop()
	for events.Flush() {
		select {
		case <-events.Gone:
			return
		case <-keepAlive.C:
			events.Comment()
		case update, open := <-watch.Updates():
			if !open {
				return
			}
			for line := range bytes.Lines(update.Lines) {
				events.Send("", line[:len(line)-1])
			}
			events.Send("step", opening(update.End, update.Exact), []byte("}"))
			watch.Done(update)
		}
	}
}
