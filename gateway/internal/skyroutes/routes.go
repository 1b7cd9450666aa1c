// Package skyroutes serves a skyline, on a gateway or a coordinator.
package skyroutes

import (
	"bytes"
	"encoding/json"
	"fmt"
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
		web.Send(ctx, "application/json", append(stateParts(source.Current()), []byte("\n"))...)
	}}
	routes["/v1/skyline/changes"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		web.Stream(ctx, skyline.WatchBytes, func(events *web.Events) { follow(source, events) })
	}}
}

func opening(end float64, exact bool) []byte {
	return fmt.Appendf(nil, `{"end":%s,"exact":%t`, strconv.FormatFloat(end, 'f', -1, 64), exact)
}

// stateParts is the state as JSON, with no copy of its records.
func stateParts(state skyline.State) [][]byte {
	parts, comma := [][]byte{opening(state.End, state.Exact), []byte(`,"records":[`)}, []byte(",")
	for i, record := range state.Records {
		if i > 0 {
			parts = append(parts, comma)
		}
		parts = append(parts, record)
	}
	if state.Sites == nil {
		return append(parts, []byte("]}"))
	}
	names, _ := json.Marshal(state.Sites) // strings always can be
	return append(parts, []byte(`],"sites":`), names, []byte("}"))
}

func follow(source Source, events *web.Events) {
	var snapshot [][]byte
	var watch *skyline.Watch
	load := func() (bytes int) {
		var state skyline.State
		state, watch = source.Watch()
		watch.OnOverrun(events.Abort) // or it would keep changes that all others have had
		snapshot = stateParts(state)
		for _, part := range snapshot {
			bytes += len(part)
		}
		return bytes
	}
	drop := func() {
		snapshot = nil
		watch.Close()
	}
	defer drop()
	if !events.Load(load, drop) {
		return
	}
	events.Send("snapshot", snapshot...)
	snapshot = nil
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
