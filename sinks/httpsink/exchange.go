package httpsink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// maxExchangeBytes bounds the answer to a [Request], which may have an item for each record.
const maxExchangeBytes = 32 << 20

// Request is for the sinks that speak a store's protocol over a [Sink]'s connections, headers and credentials.
type Request struct {
	Method string     // POST if empty
	Path   string     // follows that of the URL
	Query  url.Values // joins that of the URL
	Body   func(w io.Writer)
}

// Answer is what the server said. Its text has none of the request's secrets unless the status is 2xx.
type Answer struct {
	Status int
	Text   []byte
}

// Exchange makes one request, and repeats none. Its error is what [Sink.Process] would make of the status.
func (s *Sink) Exchange(ctx context.Context, r Request) (Answer, error) {
	link := s.currentLink()
	request := link.template.Clone(ctx)
	request.Method, request.URL.Path = cmp.Or(r.Method, http.MethodPost), request.URL.Path+r.Path
	if len(r.Query) > 0 {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+r.Query.Encode(), "&")
	}
	if r.Body == nil {
		request.Header.Del("Content-Encoding")
	} else if body := s.encode(r.Body); len(body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	exchange, end := context.WithCancel(ctx)
	defer end()
	reply, err := link.send(ctx, exchange, request)
	if err != nil {
		return Answer{}, err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		text := quote(reply, link.template, end)
		return Answer{reply.StatusCode, []byte(text)}, failure(reply, text)
	}
	text, err := io.ReadAll(io.LimitReader(reply.Body, maxExchangeBytes))
	if err != nil {
		return Answer{}, connectionError(ctx, err, true)
	}
	return Answer{reply.StatusCode, text}, nil
}

func (s *Sink) encode(write func(io.Writer)) []byte {
	if s.gzip {
		return compress(write)
	}
	var plain bytes.Buffer
	write(&plain)
	return plain.Bytes()
}

// Key is the same for the same records of this sink, so that a server can tell a retry.
func (s *Sink) Key(batch *ringbuf.Batch) string { return strings.Trim(s.keyOf(batch.Runs...), `"`) }

// Check is for [sinks.Checker]. Of a job it asks only HEAD, whose answer says nothing of the route; InfluxDB gets a write of no lines.
func (s *Sink) Check(ctx context.Context) error {
	method := http.MethodHead
	if s.format == formatInflux {
		method = http.MethodPost
	}
	answer, err := s.Exchange(ctx, Request{Method: method})
	if err = influxError(err); answer.Status == 0 || errors.Is(err, sinks.ErrDenied) || answer.Status/100 == 3 || s.format == formatInflux && !errors.Is(err, sinks.ErrRefused) {
		return err
	}
	return nil
}
