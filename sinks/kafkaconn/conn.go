// Package kafkaconn is what the Kafka sink and source share: the URL, the client and its health.
//
// Invariants:
//
//   - Nothing touches the network before [Conn.Open].
//   - Credentials appear in no error and no log line.
//   - Each loss of the brokers or the topic is logged once, and so is each return.
package kafkaconn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	probeInterval = 500 * time.Millisecond
	probeTimeout  = 3 * time.Second
	dialTimeout   = 2 * time.Second // under probeTimeout, so that a probe gets to a second broker
	backoffStep   = 50 * time.Millisecond
	maxBackoff    = time.Second
)

var (
	errConnecting = errors.New("not connected to Kafka yet")
	errClosed     = errors.New("the connection to Kafka is closed")
)

// Options are the settings that a URL does not hold.
type Options struct {
	TLS *tls.Config // for kafka+tls://; nil trusts the system's roots
	Log zerolog.Logger
}

// Conn is the way to one topic.
type Conn struct {
	address   address
	options   Options
	login     atomic.Pointer[login]
	period    atomic.Pointer[period]
	topic     atomic.Pointer[kmsg.MetadataResponseTopic] // as the last good probe found it
	recreated func(*kgo.Client)

	mu       sync.Mutex // orders Open and Close
	life     context.Context
	endLife  context.CancelFunc
	client   *kgo.Client
	watching sync.WaitGroup
}

// period is a stretch of time in one state of health. Its context ends with it, and has the next fault as its cause.
type period struct {
	fault error
	ctx   context.Context
	end   context.CancelCauseFunc
}

// New reads kafka[+tls]://[USER:PASSWORD@]HOST:PORT[,HOST:PORT…]/TOPIC[?sasl=MECHANISM].
func New(url string, options Options) (*Conn, error) {
	parsed, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	c := &Conn{address: parsed, options: options, recreated: func(*kgo.Client) {}}
	c.life, c.endLife = context.WithCancel(context.Background())
	c.login.Store(newLogin(parsed, options.TLS))
	c.enter(errConnecting)
	return c, nil
}

// Topic is the topic that the URL names.
func (c *Conn) Topic() string { return c.address.topic }

// Partitions are those that the topic had when it was last seen.
func (c *Conn) Partitions() (partitions []int32) {
	if topic := c.topic.Load(); topic != nil {
		for _, p := range topic.Partitions {
			partitions = append(partitions, p.Partition)
		}
	}
	return partitions
}

// OnRecreated says, before Open, what to do when the topic was deleted and made again.
// The client takes it for another, and will not use it until it is purged.
func (c *Conn) OnRecreated(purge func(*kgo.Client)) { c.recreated = purge }

// Open makes the client, with these further settings, and starts to watch its health. It does not wait for a broker.
func (c *Conn) Open(settings ...kgo.Opt) (*kgo.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil || c.life.Err() != nil {
		return nil, errors.New("a connection to Kafka opens only once")
	}
	common := []kgo.Opt{
		kgo.WithContext(c.life),
		kgo.ClientID("tidegate"),
		kgo.SeedBrokers(c.address.brokers...),
		kgo.DisableClientMetrics(),
		kgo.Dialer(c.dial),
		kgo.MetadataMinAge(probeInterval),
		kgo.RetryBackoffFn(func(failures int) time.Duration { return min(time.Duration(failures+1)*backoffStep, maxBackoff) }),
	}
	if c.address.login != nil {
		common = append(common, kgo.SASL(currentSASL{c}))
	}
	client, err := kgo.NewClient(append(common, settings...)...)
	if err != nil {
		return nil, fmt.Errorf("setting up the Kafka client: %w", err)
	}
	c.client = client
	c.watching.Go(c.watch)
	return client, nil
}

// Ready is nil if a broker answered the last probe and had the topic. It does not block.
func (c *Conn) Ready() error { return c.period.Load().fault }

// Session returns a context that ends, with the cause, when Ready next fails, or the error if it fails now.
// It waits only for the first probe.
func (c *Conn) Session(ctx context.Context) (context.Context, error) {
	current := c.period.Load()
	if errors.Is(current.fault, errConnecting) {
		select {
		case <-current.ctx.Done():
			current = c.period.Load()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return current.ctx, current.fault
}

// Close fails whatever the client has under way, without waiting for a broker.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLife()
	c.watching.Wait()
	c.enter(errClosed)
	if c.client != nil {
		c.client.Close()
		c.client = nil
	}
}

func (c *Conn) enter(fault error) {
	next := &period{fault: fault}
	next.ctx, next.end = context.WithCancelCause(context.Background())
	if last := c.period.Swap(next); last != nil {
		last.end(fault)
	}
}

func (c *Conn) watch() {
	log := c.options.Log.With().Str("brokers", strings.Join(c.address.brokers, ",")).Str("topic", c.Topic()).Logger()
	for {
		before, fault := c.Ready(), c.probe()
		first := errors.Is(before, errConnecting)
		switch {
		case c.life.Err() != nil:
			return
		case fault != nil:
			if before == nil || first {
				log.Warn().Err(fault).Msg("Kafka is unavailable; retrying")
			}
			c.enter(fmt.Errorf("no access to Kafka topic %s: %w", c.Topic(), fault))
		case first:
			log.Info().Msg("connected to Kafka")
			c.enter(nil)
		case before != nil:
			log.Info().Msg("Kafka is available again")
			c.client.ForceMetadataRefresh() // the client may have stopped asking for a missing topic
			c.enter(nil)
		}
		select {
		case <-time.After(probeInterval):
		case <-c.life.Done():
			return
		}
	}
}

func (c *Conn) probe() error {
	ctx, cancel := context.WithTimeout(c.life, probeTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &c.address.topic}}
	request.AllowAutoTopicCreation, _ = c.client.OptValue(kgo.AllowAutoTopicCreation).(bool)
	response, err := request.RequestWith(ctx, c.client)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && c.address.login != nil: // a broker may refuse a login by hanging up
		return fmt.Errorf("no broker accepted the login within %v; check the address, TLS, user, password and sasl", probeTimeout)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("no broker answered within %v; check the address, and whether it needs kafka+tls:// or a login", probeTimeout)
	case err != nil:
		return err
	case len(response.Topics) == 0:
		return kerr.UnknownTopicOrPartition
	}
	topic := &response.Topics[0]
	if topic.ErrorCode != 0 {
		return kerr.ErrorForCode(topic.ErrorCode)
	}
	if last := c.topic.Swap(topic); last != nil && last.TopicID != topic.TopicID && last.TopicID != [16]byte{} {
		c.options.Log.Warn().Str("topic", c.Topic()).Msg("the Kafka topic was deleted and made again; going on with the new one")
		c.recreated(c.client)
	}
	return nil
}

// Check is for [sinks.Checker], in place of Open. It makes no topic.
func (c *Conn) Check(ctx context.Context) error {
	defer c.Close()
	_, err := c.Open()
	if err == nil {
		_, err = c.Session(ctx)
	}
	return err
}
