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

// join finds the group's consumer, or creates it at the start of the stream. One that exists keeps its settings.
func (s *Source) join(ctx context.Context, conn *natsconn.Conn) (*jetstream.ConsumerInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	stream, err := conn.EnsureStream(ctx, s.target.Subject, natsconn.RecordMaxAge)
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
		return nil, fmt.Errorf("%s: consumer %s: %w", s.target, s.opts.Group, err)
	}
	info := consumer.CachedInfo()
	switch config := info.Config; {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		return nil, fmt.Errorf("%s: consumer %s does not take explicit acknowledgements; choose another --group", s.target, info.Name)
	case config.FilterSubject != s.target.Subject && !readsJust(stream, config, s.target.Subject):
		return nil, fmt.Errorf("%s: consumer %s reads other subjects; choose another --group", s.target, info.Name)
	}
	s.ackWait.Store(int64(info.Config.AckWait))
	return info, nil
}

// readsJust reports whether a consumer has no filter, on a stream of this one subject.
func readsJust(stream jetstream.Stream, config jetstream.ConsumerConfig, subject string) bool {
	subjects := stream.CachedInfo().Config.Subjects
	return config.FilterSubject == "" && len(config.FilterSubjects) == 0 && len(subjects) == 1 && subjects[0] == subject
}
