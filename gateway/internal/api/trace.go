package api

import (
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/web"
)

// handleTrace leaves out the silence before the first record and after the last, which would water the mean down.
func (h *handlers) handleTrace(ctx *fasthttp.RequestCtx) {
	l, err := h.laneNamed(string(ctx.QueryArgs().Peek("lane")))
	if err != nil {
		web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
		return
	}
	seconds := h.Doctor.History(l.Name(), 0)
	offered := func(s diagnosis.Second) uint32 { return s.Received + s.Rejected }
	for len(seconds) > 0 && offered(seconds[0]) == 0 {
		seconds = seconds[1:]
	}
	for len(seconds) > 2 && offered(seconds[len(seconds)-1]) == 0 { // two rows show the interval
		seconds = seconds[:len(seconds)-1]
	}
	text := []byte("time,count\n")
	for _, second := range seconds {
		text = fmt.Appendf(text, "%s,%d\n", time.Unix(second.At-1, 0).UTC().Format(time.RFC3339), offered(second))
	}
	web.Send(ctx, "text/csv", text)
}
