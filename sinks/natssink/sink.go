// Package natssink publishes records to NATS JetStream, one message each.
//
// A record is confirmed once JetStream has acknowledged it. Each message has an id made from its
// record's sequence number, so the broker drops what a retry repeats; a sink therefore serves one lane.
// Nothing of a batch is kept, or sent, by the sink after its call has returned.
package natssink

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/natsconn"
)

const streamRetryPause = 500 * time.Millisecond

var errNotStarted = errors.New("the NATS sink has not been started")

// Options sets up a sink.
type Options struct {
	natsconn.Options
	KeyField string // its value becomes a last token of the subject
}

// Sink is a processor that publishes to a subject.
type Sink struct {
	target   *natsconn.Target
	key      *field.Path // nil for none
	idPrefix string      // tells this sink's sequence numbers from all others
	conn     *natsconn.Conn
	stop     context.CancelFunc

	streamProblem atomic.Pointer[error] // nil while the stream is known to exist
	streamDoubted chan struct{}
}

// New checks the URL and the options, and touches no network.
func New(url string, opts Options) (*Sink, error) {
	target, err := natsconn.Parse(url, opts.Options)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(target.Subject, "*>") {
		return nil, errors.New("a sink cannot publish to a wildcard; name one subject, and use --sink-key to vary its end")
	}
	s := &Sink{
		target:        target,
		idPrefix:      strconv.FormatUint(rand.Uint64(), 36) + ".", //nolint:gosec // unique, not secret
		streamDoubted: make(chan struct{}, 1),
	}
	if opts.KeyField != "" {
		key, err := field.Parse(opts.KeyField)
		if err != nil {
			return nil, fmt.Errorf("--sink-key: %w", err)
		}
		s.key = &key
	}
	return s, nil
}

// Start comes before any other call. It returns at once, and connects and finds the stream in the background.
func (s *Sink) Start() error {
	conn, err := s.target.Connect()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.conn, s.stop = conn, stop
	s.doubtStream(fmt.Errorf("%s: looking for the stream", s.target))
	go s.keepStream(ctx)
	return nil
}

func (s *Sink) doubtStream(problem error) {
	s.streamProblem.Store(&problem)
	select {
	case s.streamDoubted <- struct{}{}:
	default:
	}
}

// keepStream finds or creates the stream whenever it is in doubt.
func (s *Sink) keepStream(ctx context.Context) {
	subject := s.target.Subject
	if s.key != nil {
		subject += ".*"
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.streamDoubted:
		}
		if s.conn.Wait(ctx) != nil {
			return
		}
		_, err := s.conn.EnsureStream(ctx, subject, natsconn.RecordMaxAge)
		if err == nil {
			s.streamProblem.Store(nil)
			continue
		}
		s.doubtStream(err)
		select {
		case <-ctx.Done():
		case <-time.After(streamRetryPause):
		}
	}
}

// Process publishes the batch and waits for its acknowledgements.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	if err := s.Ready(); err != nil {
		return unavailable(err)
	}
	r := newReceipts(batch.Len(), s.conn)
	err := s.publish(ctx, batch, r)
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = unavailable(fmt.Errorf("%s: %w", s.target, err))
	}
	if errors.Is(err, errNoStream) {
		s.doubtStream(err)
	}
	return r.outcome(err)
}

func unavailable(cause error) error {
	if errors.Is(cause, nats.ErrPermissionViolation) || errors.Is(cause, nats.ErrAuthorization) {
		return fmt.Errorf("%w: %w", sinks.ErrDenied, cause)
	}
	return fmt.Errorf("%w: %w", sinks.ErrUnavailable, cause)
}

// Check is for [sinks.Checker].
func (s *Sink) Check(ctx context.Context) error { return s.target.Check(ctx) }

// TakeCredentials is for [sinks.Credentialed].
func (s *Sink) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Sink); ok {
		s.target.TakeCredentials(fresh.target)
	}
}

// Concurrent is true: calls overlap, to hide the broker's latency.
func (*Sink) Concurrent() bool { return true }

// Ready fails while the broker or the stream is missing.
func (s *Sink) Ready() error {
	if s.conn == nil {
		return errNotStarted
	}
	if err := s.conn.Ready(); err != nil {
		return err
	}
	if problem := s.streamProblem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// Close disconnects, and fails the calls that are under way.
func (s *Sink) Close() error {
	if s.conn != nil {
		s.stop()
		s.conn.Close()
	}
	return nil
}

var (
	_ sinks.Concurrent = (*Sink)(nil)
	_ sinks.Connected  = (*Sink)(nil)
)
