package api

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/intake"
)

const ingestPath = "/v1/ingest"

var (
	errNoStream    = errors.New("no such stream")
	errOtherStream = errors.New("this token may not send to that stream")
)

// targetOf is the stream that a request names in its path, or else in its query.
func (h *handlers) targetOf(ctx *fasthttp.RequestCtx) (*intake.Target, error) {
	name, inPath := bytes.CutPrefix(ctx.Path(), []byte(ingestPath+"/"))
	if !inPath {
		name = nil
		if len(ctx.URI().QueryString()) > 0 {
			name = ctx.QueryArgs().Peek("stream")
		}
	}
	return h.targetNamed(ctx, name)
}

// targetNamed takes no name to mean the first.
func (h *handlers) targetNamed(ctx *fasthttp.RequestCtx, name []byte) (*intake.Target, error) {
	i := 0
	if len(name) > 0 {
		i = slices.IndexFunc(h.Targets, func(t *intake.Target) bool { return strings.EqualFold(t.Name(), string(name)) })
	}
	if i < 0 {
		var names []string
		for _, t := range h.Targets {
			if h.Guard.MaySend(ctx, t.Name()) {
				names = append(names, t.Name())
			}
		}
		return nil, fmt.Errorf("%w; there are %s", errNoStream, strings.Join(names, ", "))
	}
	if !h.Guard.MaySend(ctx, h.Targets[i].Name()) {
		return nil, errOtherStream
	}
	return h.Targets[i], nil
}
