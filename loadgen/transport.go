package loadgen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/httpsink"
)

const maxOpenRequests = 256

// ErrAddress says that a [Sending] has no usable address.
var ErrAddress = errors.New("give the address as tcp://HOST:PORT or http://HOST:PORT[/PATH]")

func connect(ctx context.Context, s Sending) (transport, error) {
	to, err := url.Parse(s.To)
	if err != nil || to.Host == "" || to.Scheme != "tcp" && to.Scheme != "http" && to.Scheme != "https" {
		return nil, ErrAddress
	}
	if to.Scheme == "tcp" {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", to.Host)
		if err != nil {
			return nil, fmt.Errorf("%w; is the gateway running?", err)
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		return tcpTransport{conn}, nil
	}
	if to.Path == "" || to.Path == "/" {
		to.Path = "/v1/ingest"
	}
	sink, err := httpsink.New(to.String(), httpsink.Options{Header: s.Header})
	if err != nil {
		return nil, err
	}
	return &httpTransport{ctx: ctx, sink: sink, slots: make(chan struct{}, maxOpenRequests)}, nil
}

type tcpTransport struct{ conn net.Conn }

func (t tcpTransport) send(lines []byte, _ int) error {
	_, err := t.conn.Write(lines)
	return err
}

func (t tcpTransport) finish() (int, error) { return 0, nil }

// httpTransport makes a request for each write, and does not wait for the answer.
type httpTransport struct {
	ctx      context.Context
	sink     *httpsink.Sink
	slots    chan struct{}
	requests sync.WaitGroup

	mu     sync.Mutex
	failed int
	first  error
}

func (t *httpTransport) send(lines []byte, count int) error {
	t.slots <- struct{}{} // every request ends with the context, so this cannot hang
	batch := &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: bytes.Clone(lines), Count: count, Weight: 1}}}
	t.requests.Go(func() {
		err := t.sink.Process(t.ctx, batch)
		<-t.slots
		if err == nil {
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.failed += count; t.first == nil {
			t.first = err
		}
	})
	return nil
}

func (t *httpTransport) finish() (int, error) {
	t.requests.Wait()
	_ = t.sink.Close()
	return t.failed, t.first
}
