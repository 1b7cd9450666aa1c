package mqttsource

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"golang.org/x/sync/semaphore"

	"github.com/tidegate/tidegate/gateway/source"
)

const (
	// queueLength is how many messages can gather for one commit while another is made.
	queueLength = 4096
	// onlyIfNew asks for retained messages with the first subscription of a session, and not with each reconnection.
	onlyIfNew = 1
)

type incoming struct {
	source.Message
	delivery *delivery
}

// feed subscribes, and passes messages on until the connection fails or ctx ends.
func (s *session) feed(ctx context.Context, intake source.Intake, maxBytes int, subscribed func()) error {
	request := &packets.Subscribe{PacketID: 1, Properties: new(packets.Properties), Subscriptions: []packets.SubOptions{{Topic: s.filter, QoS: 1, RetainHandling: onlyIfNew}}}
	if _, err := request.WriteTo(s.conn); err != nil {
		return err
	}
	s.writer.Go(s.write)
	reading, stop := context.WithCancel(ctx)
	queue, room := make(chan incoming, queueLength), semaphore.NewWeighted(int64(maxBytes))
	var readErr error
	go func() {
		defer close(queue)
		readErr = s.read(reading, queue, room, maxBytes, subscribed)
	}()
	defer func() {
		for stop(); ; {
			_ = s.conn.SetReadDeadline(time.Now()) // again, since the reader may have just set its own
			select {
			case _, more := <-queue:
				if !more {
					return
				}
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	for {
		var messages []source.Message
		var deliveries []*delivery
		bytes := 0
		for len(messages) == 0 || len(queue) > 0 && len(messages) < queueLength {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case next, more := <-queue:
				if !more {
					return readErr
				}
				messages, deliveries, bytes = append(messages, next.Message), append(deliveries, next.delivery), bytes+len(next.Data)+len(next.Topic)
			}
		}
		if err := intake.Take(ctx, messages, func(from, to int) { s.settle(deliveries[from:to]) }); err != nil {
			<-ctx.Done() // the gateway is closing
			return err
		}
		room.Release(int64(bytes))
	}
}

func (s *session) read(ctx context.Context, queue chan<- incoming, room *semaphore.Weighted, maxBytes int, subscribed func()) error {
	for ctx.Err() == nil {
		_ = s.conn.SetReadDeadline(time.Now().Add(keepAlive + ioTimeout))
		packet, err := s.next(maxBytes)
		if err != nil {
			return fmt.Errorf("the connection to the broker was lost: %w", err)
		}
		switch p := packet.(type) {
		case *packets.Publish:
			d := &delivery{id: p.PacketID}
			if p.QoS > 0 {
				s.mu.Lock()
				s.pending = append(s.pending, d)
				s.mu.Unlock()
			}
			if room.Acquire(ctx, int64(len(p.Payload)+len(p.Topic))) == nil {
				queue <- incoming{source.Message{Data: p.Payload, Topic: p.Topic}, d}
			}
		case *packets.Suback:
			if len(p.Reasons) == 0 || p.Reasons[0] != packets.SubackGrantedQoS1 {
				return fmt.Errorf("the broker grants no subscription at QoS 1, with the reason code %#x; check the user's rights to the topic", p.Reasons)
			}
			subscribed()
		case *packets.Disconnect:
			if p.ReasonCode == packets.DisconnectSessionTakenOver {
				return errors.New("another client has connected with the same id; give each gateway its own ?client_id=")
			}
			return fmt.Errorf("the broker has hung up, with the reason code %#x", p.ReasonCode)
		}
	}
	return ctx.Err()
}

// next reads a packet. A message over maxBytes comes without its payload, and so counts as invalid input.
func (s *session) next(maxBytes int) (packets.Packet, error) {
	size, headerBytes := uint64(0), 0
	for peeked := 2; headerBytes <= 0; peeked++ {
		header, err := s.in.Peek(peeked)
		if err != nil || peeked > 5 {
			return nil, cmp.Or(err, errors.New("a packet has no valid length"))
		}
		size, headerBytes = binary.Uvarint(header[1:])
	}
	if size <= uint64(maxBytes) {
		packet, err := packets.ReadPacket(s.in)
		if err != nil {
			return nil, err
		}
		return packet.Content, nil
	}
	start := make([]byte, 1+headerBytes+2+1<<16+2)
	if _, err := io.ReadFull(s.in, start); err != nil {
		return nil, err
	}
	body := start[1+headerBytes:]
	topicEnd := 2 + int(binary.BigEndian.Uint16(body))
	_, err := s.in.Discard(int(size) - len(body))
	return &packets.Publish{QoS: start[0] >> 1 & 3, Topic: string(body[2:topicEnd]), PacketID: binary.BigEndian.Uint16(body[topicEnd:])}, err
}
