package httpsink

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	// keyHeader also lets net/http repeat a POST that met a stale connection.
	keyHeader = "Idempotency-Key"
	// The body of an answer gets this long to end, so that its connection can be used again.
	bodyTimeout = time.Second
)

// keyOf is the same for the same records, however they are cut into runs.
func (s *Sink) keyOf(runs ...ringbuf.Run) string {
	spans := []byte(s.keyPrefix)
	for i, run := range runs {
		if i > 0 && runs[i-1].Seq+uint64(runs[i-1].Count) == run.Seq {
			spans = spans[:len(spans)-8]
		} else {
			spans = binary.BigEndian.AppendUint64(spans, run.Seq)
		}
		spans = binary.BigEndian.AppendUint64(spans, run.Seq+uint64(run.Count))
	}
	sum := sha256.Sum256(spans)
	return `"` + hex.EncodeToString(sum[:16]) + `"`
}

func (s *Sink) post(ctx context.Context, lent *loan, sizeBytes int, key string) error {
	if s.gzip {
		packed := compress(func(w io.Writer) { _, _ = io.Copy(w, lent.open()) })
		lent, sizeBytes = loanOf(packed), len(packed)
	}
	defer lent.end()

	// The exchange outlasts the call, to read the body of the answer.
	exchange, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)()
	link := s.currentLink()
	request := link.template.WithContext(exchange)
	request.ContentLength, request.Body, request.GetBody = int64(sizeBytes), lent.open(), lent.replay
	if request.Header.Get(keyHeader) == "" {
		request.Header = maps.Clone(request.Header)
		request.Header.Set(keyHeader, key)
	}

	reply, err := link.send(ctx, exchange, request) //nolint:bodyclose // discard does
	if err != nil {
		end()
		return err
	}
	answer := quote(reply, link.template, end)
	if reply.Body == http.NoBody {
		end()
	} else {
		go discard(reply, end)
	}
	if reply.StatusCode/100 == 2 {
		return nil
	}
	return failure(reply, answer)
}

// send makes a request that lasts as long as exchange, for a call that lasts as long as ctx.
func (l *link) send(ctx, exchange context.Context, request *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		connected.Store(true)
		l.patience.watch(exchange, got.Conn)
	}}
	// Unlike a client, a bare transport follows no redirect and keeps the URL out of its errors.
	reply, err := l.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(exchange, trace)))
	if err != nil {
		return nil, connectionError(ctx, err, connected.Load())
	}
	return reply, nil
}

func failure(reply *http.Response, answer string) error {
	if answer != "" {
		return &sinks.Quoted{Answer: answer, Err: statusError(reply)}
	}
	return statusError(reply)
}

// discard frees the connection for reuse. The status alone has decided.
func discard(reply *http.Response, end context.CancelFunc) {
	defer end()
	defer time.AfterFunc(bodyTimeout, end).Stop()
	if reply.StatusCode != http.StatusSwitchingProtocols { // whose body no context ends
		_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes)
	}
	_ = reply.Body.Close()
}
