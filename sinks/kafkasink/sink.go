// Package kafkasink sends each record to a Kafka topic as one message.
//
// Invariants:
//
//   - A record is confirmed only when the broker has acknowledged it, for all in-sync replicas.
//     A call that ended without an answer may have been stored in part, so its retry may repeat records.
//   - The client works on a copy: nothing reads a batch after Process returns.
//   - The copies, those of abandoned calls included, stay within Options.MaxBytes.
package kafkasink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/kafkaconn"
)

const (
	defaultMaxBytes = 32 << 20
	clientRetries   = 3               // enough to follow a leader that has moved
	deliveryTimeout = 5 * time.Second // for a partition without a leader, while other brokers answer
)

// Options set up a sink. All are optional.
type Options struct {
	kafkaconn.Options
	KeyField string // the path of the field that becomes the message's key
	MaxBytes int    // of the client's buffer; 0 for 32 MiB
}

// Sink is a [sinks.Processor] that is [sinks.Concurrent] and [sinks.Connected].
type Sink struct {
	conn     *kafkaconn.Conn
	client   atomic.Pointer[kgo.Client]
	limit    messageLimit
	maxBytes int64
	room     *semaphore.Weighted
	parcels  sync.Pool
}

// New checks the URL and the options. It does not touch the network.
func New(url string, opts Options) (*Sink, error) {
	conn, err := kafkaconn.New(url, opts.Options)
	if err != nil {
		return nil, err
	}
	if opts.MaxBytes < 0 {
		return nil, errors.New("the size of the Kafka sink's buffer is negative")
	}
	var key field.Path
	if opts.KeyField != "" {
		if key, err = field.Parse(opts.KeyField); err != nil {
			return nil, fmt.Errorf("the key field: %w", err)
		}
	}
	s := &Sink{conn: conn, maxBytes: int64(cmp.Or(opts.MaxBytes, defaultMaxBytes))}
	s.room = semaphore.NewWeighted(s.maxBytes)
	noKey := sync.OnceFunc(func() {
		opts.Log.Warn().Str("field", opts.KeyField).Msg("a record lacks the --sink-key field; such records go to Kafka without a key")
	})
	s.parcels.New = func() any {
		if opts.KeyField == "" {
			return &parcel{}
		}
		return &parcel{key: field.NewSet(key), noKey: noKey}
	}
	return s, nil
}

// Start connects in the background. An absent broker is no error.
func (s *Sink) Start() error {
	s.conn.OnRecreated(func(client *kgo.Client) {
		s.limit.forget()
		client.PurgeTopicsFromClient(s.conn.Topic())
	})
	client, err := s.conn.Open(
		kgo.DefaultProduceTopic(s.conn.Topic()),
		kgo.AllowAutoTopicCreation(),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(func(string) int32 { return s.limit.bytes() }),
		kgo.MaxBufferedRecords(math.MaxInt32), // s.room is the bound, so Produce never waits
		kgo.RecordRetries(clientRetries),
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.AllowIdempotentProduceCancellation(),
	)
	if err == nil {
		s.client.Store(client)
	}
	return err
}

// Concurrent is true.
func (*Sink) Concurrent() bool { return true }

// Ready fails while no broker answers or the topic is missing.
func (s *Sink) Ready() error { return s.conn.Ready() }

// Check is for [sinks.Checker].
func (s *Sink) Check(ctx context.Context) error { return s.conn.Check(ctx) }

// TakeCredentials is for [sinks.Credentialed].
func (s *Sink) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Sink); ok {
		s.conn.TakeCredentials(fresh.conn)
	}
}

// Close fails the calls under way. It does not wait for a broker.
func (s *Sink) Close() error {
	s.conn.Close()
	return nil
}

// Process returns when the broker has answered for each record, when it is found to be away, or when ctx ends.
func (s *Sink) Process(ctx context.Context, batch *ringbuf.Batch) error {
	client := s.client.Load()
	if client == nil {
		return errors.New("the Kafka sink has not been started")
	}
	session, err := s.conn.Session(ctx)
	if err != nil {
		return classify(err, sinks.ErrUnavailable)
	}
	if batch.Len() == 0 {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(session, func() { cancel(classify(context.Cause(session), sinks.ErrUnavailable)) })()

	if err := s.limit.learn(ctx, client, s.conn.Topic()); err != nil {
		return classify(err, sinks.ErrUnavailable)
	}
	costBytes := int64(batch.Bytes() + batch.Len()*recordOverheadBytes)
	if costBytes > s.maxBytes {
		return fmt.Errorf("%w: %d bytes do not fit the Kafka client's buffer of %d; raise --max-memory", sinks.ErrTooLarge, costBytes, s.maxBytes)
	}
	err = s.send(ctx, client, batch, costBytes)
	if batch.Len() == 1 && errors.Is(err, sinks.ErrTooLarge) {
		// The client joins calls, and they fail together. Only a record that had the whole buffer to itself is to blame.
		err = s.send(ctx, client, batch, s.maxBytes)
	}
	return err
}

func (s *Sink) send(ctx context.Context, client *kgo.Client, batch *ringbuf.Batch, costBytes int64) error {
	if s.room.Acquire(ctx, costBytes) != nil {
		return context.Cause(ctx)
	}
	p, _ := s.parcels.Get().(*parcel)
	oversized := p.fill(batch, int(s.limit.bytes()))
	if len(oversized) == len(p.records) {
		s.room.Release(costBytes)
		return oversized
	}
	// The client calls promises one at a time.
	failures := map[*kgo.Record]error{}
	unanswered, answered := len(p.records)-len(oversized), make(chan struct{})
	promise := func(record *kgo.Record, err error) {
		if err != nil {
			failures[record] = err
		}
		if unanswered--; unanswered == 0 {
			s.room.Release(costBytes)
			close(answered)
		}
	}
	for i := range p.records {
		if oversized[i] == nil {
			client.Produce(ctx, &p.records[i], promise)
		}
	}
	select {
	case <-answered:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	failed := sinks.Partial{}
	if len(failures) == 0 {
		s.parcels.Put(p)
		return outcome(oversized, failed, batch.Len())
	}
	for i := range p.records {
		if err := failures[&p.records[i]]; err != nil {
			failed[i] = err
		}
	}
	return outcome(oversized, failed, batch.Len())
}
