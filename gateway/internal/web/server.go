package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/memory"
)

const (
	headerBytes = 8 << 10
	// maxRendering bounds the answers that are made at once, and so not yet charged.
	maxRendering = 8
	idleTimeout  = 10 * time.Minute
)

// Wildcard is a segment of a route's path that matches any text.
const Wildcard = "NAME"

// Route is what a path answers. Get also answers HEAD.
type Route struct {
	Get, Delete fasthttp.RequestHandler // Get may be called twice for a request
	Post        *Poster
	Scope       access.Scope
	// Vital says that GET is answered even when connections or readers are at their limit.
	Vital bool
	// Page answers GET in place of Get. It must hold no data, for it is also the body of a 401, so that it can ask for a token.
	Page fasthttp.RequestHandler
	// Restate, if set, puts any refusal of a POST in the terms of the route's protocol.
	Restate func(ctx *fasthttp.RequestCtx, cause string)
}

// Options set up a [Server].
type Options struct {
	Listener       net.Listener
	Budget         *memory.Budget
	Routes         map[string]Route
	Limit          *conns.Limit
	Guard          *access.Guard
	RequestTimeout time.Duration
	Log            zerolog.Logger
}

// Server serves a fixed set of routes.
type Server struct {
	options   Options
	listener  *conns.Turns
	share     *share
	rendering chan struct{}
	inner     *fasthttp.Server
	refusals  refusals
	served    chan struct{}
	wildcards []wildcardRoute
}

type wildcardRoute struct {
	Route
	before, after []byte
}

// New takes a listener over, and serves nothing yet.
func New(options Options) *Server {
	s := &Server{
		options: options, share: newShare(options.Budget), rendering: make(chan struct{}, maxRendering),
		refusals: refusals{log: options.Log, byStatus: map[int]*refusal{}},
		listener: options.Limit.Turns(options.Listener, options.Guard.TLS(access.HTTP), idleTimeout),
	}
	for pattern, route := range options.Routes {
		if before, after, wild := strings.Cut(pattern, Wildcard); wild {
			s.wildcards = append(s.wildcards, wildcardRoute{route, []byte(before), []byte(after)})
		}
	}
	if options.Guard.Exposed(s.Addr(), false) {
		options.Log.Warn().Str("http", s.Addr()).Msg("anyone who can reach this address can send and read records; set --token-file or --tls-client-ca")
	}
	s.inner = &fasthttp.Server{
		Handler: s.handle, ErrorHandler: s.handleBadRequest, Logger: silent{},
		StreamRequestBody: true, DisablePreParseMultipartForm: true,
		ReadBufferSize: headerBytes, Concurrency: math.MaxInt32, // the listener has the limits
		ConnState: func(conn net.Conn, state fasthttp.ConnState) {
			conns.TurnOf(conn).Idle.Store(state == fasthttp.StateIdle)
		},
		ReadTimeout: options.RequestTimeout, IdleTimeout: idleTimeout,
		NoDefaultServerHeader: true, SecureErrorLogMessage: true, CloseOnShutdown: true, LazyRequestTime: true,
	}
	return s
}

// Addr is the address that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Start serves in the background.
func (s *Server) Start() {
	s.served = make(chan struct{})
	go s.listener.Run()
	go func() {
		defer close(s.served)
		_ = s.inner.Serve(s.listener) // it ends only with the listener
	}()
}

// Stop closes the listener, and lets requests finish until ctx ends. Event streams go on.
func (s *Server) Stop(ctx context.Context) {
	_ = s.inner.ShutdownWithContext(ctx)
	_ = s.listener.Close()
}

// Close follows Stop. It gives event streams a moment to send their last, and hangs up.
func (s *Server) Close() {
	for giveUp := time.Now().Add(time.Second); s.listener.Open() > 0 && time.Now().Before(giveUp); {
		time.Sleep(5 * time.Millisecond)
	}
	s.listener.HangUp()
	if s.served != nil {
		<-s.served
	}
}

func (s *Server) handle(ctx *fasthttp.RequestCtx) {
	route, found := s.route(ctx.Path())
	s.dispatch(ctx, route, found)
	if ctx.Response.StatusCode() >= fasthttp.StatusBadRequest && route.Scope != access.Probe {
		cause := causeOf(ctx)
		if route.Scope == access.Ingest && ctx.IsPost() {
			s.refusals.noteSender(ctx.Response.StatusCode(), cause)
		}
		if route.Restate != nil && ctx.IsPost() {
			route.Restate(ctx, cause)
		}
		s.refusals.note(ctx, cause)
	}
}

func (s *Server) dispatch(ctx *fasthttp.RequestCtx, route Route, found bool) {
	defer func() {
		if cause := recover(); cause != nil {
			s.options.Log.Error().Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a request handler failed")
			Refuse(ctx, fasthttp.StatusServiceUnavailable, "internal error; see the log")
		}
	}()
	reads := ctx.IsGet() || ctx.IsHead()
	if refusal := conns.TurnOf(ctx.Conn()).Refusal; refusal != nil {
		defer ctx.SetConnectionClose()
		if !route.Vital || !reads {
			refuseForNow(ctx, refusal.Error())
			return
		}
	}
	switch status, message := s.options.Guard.Check(ctx, route.Scope); {
	case route.Page != nil && ctx.IsGet() && (status == 0 || status == fasthttp.StatusUnauthorized):
		ctx.SetStatusCode(cmp.Or(status, fasthttp.StatusOK))
		s.answerWith(ctx, route.Page, true)
	case status != 0:
		Refuse(ctx, status, message)
	case !found:
		paths := slices.Sorted(maps.Keys(s.options.Routes))
		Refuse(ctx, fasthttp.StatusNotFound, "no such route; there are "+strings.Join(paths, ", "))
	case route.Post != nil && ctx.IsPost():
		s.post(ctx, route.Post)
	case route.Delete != nil && ctx.IsDelete():
		s.answerWith(ctx, route.Delete, false)
	case route.Get != nil && reads:
		s.get(ctx, route)
	default:
		ctx.Response.Header.Set("Allow", route.methods())
		Refuse(ctx, fasthttp.StatusMethodNotAllowed, "this route takes "+route.methods())
	}
}

func (s *Server) get(ctx *fasthttp.RequestCtx, route Route) {
	s.answerWith(ctx, func(ctx *fasthttp.RequestCtx) {
		if route.Scope != access.Probe { // which holds no data, and must not wait for those that do
			s.rendering <- struct{}{}
			defer func() { <-s.rendering }()
		}
		route.Get(ctx)
	}, !route.Vital)
	s.beginStream(ctx)
}

// ReadersBytes is the memory that clients hold of the readers' share.
func (s *Server) ReadersBytes() int { return s.share.quota.UsedBytes() }

func (s *Server) route(path []byte) (Route, bool) {
	if route, found := s.options.Routes[string(path)]; found {
		return route, true
	}
	for _, w := range s.wildcards {
		rest, begins := bytes.CutPrefix(path, w.before)
		segment, ends := bytes.CutSuffix(rest, w.after)
		if begins && ends && len(segment) > 0 && bytes.IndexByte(segment, '/') < 0 {
			return w.Route, true
		}
	}
	return Route{}, false
}

func (r Route) methods() string {
	var methods []string
	if r.Get != nil {
		methods = append(methods, "GET", "HEAD")
	}
	if r.Post != nil {
		methods = append(methods, "POST")
	}
	if r.Delete != nil {
		methods = append(methods, "DELETE")
	}
	return strings.Join(methods, ", ")
}

func (s *Server) handleBadRequest(ctx *fasthttp.RequestCtx, err error) {
	var tooLong *fasthttp.ErrSmallBuffer
	switch {
	case IsTimeout(err):
		Refuse(ctx, fasthttp.StatusRequestTimeout, Stalled(s.options.RequestTimeout))
	case errors.As(err, &tooLong):
		Refuse(ctx, fasthttp.StatusRequestHeaderFieldsTooLarge, "the headers are over 8 KiB")
	case errors.Is(err, io.ErrUnexpectedEOF):
		Refuse(ctx, fasthttp.StatusBadRequest, "the request was cut short")
	default:
		Refuse(ctx, fasthttp.StatusBadRequest, "this is not valid HTTP/1.1; bare records go to the --tcp address")
	}
	s.refusals.note(ctx, causeOf(ctx))
}

// IsTimeout reports whether a read gave up waiting.
func IsTimeout(err error) bool {
	var timeout interface{ Timeout() bool }
	return errors.As(err, &timeout) && timeout.Timeout()
}

// Stalled is the message for a request that took longer than limit.
func Stalled(limit time.Duration) string {
	return fmt.Sprintf("the request did not arrive within --request-timeout (%v); send smaller ones", limit)
}

// silent drops fasthttp's line for each broken connection: the client has had its answer.
type silent struct{}

func (silent) Printf(string, ...any) {}
