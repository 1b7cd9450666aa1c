package api

import (
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
)

func (h *handlers) handleWindow(ctx *fasthttp.RequestCtx) {
	window, unpin, err := h.pinWindow(string(ctx.QueryArgs().Peek("lane")))
	if err != nil {
		web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
		return
	}
	lines := make([][]byte, len(window.Runs))
	for i, run := range window.Runs {
		lines[i] = run.Lines
	}
	ctx.Response.Header.Set("X-Content-Type-Options", "nosniff")
	web.SendLent(ctx, "application/x-ndjson", lines, unpin)
}

// pinWindow lends out the window zone of a lane.
func (h *handlers) pinWindow(name string) (window *ringbuf.Batch, unpin func(), err error) {
	l, err := h.laneNamed(name)
	if err != nil {
		return nil, nil, err
	}
	window, unpin = l.PinWindow()
	return window, unpin, nil
}

// laneNamed takes no name to mean the first.
func (h *handlers) laneNamed(name string) (*lane.Lane, error) {
	var names []string
	for _, l := range h.Lanes() {
		if name == "" || name == l.Name() || name == l.Label() {
			return l, nil
		}
		names = append(names, l.Name())
	}
	return nil, fmt.Errorf("no such lane; there are %q", names)
}
