// Package kafkasource feeds a gateway from a Kafka topic, as a member of a consumer group.
//
// Invariants:
//
//   - A partition's committed offset never passes a message that is not settled.
//     A rebalance or a crash may therefore repeat messages, but loses none.
//   - A rebalance never waits for the intake.
//   - While the intake waits, a bounded number of fetches is held and no more are made.
package kafkasource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/kafkaconn"
)

const (
	defaultGroup    = "tidegate"
	defaultMaxBytes = 32 << 20
	maxFetches      = 3
	fetchWait       = 250 * time.Millisecond // short, since a fetch from an idle broker holds one of maxFetches
	leaveTimeout    = time.Second
	warningInterval = time.Minute
)

// Options set up a source. All are optional.
type Options struct {
	kafkaconn.Options
	Group    string // sources in one group split the partitions; "tidegate" if empty
	MaxBytes int    // of the fetches held at once, unpacked; 0 for 32 MiB
}

// Source is a [source.Source] that also reports its readiness. It runs once.
type Source struct {
	conn     *kafkaconn.Conn
	client   atomic.Pointer[kgo.Client]
	member   membership
	maxBytes int
	backlog  atomic.Pointer[backlog]
	log      zerolog.Logger
	warnings zerolog.Logger
}

// handover is a delivery on its way to the intake.
type handover struct {
	progress *progress
	delivery *delivery
	records  []*kgo.Record
	end      int64 // the offset that follows them
}

// New checks the URL and the options. It does not touch the network.
func New(url string, opts Options) (*Source, error) {
	conn, err := kafkaconn.New(url, opts.Options)
	if err != nil {
		return nil, err
	}
	if opts.MaxBytes < 0 {
		return nil, errors.New("the size of the Kafka source's buffer is negative")
	}
	group := cmp.Or(opts.Group, defaultGroup)
	s := &Source{conn: conn, maxBytes: cmp.Or(opts.MaxBytes, defaultMaxBytes), log: opts.Log.With().Str("topic", conn.Topic()).Str("group", group).Logger()}
	s.warnings = s.log.Sample(&zerolog.BurstSampler{Burst: 3, Period: warningInterval})
	s.member = membership{group: group, topic: conn.Topic(), warn: s.warn, partitions: map[int32]*progress{}}
	return s, nil
}

// Check is for [sinks.Checker].
func (s *Source) Check(ctx context.Context) error { return s.conn.Check(ctx) }

// TakeCredentials is for [sinks.Credentialed].
func (s *Source) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Source); ok {
		s.conn.TakeCredentials(fresh.conn)
	}
}

// Ready fails while no broker answers, the topic is missing or cannot be read, or the group turns the source away.
func (s *Source) Ready() error { return cmp.Or(s.conn.Ready(), s.member.ready()) }

// Run passes messages to intake until ctx ends or the gateway closes.
func (s *Source) Run(ctx context.Context, intake source.Intake) {
	client, unpacker, err := s.open()
	if err != nil {
		s.log.Error().Err(err).Msg("the Kafka source cannot start")
		return
	}
	s.client.Store(client)

	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	helpers.Go(func() { s.member.keepMarking(ctx, client) })
	helpers.Go(func() { s.followBacklog(ctx, client) })

	var messages []source.Message
	for ctx.Err() == nil {
		handovers, open := s.poll(ctx, client)
		unpacker.polled(client)
		if !open {
			return
		}
		for _, h := range handovers {
			if h.progress.owned.Err() != nil {
				continue
			}
			messages = appendMessages(messages[:0], h.records)
			p, d := h.progress, h.delivery // not h, which would keep the data
			err := intake.Take(p.owned, messages, func(from, to int) { p.settle(d, from, to) })
			clear(messages)
			p.passed.Store(h.end)
			if err != nil && p.owned.Err() == nil {
				return
			}
		}
	}
}

func (s *Source) open() (*kgo.Client, *unpacker, error) {
	unpacker, err := newUnpacker(s.maxBytes)
	if err != nil {
		return nil, nil, err
	}
	s.conn.OnRecreated(s.member.startOver)
	client, err := s.conn.Open(slices.Concat(s.member.settings(), unpacker.settings(), []kgo.Opt{
		kgo.ConsumeTopics(s.conn.Topic()),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(fetchWait),
	})...)
	return client, unpacker, err
}

// poll holds rebalances off only until each message is tied to the assignment under which it came.
func (s *Source) poll(ctx context.Context, client *kgo.Client) (handovers []handover, open bool) {
	defer client.AllowRebalance()
	fetches := client.PollFetches(ctx) // whole fetches, so that the next ones overlap the intake
	fetches.EachPartition(func(part kgo.FetchTopicPartition) {
		s.warn(part.Err)
		if len(part.Records) > 0 {
			handovers = append(handovers, newHandover(s.member.progressOf(ctx, part.Partition), part.Records))
		}
		if _, halted := errors.AsType[*kgo.ErrDecompressTooLarge](part.Err); halted {
			s.member.progressOf(ctx, part.Partition).halt(fmt.Errorf("%w; raise --max-memory", part.Err))
		}
	})
	return handovers, !fetches.IsClientClosed()
}

// newHandover leaves out the markers of transactions. They are fetched so that the position reaches the partition's end.
func newHandover(p *progress, records []*kgo.Record) handover {
	last := records[len(records)-1]
	h := handover{progress: p, end: last.Offset + 1}
	h.records = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
	if len(h.records) > 0 {
		h.delivery = p.add(h.records)
	}
	if last.Attrs.IsControl() {
		p.settle(p.add([]*kgo.Record{last}), 0, 1)
	}
	return h
}

func appendMessages(messages []source.Message, records []*kgo.Record) []source.Message {
	for _, record := range records {
		stamp := record.Timestamp
		if stamp.Unix() <= 0 { // the producer set none
			stamp = time.Now()
		}
		messages = append(messages, source.Message{Data: record.Value, Time: stamp, Topic: record.Topic, Partition: record.Partition})
	}
	return messages
}

// warn leaves out what is routine, and an outage, which the connection reports.
func (s *Source) warn(err error) {
	routine := errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed) || errors.Is(err, kerr.RebalanceInProgress) ||
		errors.Is(err, errBufferFull)
	if err != nil && !routine && s.conn.Ready() == nil {
		s.warnings.Warn().Err(err).Msg("reading from Kafka or committing to it failed")
	}
}

// Close commits what is settled and leaves the group. It gives the broker three seconds for that.
// A commit that fails is logged and no error, since the messages are only read again.
func (s *Source) Close() error {
	if client := s.client.Swap(nil); client != nil {
		if err := s.member.commit(context.Background(), client); err != nil {
			s.log.Warn().Err(err).Msg("the last commit to Kafka failed; some messages will be read again")
		}
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_ = client.LeaveGroupContext(ctx) // otherwise the session times out
	}
	s.conn.Close()
	return nil
}
