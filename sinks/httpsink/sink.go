// Package httpsink posts each batch to a job as NDJSON, as a JSON array, or record by record.
//
//	2xx                           confirmed
//	408, 429, 5xx, no answer      an error to retry; a [sinks.RetryAfter] if the job names a pause
//	429, 503                      also [sinks.ErrBusy]
//	413                           [sinks.ErrTooLarge]
//	other 4xx, redirects          [sinks.ErrRefused]
//
// A batch may arrive more than once, and a job must read it all before it
// answers 2xx. Nothing reads a batch after Process has returned.
//
// Errors are safe to log. They may name the job's host and port, but hold no
// other part of the URL, no header value and no text of the job's answer.
package httpsink

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	maxIdleConnections = 600
	maxReplyBytes      = 64 << 10
	idleTimeout        = 90 * time.Second
	// connectTimeout is needed because net/http goes on dialling after the call that asked has ended.
	connectTimeout = 30 * time.Second
)

// Options are a sink's optional settings.
type Options struct {
	// Header goes with every request. It may set Host, and replace Content-Type and User-Agent.
	Header http.Header
	// Format is "ndjson" (the default), "array", or "single" for one record to a request.
	Format string
	// Gzip compresses each request.
	Gzip bool
	// TLS is for https URLs; nil trusts the system's authorities.
	TLS *tls.Config
}

// Sink is a processor that posts to one URL. It is safe for concurrent use.
type Sink struct {
	template  *http.Request
	transport *http.Transport
	format    format
	gzip      bool
}

// New checks url and opts, and connects to nothing yet. A user and password in
// url are sent as basic authentication unless opts has an Authorization header.
// HTTP_PROXY, HTTPS_PROXY and NO_PROXY apply.
func New(url string, opts Options) (*Sink, error) {
	format, err := parseFormat(opts.Format)
	if err != nil {
		return nil, err
	}
	template, err := newTemplate(url, opts, format.contentType())
	if err != nil {
		return nil, err
	}
	return &Sink{template: template, format: format, gzip: opts.Gzip, transport: NewTransport(opts.TLS)}, nil
}

// NewTransport makes connections as a sink does, for others that call a remote job. secure may be nil.
func NewTransport(secure *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		OnProxyConnectResponse: checkTunnel,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        secure.Clone(), // the transport adds to it
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}
}

// Process posts the batch, and waits for the answer or the end of ctx.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	sizeBytes := batch.Bytes()
	switch {
	case sizeBytes == 0:
		return nil
	case s.format == formatSingle:
		return s.postEach(ctx, batch)
	case s.format == formatArray:
		// The opening bracket is the one byte more: commas and the closing one replace newlines.
		return s.post(ctx, &loan{runs: batch.Runs, arrayOfBytes: sizeBytes}, sizeBytes+1)
	}
	return s.post(ctx, &loan{runs: batch.Runs}, sizeBytes)
}

func (s *Sink) post(ctx context.Context, lent *loan, sizeBytes int) error {
	if s.gzip {
		packed, err := compress(lent.open())
		if err != nil {
			return err
		}
		lent, sizeBytes = loanOf(packed), len(packed)
	}
	defer lent.end()
	request := s.template.WithContext(ctx)
	request.ContentLength, request.Body, request.GetBody = int64(sizeBytes), lent.open(), lent.replay

	// Unlike a client, a bare transport follows no redirect and keeps the URL out of its errors.
	reply, err := s.transport.RoundTrip(request)
	if err != nil {
		return connectionError(ctx, err)
	}
	// The status alone decides. Reading to the end only frees the connection for reuse.
	if reply.StatusCode != http.StatusSwitchingProtocols { // whose body ctx would not end
		_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes)
	}
	_ = reply.Body.Close()
	return statusError(reply)
}

// MaxBatchRecords is the most records that one request holds, or 0 for no limit.
func (s *Sink) MaxBatchRecords() int {
	if s.format == formatSingle {
		return 1
	}
	return 0
}

// Concurrent reports that calls may overlap.
func (s *Sink) Concurrent() bool { return true }

// Close closes the idle connections.
func (s *Sink) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}
