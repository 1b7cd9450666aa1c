package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/tap"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/sinks/query"
)

const (
	// A tail reads one buffer at this interval, which bounds its share of the processor.
	tailInterval = 25 * time.Millisecond
	// A field that no record has had for so long is probably misspelt.
	fieldPatience = 2 * time.Second
)

type tail struct {
	from     []*intake.Target
	where    *query.Filters // nil for all
	onlyShed bool
}

func (h *handlers) handleTail(ctx *fasthttp.RequestCtx) {
	args := ctx.QueryArgs()
	t := tail{from: h.Targets, onlyShed: args.Has("only-shed")}
	if name := args.Peek("from"); len(name) > 0 {
		target, err := h.targetNamed(ctx, name)
		if err != nil {
			web.Refuse(ctx, fasthttp.StatusNotFound, err.Error())
			return
		}
		t.from = []*intake.Target{target}
	}
	if condition := args.Peek("where"); len(condition) > 0 {
		t.where = query.NewFilters(t.from[0].TimeUnit())
		t.where.LimitWork()
		if err := t.where.Add(string(condition)); err != nil {
			web.Refuse(ctx, fasthttp.StatusBadRequest, "where: "+err.Error())
			return
		}
	}
	web.Stream(ctx, 2*tap.BufferBytes, t.follow)
}

func (t *tail) follow(events *web.Events) {
	copies := new(tap.Tap)
	for _, target := range t.from {
		point := &target.Passing
		if t.onlyShed {
			point = &target.Shed
		}
		defer point.Attach(copies)()
	}
	keepAlive := time.NewTicker(web.KeepAliveInterval)
	defer keepAlive.Stop()
	var lines []byte
	var missed uint64
	for began, checked := time.Now(), t.where == nil; events.Flush(); {
		select {
		case <-events.Gone:
			return
		case <-keepAlive.C:
			events.Comment()
		case <-time.After(tailInterval):
		}
		lines, missed = copies.Drain(lines)
		for line := range bytes.Lines(lines) {
			if record := line[:len(line)-1]; t.where == nil || t.where.Judge(record)[0] {
				events.Send("", record)
			}
		}
		if !checked && len(lines) > 0 && time.Since(began) > fieldPatience {
			checked = true
			t.warnOfFields(events)
		}
		if missed > 0 {
			events.Send("missed", fmt.Appendf(nil, `{"missed":%d}`, missed))
		}
	}
}

func (t *tail) warnOfFields(events *web.Events) {
	if err := t.where.CheckFields(0); err != nil {
		text, _ := json.Marshal(map[string]string{"warning": err.Error()}) // a string cannot fail
		events.Send("warning", text)
	}
}
