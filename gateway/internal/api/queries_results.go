package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/queries"
)

const maxPageRows = 10_000

// pageEnd is what follows the rows of a page, and the data of the end event.
type pageEnd struct {
	Cursor uint64        `json:"cursor"`
	Missed uint64        `json:"missed"`
	More   bool          `json:"more"`
	State  queries.State `json:"state"`
	Reason string        `json:"reason,omitempty"`
}

func endOf(page queries.Page) []byte {
	text, _ := json.Marshal(pageEnd{page.Cursor, page.Missed, page.More, page.State, page.Reason}) // these types cannot fail
	return text
}

func (h *handlers) handleResults(ctx *fasthttp.RequestCtx) {
	results := h.Queries.Registry().Results(queryName(ctx))
	if results == nil {
		refuseUnknownQuery(ctx)
		return
	}
	header, args := &ctx.Request.Header, ctx.QueryArgs()
	// A browser that reconnects repeats the first address, so the header is the newer of the two.
	after, err := strconv.ParseUint(cmp.Or(string(header.Peek("Last-Event-ID")), string(args.Peek("after")), "0"), 10, 64)
	if err != nil {
		web.Problem(ctx, fasthttp.StatusBadRequest, "after and Last-Event-ID take the cursor of an earlier answer, which is a whole number")
		return
	}
	limit, err := strconv.Atoi(cmp.Or(string(args.Peek("limit")), strconv.Itoa(maxPageRows)))
	if err != nil || limit < 1 {
		web.Problem(ctx, fasthttp.StatusBadRequest, "limit takes a number of rows above zero")
		return
	}
	switch page := results.Read(after, min(limit, maxPageRows)); {
	case page.Cursor < after:
		web.Problem(ctx, fasthttp.StatusBadRequest,
			fmt.Sprintf("the query has given only %d rows, so the cursor is of an earlier query or an earlier run of the gateway; start again from 0", page.Cursor))
	case wantsEvents(ctx):
		web.Stream(ctx, 0, func(events *web.Events) { followResults(results, after, events) })
	default:
		writePage(ctx, page)
	}
}

func wantsEvents(ctx *fasthttp.RequestCtx) bool {
	return bytes.Contains(bytes.ToLower(ctx.Request.Header.Peek("Accept")), []byte("text/event-stream"))
}

// writePage makes no copy of the rows, so slow readers cost little memory.
func writePage(ctx *fasthttp.RequestCtx, page queries.Page) {
	parts, comma := [][]byte{[]byte(`{"rows":[`)}, []byte(",")
	for i, row := range page.Rows {
		if i > 0 {
			parts = append(parts, comma)
		}
		parts = append(parts, row[:len(row)-1])
	}
	web.Send(ctx, "application/json", append(parts, []byte("],"), endOf(page)[1:], []byte("\n"))...)
}

func followResults(results *queries.Results, cursor uint64, events *web.Events) {
	const rowsAtOnce = 256
	keepAlive := time.NewTicker(web.KeepAliveInterval)
	defer keepAlive.Stop()
	var page queries.Page
	load := func() (bytes int) {
		page = results.Read(cursor, rowsAtOnce)
		for _, row := range page.Rows {
			bytes += len(row)
		}
		return bytes
	}
	drop := func() { page.Rows = nil }
	for events.Load(load, drop) {
		if page.Missed > 0 {
			cursor += page.Missed
			events.ID(cursor)
			events.Send("missed", fmt.Appendf(nil, `{"missed":%d}`, page.Missed))
		}
		for _, row := range page.Rows {
			cursor++
			events.ID(cursor)
			events.Send("", row[:len(row)-1])
		}
		drop()
		ended := !page.More && page.State != queries.Running
		if ended {
			events.Send("end", endOf(page))
		}
		if !events.Flush() || ended {
			return
		}
		if page.More {
			continue
		}
		select {
		case <-events.Gone:
			return
		case <-keepAlive.C:
			events.Comment()
		case <-page.Changed:
		}
	}
}
