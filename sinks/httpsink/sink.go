// Package httpsink posts each batch to a job as NDJSON, as a JSON array, record by record, or as Influx line protocol.
//
//	2xx                                  confirmed
//	408, 5xx                             an error to retry; a [sinks.RetryAfter] if the job names a pause
//	429, 503, 413 with Retry-After       also [sinks.ErrBusy]
//	502, 504, no answer                  also [sinks.ErrNoAnswer]
//	401, 403, 404, 405, 407, redirects   also [sinks.ErrUnavailable], as is no connection
//	401, 403, 407, a TLS alert           also [sinks.ErrDenied]
//	413                                  [sinks.ErrTooLarge]
//	other 4xx                            [sinks.ErrRefused]
//
// A batch may arrive more than once, and a job must read it all before it
// answers 2xx. Nothing reads a batch after Process has returned.
//
// Errors are safe to log. They may name the job's host and port, but hold no
// other part of the URL, no header value and no text of the job's answer. [sinks.Quoted] has that.
package httpsink

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"net/http"
	"sync/atomic"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// Options are a sink's optional settings.
type Options struct {
	// Header goes with every request. It may set Host, and replace Content-Type and User-Agent.
	Header http.Header
	// Format is "ndjson" (the default), "array", "single" for one record to a request, or "influx".
	Format string
	// TimeField, if set, dates a record for a store, in place of its timestamp.
	TimeField string
	// Gzip compresses each request.
	Gzip bool
	// TLS is for https URLs; nil trusts the system's authorities.
	TLS *tls.Config
}

// Sink is a processor that posts to one URL. It is safe for concurrent use.
type Sink struct {
	link      atomic.Pointer[link]
	keyPrefix string // tells this sink's sequence numbers from all others
	format    format
	gzip      bool
	timeField string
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
	if format == formatInflux {
		template.URL.RawQuery = withoutPrecision(template.URL.RawQuery)
	}
	s := &Sink{format: format, gzip: opts.Gzip, timeField: opts.TimeField, keyPrefix: rand.Text()}
	s.link.Store(newLink(template, opts.TLS, usualPatience))
	return s, nil
}

// TakeCredentials makes later calls use the headers and certificates of another sink, if that is to the same URL.
func (s *Sink) TakeCredentials(from sinks.Credentialed) {
	fresh, ok := from.(*Sink)
	if !ok || fresh.format != s.format || fresh.gzip != s.gzip {
		return
	}
	if next := fresh.link.Load(); next.destination() == s.link.Load().destination() {
		s.link.Swap(next).transport.CloseIdleConnections()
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
	case s.format == formatInflux:
		return s.postInflux(ctx, batch)
	case s.format == formatArray:
		// The opening bracket is the one byte more: commas and the closing one replace newlines.
		return s.post(ctx, &loan{runs: batch.Runs, arrayOfBytes: sizeBytes}, sizeBytes+1, s.keyOf(batch.Runs...))
	}
	return s.post(ctx, &loan{runs: batch.Runs}, sizeBytes, s.keyOf(batch.Runs...))
}

// MaxBatchRecords is the most records that one request holds, or 0 for no limit.
func (s *Sink) MaxBatchRecords() int {
	return map[format]int{formatSingle: 1, formatInflux: maxInfluxLines}[s.format]
}

// GivesResults is for [sinks.Producer].
func (s *Sink) GivesResults() bool { return s.format != formatInflux }

// Concurrent reports that calls may overlap.
func (s *Sink) Concurrent() bool { return true }

// Close closes the idle connections.
func (s *Sink) Close() error {
	s.link.Load().transport.CloseIdleConnections()
	return nil
}
