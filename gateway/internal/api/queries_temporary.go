package api

import (
	"encoding/json"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/queries"
)

// runTemporary answers with a query that lives as long as the connection. It starts that only once the stream has begun, so none is left behind.
func (h *handlers) runTemporary(ctx *fasthttp.RequestCtx, sql string) {
	withRows := string(ctx.QueryArgs().Peek("rows")) != "false"
	web.Stream(ctx, 0, func(events *web.Events) {
		status, err := h.Queries.Add(queries.Definition{SQL: sql, Temporary: true})
		if err != nil {
			events.Send("end", endOf(queries.Page{State: queries.Stopped, Reason: err.Error()}))
			events.Flush()
			return
		}
		defer func() { _, _ = h.Queries.Remove(status.Name) }() // nothing can read it, and nothing is stored
		text, _ := json.Marshal(status)                         // these types cannot fail
		events.Send("query", text)
		if results := h.Queries.Registry().Results(status.Name); withRows && results != nil {
			followResults(results, 0, events)
		} else {
			awaitHangUp(events)
		}
	})
}

func awaitHangUp(events *web.Events) {
	for events.Flush() {
		select {
		case <-events.Gone:
			return
		case <-time.After(web.KeepAliveInterval):
			events.Comment()
		}
	}
}
