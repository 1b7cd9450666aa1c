// Package natssource feeds a gateway from NATS JetStream.
//
// Gateways of one group share a durable pull consumer. A message is acknowledged only after the gateway
// has settled it. Until then the source keeps telling the broker that it is being worked on, and Close
// hands it back. Delivery is at least once: what a crash or an outage leaves unacknowledged comes again.
package natssource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/natsconn"
)

const (
	defaultGroup    = "tidegate"
	defaultMaxBytes = 4 << 20
	defaultAckWait  = 10 * time.Second
	closeGrace      = time.Second
)

// Compiled on first use: a counted repeat is costly, and most runs have no broker.
var groupForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`) })

// Options sets up a source.
type Options struct {
	natsconn.Options
	Group    string // names the consumer; "tidegate" if empty
	MaxBytes int    // of messages fetched and not yet taken; 4 MiB if 0, and never less than two of the broker's largest

	ackWait time.Duration // how long a new consumer waits for a gateway that has gone silent; 10 s unless a test sets it
}

// Source is a member of a group that reads a subject.
type Source struct {
	target *natsconn.Target
	opts   Options
	log    zerolog.Logger
	held   *holding

	conn        atomic.Pointer[natsconn.Conn]
	problem     atomic.Pointer[error] // nil while the consumer answers
	ackWait     atomic.Int64          // the consumer's own, in nanoseconds
	backlog     atomic.Uint64
	undelivered atomic.Bool // the consumer had more when it was last asked
	closing     chan struct{}
	answered    chan struct{} // closed after the last answer
	close       sync.Once
}

var (
	_ source.Source   = (*Source)(nil)
	_ sinks.Connected = (*Source)(nil)
)

// New checks the URL and the options, and touches no network.
func New(url string, opts Options) (*Source, error) {
	target, err := natsconn.Parse(url, opts.Options)
	if err != nil {
		return nil, err
	}
	opts.Group = cmp.Or(opts.Group, defaultGroup)
	opts.MaxBytes = cmp.Or(opts.MaxBytes, defaultMaxBytes)
	opts.ackWait = cmp.Or(opts.ackWait, defaultAckWait)
	if !groupForm().MatchString(opts.Group) {
		return nil, fmt.Errorf("--group %q cannot name a NATS consumer; use up to 128 letters, digits, - and _", opts.Group)
	}
	if opts.MaxBytes < 0 {
		return nil, errors.New("the MaxBytes of a NATS source cannot be negative")
	}
	s := &Source{
		target: target, opts: opts, held: newHolding(),
		log:     opts.Log.With().Stringer("broker", target).Str("group", opts.Group).Logger(),
		closing: make(chan struct{}), answered: make(chan struct{}),
	}
	s.problem.Store(new(fmt.Errorf("%s: not reading yet", target)))
	s.ackWait.Store(int64(opts.ackWait))
	return s, nil
}

// Run passes messages to intake until ctx ends. It is called once.
func (s *Source) Run(ctx context.Context, intake source.Intake) {
	conn, err := s.target.Connect()
	if err != nil { // of the settings, not of the network
		s.problem.Store(&err)
		s.log.Error().Err(err).Msg("the source cannot start")
		return
	}
	s.conn.Store(conn)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pulled := make(chan struct{})
	go func() {
		defer close(pulled)
		s.keepPulling(ctx, conn)
	}()
	go func() {
		defer close(s.answered)
		s.keepAnswering(conn, pulled)
	}()

	for ctx.Err() == nil {
		messages, settled := s.held.next(ctx)
		if len(messages) > 0 && intake.Take(ctx, messages, settled) != nil {
			return
		}
	}
}

// Check is for [sinks.Checker].
func (s *Source) Check(ctx context.Context) error { return s.target.Check(ctx) }

// TakeCredentials is for [sinks.Credentialed].
func (s *Source) TakeCredentials(from sinks.Credentialed) {
	if fresh, ok := from.(*Source); ok {
		s.target.TakeCredentials(fresh.target)
	}
}

// Backlog is for [source.Backlogged].
func (s *Source) Backlog() uint64 { return s.backlog.Load() }

// Unread is for [source.Backlogged]. A subject counts as partition 0.
func (s *Source) Unread() (partitions []int32, known bool) {
	if s.undelivered.Load() {
		partitions = []int32{0}
	}
	return partitions, s.Ready() == nil
}

// Ready fails while the broker or the consumer is missing.
func (s *Source) Ready() error {
	if conn := s.conn.Load(); conn != nil {
		if err := conn.Ready(); err != nil {
			return err
		}
	}
	if problem := s.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// Close acknowledges what is settled and hands back the rest, if the broker takes that within a second.
func (s *Source) Close() error {
	s.close.Do(func() {
		conn := s.conn.Load()
		if conn == nil {
			return
		}
		close(s.closing)
		select {
		case <-s.answered:
		case <-time.After(closeGrace):
		}
		conn.Close()
	})
	return nil
}
