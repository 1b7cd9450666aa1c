package natssource

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/sinks/natsconn"
)

const joinTimeout = 5 * time.Second

// join finds the group's consumer, or creates it at the start of the stream. One that exists keeps its settings, if they lose nothing.
func (s *Source) join(ctx context.Context, conn *natsconn.Conn) (*jetstream.ConsumerInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	stream, err := conn.StreamToRead(ctx, s.target.Subject, natsconn.RecordMaxAge)
	if err != nil {
		return nil, err
	}
	consumer, err := stream.Consumer(ctx, s.opts.Group)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: s.opts.Group, FilterSubject: s.target.Subject,
			AckPolicy: jetstream.AckExplicitPolicy, AckWait: s.opts.ackWait,
			MaxAckPending: -1, // each gateway limits itself, so a paused one does not stop the others
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: consumer %s of stream %s: %w", s.target, s.opts.Group, stream.CachedInfo().Config.Name, err)
	}
	info := consumer.CachedInfo()
	if fault := faultOf(info.Config, stream, s.target.Subject); fault != "" {
		return nil, fmt.Errorf("%s: consumer %s %s; change it, or choose another --group", s.target, info.Name, fault)
	}
	s.ackWait.Store(int64(info.Config.AckWait))
	s.undelivered.Store(info.NumPending > 0)
	s.backlog.Store(info.NumPending + uint64(info.NumAckPending))
	return info, nil
}

// faultOf says which of a consumer's settings would lose messages, if any.
func faultOf(config jetstream.ConsumerConfig, stream jetstream.Stream, subject string) string {
	switch {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		return "does not take explicit acknowledgements"
	case config.FilterSubject != subject && !readsJust(stream, config, subject):
		return "reads other subjects"
	case config.MaxDeliver > 0:
		return fmt.Sprintf("has max_deliver %d, so messages that are handed back at a restart would be lost", config.MaxDeliver)
	case config.HeadersOnly:
		return "has headers_only, so it delivers no records"
	case config.InactiveThreshold > 0 && stream.CachedInfo().Config.Retention == jetstream.InterestPolicy:
		return "has an inactive_threshold, so its messages would be deleted with it while the gateway is down"
	}
	return ""
}

// readsJust reports whether a consumer has no filter, on a stream of this one subject.
func readsJust(stream jetstream.Stream, config jetstream.ConsumerConfig, subject string) bool {
	subjects := stream.CachedInfo().Config.Subjects
	return config.FilterSubject == "" && len(config.FilterSubjects) == 0 && len(subjects) == 1 && subjects[0] == subject
}
