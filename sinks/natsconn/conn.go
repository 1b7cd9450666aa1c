package natsconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

const (
	ioTimeout         = 2 * time.Second // for a dial, a handshake or a write
	pingInterval      = 2 * time.Second // a silent broker is left after two unanswered pings
	maxRetryPause     = time.Second
	closeGrace        = 500 * time.Millisecond
	asyncTimeout      = 5 * time.Second
	defaultMaxPayload = 1 << 20
)

var errClosed = errors.New("the connection is closed")

// Conn is a connection that mends itself. It is safe for concurrent use.
type Conn struct {
	target     *Target
	log        zerolog.Logger
	ctx        context.Context
	cut        context.CancelFunc // closes the socket
	js         atomic.Pointer[jetstream.JetStream]
	maxPayload atomic.Int64
	denial     atomic.Pointer[error]

	mu       sync.Mutex
	problem  error         // nil while connected
	lost     chan struct{} // closed unless connected
	found    chan struct{} // closed while connected
	reported bool          // this outage is in the log
	closed   bool
}

// Connect returns at once, and connects in the background.
func (t *Target) Connect() (*Conn, error) {
	c := &Conn{
		target:  t,
		log:     t.log.With().Stringer("broker", t).Logger(),
		problem: errNotYet,
		lost:    make(chan struct{}),
		found:   make(chan struct{}),
	}
	close(c.lost)
	c.maxPayload.Store(defaultMaxPayload)
	c.ctx, c.cut = context.WithCancel(context.Background())
	if err := c.open(); err != nil {
		c.cut()
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	t.conn.Store(c)
	return c, nil
}

func (c *Conn) open() error {
	t, login := c.target, c.target.login.Load()
	stored := make(chan struct{})
	defer close(stored)
	up := func(client *nats.Conn) {
		<-stored
		c.maxPayload.Store(cmp.Or(client.MaxPayload(), defaultMaxPayload))
		c.markUp()
	}
	down := func(_ *nats.Conn, err error) { c.markDown(err) }
	dial := &dialer{ctx: c.ctx}
	dial.dialsToSkip.Store(int64(len(t.hosts)))
	errorLog := c.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	options := append(t.access(),
		nats.Name("tidegate"), nats.SetCustomDialer(dial), nats.SkipHostLookup(),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(retryPause), nats.ReconnectBufSize(-1),
		nats.Timeout(ioTimeout), nats.FlusherTimeout(ioTimeout), nats.PingInterval(pingInterval),
		nats.ConnectHandler(up), nats.ReconnectHandler(up),
		nats.DisconnectErrHandler(down), nats.ReconnectErrHandler(down),
		nats.ClosedHandler(func(client *nats.Conn) {
			pause := maxRetryPause
			if t.login.Load() != login {
				pause = time.Millisecond
			}
			go c.reopen(client.LastError(), pause)
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.denial.Store(&err)
			}
			errorLog.Warn().Err(err).Msg("the broker reports an error")
		}),
	)
	client, err := nats.Connect(t.scheme()+strings.Join(t.hosts, ","+t.scheme()), options...)
	if err != nil {
		return err
	}
	js, err := jetstream.New(client, jetstream.WithPublishAsyncTimeout(asyncTimeout))
	if err != nil {
		client.Close()
		return err
	}
	c.js.Store(&js)
	context.AfterFunc(c.ctx, client.Close)
	return nil
}

// reopen replaces a client that was closed for its login, or has given up, as it does on a server error that it does not know.
func (c *Conn) reopen(cause error, pause time.Duration) {
	for ; ; pause = maxRetryPause {
		c.markDown(cause)
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(pause):
		}
		if cause = c.open(); cause == nil {
			return
		}
	}
}

func retryPause(round int) time.Duration {
	pause := min(time.Duration(round-1)*100*time.Millisecond+time.Millisecond, maxRetryPause)
	return pause/2 + rand.N(pause/2) //nolint:gosec // jitter
}

func (c *Conn) markUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.problem == nil {
		return
	}
	c.problem, c.lost, c.reported = nil, make(chan struct{}), false
	close(c.found)
	c.log.Info().Msg("connected to the broker")
}

func (c *Conn) markDown(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || errors.Is(cause, errNotYet) {
		return
	}
	c.setProblem(cmp.Or(cause, nats.ErrDisconnected))
	if !c.reported {
		c.reported = true
		c.log.Warn().Err(c.problem).Msg("no connection to the broker; retrying")
	}
}

func (c *Conn) setProblem(problem error) {
	if c.problem == nil {
		close(c.lost)
		c.found = make(chan struct{})
	}
	c.problem = problem
}

// JetStream is the client. Ask again after a failure: it is replaced if the broker throws it out.
// Its asynchronous publishes fail after five seconds without an answer.
func (c *Conn) JetStream() jetstream.JetStream { return *c.js.Load() }

// WatchDenials returns a function that gives the last permission error from now on, or nil. A denied message gets no other answer.
func (c *Conn) WatchDenials() (denied func() error) {
	before := c.denial.Load()
	return func() error {
		if last := c.denial.Load(); last != before {
			return *last
		}
		return nil
	}
}

// MaxPayload is the broker's limit on a message with its headers, in bytes; 1 MiB until the broker has told.
func (c *Conn) MaxPayload() int { return int(c.maxPayload.Load()) }

// Ready says why there is no connection, or is nil. It does not block.
func (c *Conn) Ready() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.problem != nil {
		return fmt.Errorf("%s: %w", c.target, c.problem)
	}
	return nil
}

// Wait returns nil once there is a connection. It fails if ctx ends or c is closed.
func (c *Conn) Wait(ctx context.Context) error {
	c.mu.Lock()
	found := c.found
	c.mu.Unlock()
	select {
	case <-found:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-c.ctx.Done():
		return errClosed
	}
}

// Lost is closed when the present connection ends, and already if there is none.
func (c *Conn) Lost() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lost
}

// Close gives what has been published half a second to reach the broker, and disconnects.
func (c *Conn) Close() {
	c.mu.Lock()
	connected := c.problem == nil
	c.closed = true
	c.setProblem(errClosed)
	c.mu.Unlock()
	if connected {
		watchdog := time.AfterFunc(closeGrace, c.cut)
		defer watchdog.Stop()
		_ = c.JetStream().Conn().FlushTimeout(closeGrace)
	}
	c.cut()
}
