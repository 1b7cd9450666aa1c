package natssource

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks/natsconn"
)

const (
	maxPullMessages  = 2048
	maxHeldMessages  = 32 << 10
	maxEnvelopeBytes = 8 << 10 // a message's subject and reply count towards a pull's bytes
	pullExpiry       = time.Second
	pullGrace        = 2 * time.Second // after the expiry, for the broker to say so
	retryPause       = 250 * time.Millisecond
	// rejoinInterval is how often the backlog is read, and streams and the consumer are checked for changes.
	rejoinInterval = 2 * time.Second
)

// puller asks for one lot of messages at a time, and only when there is room for it. The client's
// own iterators hide a buffer, whose messages would time out unseen while the gateway is paused.
type puller struct {
	held     *holding
	client   *nats.Conn
	inbox    *nats.Subscription
	prefix   string
	incoming chan *nats.Msg
	pulls    int
	consumer string // STREAM.NAME, of the last pull
}

func (s *Source) keepPulling(ctx context.Context, conn *natsconn.Conn) {
	// The channel has room for the late messages of a pull that was given up.
	p := &puller{held: s.held, incoming: make(chan *nats.Msg, 4*maxPullMessages)}
	defer p.leave(conn)
	logged := false
	for conn.Wait(ctx) == nil && ctx.Err() == nil {
		err := s.pullUntilFailure(ctx, conn, p, func() {
			if s.problem.Store(nil); logged {
				logged = false
				s.log.Info().Msg("reading from the broker again")
			}
		})
		if ctx.Err() != nil {
			return
		}
		s.problem.Store(&err)
		if !logged && conn.Ready() == nil {
			logged = true
			s.log.Warn().Err(err).Msg("cannot read from the broker; retrying")
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryPause):
		}
	}
}

func (s *Source) pullUntilFailure(ctx context.Context, conn *natsconn.Conn, p *puller, working func()) error {
	lost := conn.Lost()
	consumer, err := s.join(ctx, conn)
	if err != nil {
		return err
	}
	pullBytes := max(s.opts.MaxBytes/2, conn.MaxPayload()+maxEnvelopeBytes)
	err = p.listen(conn.JetStream().Conn())
	for joinedAt := time.Now(); err == nil; {
		if time.Since(joinedAt) >= rejoinInterval {
			if consumer, err = s.join(ctx, conn); err != nil {
				return err
			}
			joinedAt = time.Now()
		}
		if messages, bytes := s.held.load(); messages <= maxHeldMessages-maxPullMessages && bytes <= pullBytes {
			err = p.pull(ctx, lost, consumer, pullBytes, working)
			continue
		}
		working()
		select {
		case <-s.held.eased:
		case <-time.After(rejoinInterval):
		case message := <-p.incoming:
			p.keep(message)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return fmt.Errorf("%s: consumer %s: %w", s.target, consumer.Name, err)
}

func (p *puller) listen(client *nats.Conn) error {
	if client == p.client {
		return nil
	}
	prefix := client.NewInbox() + "."
	inbox, err := client.ChanSubscribe(prefix+"*", p.incoming)
	if err == nil {
		p.client, p.inbox, p.prefix = client, inbox, prefix
	}
	return err
}

// pull makes one request and receives what it brings. It calls working at the first good sign.
func (p *puller) pull(ctx context.Context, lost <-chan struct{}, consumer *jetstream.ConsumerInfo, bytes int, working func()) error {
	limits := consumer.Config
	messages := min(maxPullMessages, cmp.Or(limits.MaxRequestBatch, maxPullMessages))
	bytes = min(bytes, cmp.Or(limits.MaxRequestMaxBytes, bytes))
	expiry := min(pullExpiry, cmp.Or(limits.MaxRequestExpires, pullExpiry))
	p.pulls++
	reply := p.prefix + strconv.Itoa(p.pulls)
	p.consumer = consumer.Stream + "." + consumer.Name
	subject := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + p.consumer
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, messages, bytes, expiry)
	if err := p.client.PublishRequest(subject, reply, request); err != nil {
		return err
	}
	overdue := time.NewTimer(expiry + pullGrace)
	defer overdue.Stop()
	for received := 0; received < messages && bytes > 0; {
		var message *nats.Msg
		select {
		case message = <-p.incoming:
		default:
			overdue.Reset(expiry + pullGrace)
			select {
			case message = <-p.incoming:
			case <-overdue.C:
				return nats.ErrTimeout
			case <-lost:
				return nats.ErrDisconnected
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if p.keep(message) {
			if received++; received == 1 {
				working()
			}
			bytes -= message.Size()
		} else if message.Subject == reply {
			// 408 is the expiry. After some messages, 409 is most often the byte limit; any other cause shows in the next pull.
			status := message.Header.Get("Status")
			if status != "408" && received == 0 {
				return fmt.Errorf("the broker answers %s %s", status, message.Header.Get("Description"))
			}
			working()
			break
		}
	}
	return ctx.Err()
}

// keep holds a message of the stream. It is false for a status.
func (p *puller) keep(message *nats.Msg) bool {
	metadata, err := message.Metadata()
	if err != nil {
		return false
	}
	p.held.add(source.Message{Data: message.Data, Time: metadata.Timestamp, Topic: message.Subject}, message.Reply)
	return true
}

// leave ends the last pull, and holds what was on its way so that it can be handed back.
func (p *puller) leave(conn *natsconn.Conn) {
	if p.inbox != nil && conn.Ready() == nil && p.inbox.Drain() == nil {
		// Asking after the consumer makes the broker drop the abandoned pull, on which
		// nats-server 2.9 would waste the first message that is handed back.
		_, _ = p.client.Request(jetstream.DefaultAPIPrefix+"CONSUMER.INFO."+p.consumer, nil, closeGrace/2)
	}
	for len(p.incoming) > 0 {
		p.keep(<-p.incoming)
	}
}
