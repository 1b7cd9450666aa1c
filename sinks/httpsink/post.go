package httpsink

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	// keyHeader also lets net/http repeat a POST that met a stale connection.
	keyHeader = "Idempotency-Key"
	// remainingHeader has the time left for the oldest record.
	remainingHeader = "Tidegate-Remaining-Ms"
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
	request.Header = maps.Clone(request.Header)
	if request.Header.Get(keyHeader) == "" {
		request.Header.Set(keyHeader, key)
	}
	call := sinks.CallOf(ctx)
	if !call.Due.IsZero() {
		request.Header.Set(remainingHeader, strconv.FormatInt(max(time.Until(call.Due).Milliseconds(), 0), 10))
	}

	reply, err := link.send(ctx, exchange, request)
	if err != nil {
		end()
		return err
	}
	if reply.StatusCode/100 == 2 && call.Result != nil {
		defer end()
		return passResults(ctx, reply, call)
	}
	answer := quote(reply, link.template, end)
	if reply.Body == http.NoBody {
		end()
	} else {
		go discard(reply, call, end)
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

func passResults(ctx context.Context, reply *http.Response, call sinks.Call) error {
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxExchangeBytes+1))
	if err != nil {
		return connectionError(ctx, err, true)
	}
	if len(body) > maxExchangeBytes {
		return fmt.Errorf("%w: its results are over %d MiB", sinks.ErrTooLarge, maxExchangeBytes>>20)
	}
	call.Result(sinks.WholeBatch, body)
	return nil
}

// discard frees the connection for reuse. The status alone has decided.
func discard(reply *http.Response, call sinks.Call, end context.CancelFunc) {
	defer end()
	defer time.AfterFunc(bodyTimeout, end).Stop()
	if reply.StatusCode != http.StatusSwitchingProtocols { // whose body no context ends
		var start [1]byte
		if size, _ := reply.Body.Read(start[:]); reply.StatusCode/100 == 2 {
			call.Ignore(start[:size])
		}
		_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes)
	}
	_ = reply.Body.Close()
}
