package coordinator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/coordinator/internal/parts"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	fetchAhead = 32 // messages
	// quietLimit is how long the stream may bring nothing before it is checked. Each site speaks once a second.
	quietLimit = 2 * time.Second
	retryPause = 250 * time.Millisecond
)

var (
	errCatchingUp = errors.New("catching up with the stream")
	errNoLeader   = errors.New("the stream has no leader")
	errStalled    = errors.New("the stream has messages that do not come")
)

// source feeds a merger from a JetStream stream. It acknowledges nothing, so any number can read one stream.
type source struct {
	conn       *natsconn.Conn
	subject    string
	retention  time.Duration
	merger     *skyline.Merger
	now        func() time.Duration
	joiner     parts.Joiner
	position   uint64                // in the stream, of the last message read
	problem    atomic.Pointer[error] // nil while reading
	complaints zerolog.Logger
	refusals   zerolog.Logger
}

func (c *Coordinator) newSource(config Config) (*source, error) {
	target, err := config.target()
	if target == nil {
		return nil, err
	}
	s := &source{
		subject: target.Subject, retention: config.Spec.Retention(), merger: c.merger, now: c.now,
		joiner: parts.Joiner{LimitBytes: c.intake.LargestClaim() / decodedTimes}, complaints: web.Occasional(config.Log), refusals: c.refusalLog,
	}
	c.merger.SetBehind(0, true)
	if s.conn, err = target.Connect(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) ready() error {
	if s == nil {
		return nil
	}
	if err := s.conn.Ready(); err != nil {
		return err
	}
	if problem := s.problem.Load(); problem != nil {
		return *problem
	}
	if !s.merger.Ready() {
		return errCatchingUp
	}
	return nil
}

func (s *source) close() {
	if s != nil {
		s.conn.Close()
	}
}

func (s *source) run(ctx context.Context) {
	awaitConnection(ctx, s.conn)
	for {
		err := s.read(ctx)
		if ctx.Err() != nil {
			return
		}
		s.merger.SetBehind(s.now(), true)
		s.problem.Store(&err)
		s.complaints.Warn().Err(err).Msg("the sites' stream cannot be read; retrying")
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryPause):
		}
	}
}

// read follows the stream with one consumer until something fails. The client could
// replace the consumer by itself, but the merger would not know that it is behind.
func (s *source) read(ctx context.Context) error {
	lost := s.conn.Lost()
	stream, err := s.conn.StreamToRead(ctx, s.subject, s.retention)
	if err != nil {
		return err
	}
	if age := stream.CachedInfo().Config.MaxAge; age != 0 && age < s.retention {
		s.complaints.Warn().Msgf("the stream keeps messages for %v, so a new coordinator may miss a site; raise its max age to %v", age, s.retention)
	}
	backlogEnd, err := s.lastWaiting(ctx, stream)
	if err != nil {
		return err
	}
	messages, err := s.subscribe(ctx, stream)
	if err != nil {
		return err
	}
	defer messages.Stop()
	s.problem.Store(nil)
	for {
		s.merger.SetBehind(s.now(), s.position < backlogEnd)
		wait, cancel := context.WithTimeout(ctx, quietLimit)
		message, err := messages.Next(jetstream.NextContext(wait))
		cancel()
		select {
		case <-lost:
			return errors.New("the connection to the broker was lost")
		default:
		}
		switch {
		case err == nil:
			err = s.take(message)
		case errors.Is(err, context.DeadlineExceeded):
			position := s.position
			if backlogEnd, err = s.lastWaiting(ctx, stream); err == nil && (backlogEnd > 0 || s.position < position) {
				err = errStalled // most likely the consumer's server is gone
			}
		}
		if err != nil {
			return err
		}
	}
}

// lastWaiting is the position of the subject's last message, or 0 if that has been read.
func (s *source) lastWaiting(ctx context.Context, stream jetstream.Stream) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, quietLimit)
	defer cancel()
	info, err := stream.Info(ctx)
	switch {
	case err != nil:
		return 0, err
	case info.Cluster != nil && info.Cluster.Leader == "":
		return 0, errNoLeader
	case info.State.LastSeq < s.position: // the stream has been made anew
		s.position = 0
	}
	last, err := stream.GetLastMsgForSubject(ctx, s.subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && last.Sequence <= s.position {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return last.Sequence, nil
}

func (s *source) subscribe(ctx context.Context, stream jetstream.Stream) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, quietLimit)
	defer cancel()
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		FilterSubjects: []string{s.subject}, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.position + 1,
		InactiveThreshold: time.Minute, MaxResetAttempts: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("no consumer for the stream: %w", err)
	}
	return consumer.Messages(jetstream.PullMaxMessages(fetchAhead))
}

func (s *source) take(message jetstream.Msg) error {
	about, err := message.Metadata()
	if err != nil {
		return err
	}
	s.position = about.Sequence.Stream
	text, err := s.joiner.Add(message.Data())
	if text != nil {
		_, err = s.merger.Receive(s.now(), text)
	}
	if err != nil {
		s.refusals.Warn().Str("cause", err.Error()).Uint64("stream_sequence", s.position).Msg("a site's message was refused")
	}
	return nil
}
