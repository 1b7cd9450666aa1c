package natssink

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

const (
	maxUnacknowledged = 2048            // messages of one call
	maxSilence        = 3 * time.Second // a stream's leader that dies leaves its messages unanswered

	codeMessageTooLarge jetstream.ErrorCode = 10054
)

var (
	errNoStream = errors.New("no stream answers on the subject")
	errSilent   = errors.New("the stream has stopped acknowledging")
)

// publish counts acknowledgements on an inbox of its own. The client's asynchronous
// publishes would outlive ctx, and resend bytes that have gone back to the ring.
func (s *Sink) publish(ctx context.Context, batch *ringbuf.Batch) error {
	lost := s.conn.Lost()
	client := s.conn.JetStream().Conn()
	acks := make(chan *nats.Msg, min(batch.Len(), maxUnacknowledged))
	id := []string{""}
	message := nats.Msg{Subject: s.target.Subject, Reply: client.NewInbox(), Header: nats.Header{jetstream.MsgIDHeader: id}}
	inbox, err := client.ChanSubscribe(message.Reply, acks)
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }()

	var keys *field.Set
	if s.key != nil {
		keys = field.NewSet(*s.key)
	}
	var scratch []byte
	pending := 0
	for record := range batch.Records() {
		if pending == maxUnacknowledged {
			pending /= 2
			if err := awaitAcks(ctx, acks, lost, pending); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if keys != nil {
			scratch = appendToken(append(append(scratch[:0], s.target.Subject...), '.'), keys.Find(record.Data)[0])
			message.Subject = string(scratch)
		}
		scratch = strconv.AppendUint(append(scratch[:0], s.idPrefix...), record.Seq, 36)
		id[0], message.Data = string(scratch), record.Data
		if err := client.PublishMsg(&message); errors.Is(err, nats.ErrMaxPayload) {
			return fmt.Errorf("%w: a record of %d bytes and its id are over the broker's max_payload (%d); raise it",
				sinks.ErrTooLarge, len(record.Data), s.conn.MaxPayload())
		} else if err != nil {
			return err
		}
		pending++
	}
	return awaitAcks(ctx, acks, lost, pending)
}

func awaitAcks(ctx context.Context, acks <-chan *nats.Msg, lost <-chan struct{}, count int) error {
	silence := time.NewTimer(maxSilence)
	defer silence.Stop()
	for ; count > 0; count-- {
		var ack *nats.Msg
		select {
		case ack = <-acks:
		default:
			silence.Reset(maxSilence)
			select {
			case ack = <-acks:
			case <-ctx.Done():
				return ctx.Err()
			case <-lost:
				return nats.ErrDisconnected
			case <-silence.C:
				return errSilent
			}
		}
		if err := checkAck(ack.Data); err != nil {
			return err
		}
	}
	return nil
}

func checkAck(data []byte) error {
	if len(data) == 0 { // "no responders" is a header alone
		return errNoStream
	}
	if bytes.HasPrefix(data, []byte(`{"stream":`)) && !bytes.Contains(data, []byte(`"error"`)) {
		return nil
	}
	var ack struct {
		Error  *jetstream.APIError `json:"error"`
		Stream string              `json:"stream"`
	}
	switch err := json.Unmarshal(data, &ack); {
	case err != nil, ack.Error == nil && ack.Stream == "":
		return jetstream.ErrInvalidJSAck
	case ack.Error == nil:
		return nil
	case ack.Error.ErrorCode == codeMessageTooLarge:
		return fmt.Errorf("%w: a record is over the stream's max_msg_size; raise it", sinks.ErrTooLarge)
	}
	return ack.Error
}
