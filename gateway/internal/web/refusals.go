package web

import (
	"fmt"
	"sync"

	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
)

// refusals counts refused requests by status, and logs a sample of each.
type refusals struct {
	log      zerolog.Logger
	mu       sync.Mutex
	byStatus map[int]*refusal
	senders  diagnosis.Tally
}

type refusal struct {
	count uint64
	log   zerolog.Logger
}

// note leaves the path out, since a sender may have put a secret there.
func (r *refusals) note(ctx *fasthttp.RequestCtx, cause string) {
	status := ctx.Response.StatusCode()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byStatus[status] == nil {
		r.byStatus[status] = &refusal{log: Occasional(r.log)}
	}
	r.byStatus[status].count++
	r.byStatus[status].log.Warn().Int("status", status).Str("cause", cause).Stringer("sender", ctx.RemoteAddr()).
		Msg("a request was refused; /v1/stats counts all such")
}

// noteSender counts a request with records, unless that is told in another way: as invalid input, pushing back or a failing journal.
func (r *refusals) noteSender(status int, cause string) {
	if cause == "" || status == fasthttp.StatusTooManyRequests || status == fasthttp.StatusServiceUnavailable {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.senders.Add(1, fmt.Sprintf("a sender got %d: %s", status, cause))
}

// TakeTurnedAway returns the senders' requests that were refused for a fault of their own since its last call.
func (s *Server) TakeTurnedAway() (requests diagnosis.Tally) {
	s.refusals.mu.Lock()
	defer s.refusals.mu.Unlock()
	requests, s.refusals.senders = s.refusals.senders, requests
	return requests
}

// causeOf reads what [Problem] has written.
func causeOf(ctx *fasthttp.RequestCtx) string {
	if ctx.Response.IsBodyStream() {
		return ""
	}
	return gjson.GetBytes(ctx.Response.Body(), "error").Str
}

// Refused counts the requests that were answered 400 or above, by status. A probe's are left out.
func (s *Server) Refused() map[int]uint64 {
	s.refusals.mu.Lock()
	defer s.refusals.mu.Unlock()
	counts := map[int]uint64{}
	for status, r := range s.refusals.byStatus {
		counts[status] = r.count
	}
	return counts
}
