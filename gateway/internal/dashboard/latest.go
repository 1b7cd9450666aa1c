package dashboard

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	latestRecords   = 10
	maxExcerptBytes = 400
)

// AddLatest adds the newest records of a lane, whose window zone pin lends out.
func AddLatest(routes map[string]web.Route, pin func(lane string) (window *ringbuf.Batch, unpin func(), err error)) {
	routes["/dashboard/latest"] = web.Route{Get: func(ctx *fasthttp.RequestCtx) {
		window, unpin, err := pin(string(ctx.QueryArgs().Peek("lane")))
		if err != nil {
			web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
			return
		}
		defer unpin()
		web.JSON(ctx, fasthttp.StatusOK, newestFirst(window))
	}}
}

func newestFirst(window *ringbuf.Batch) []string {
	records := make([]string, 0, latestRecords)
	for _, run := range slices.Backward(window.Runs) {
		for rest := run.Lines; len(rest) > 0; {
			end := len(rest) - 1
			start := bytes.LastIndexByte(rest[:end], '\n') + 1
			if records = append(records, excerpt(rest[start:end], maxExcerptBytes)); len(records) == latestRecords {
				return records
			}
			rest = rest[:start]
		}
	}
	return records
}

// excerpt bounds what a page that is left open costs, however large the records are.
func excerpt(text []byte, maxBytes int) string {
	if len(text) <= maxBytes {
		return string(text)
	}
	kept := bytes.ToValidUTF8(text[:maxBytes], nil)
	return fmt.Sprintf("%s… (%s more bytes)", kept, humanize.Comma(int64(len(text)-len(kept))))
}
