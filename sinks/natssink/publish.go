package natssink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

// publish matches acknowledgements to records by their reply subjects. The client's asynchronous
// publishes would outlive ctx, and resend bytes that have gone back to the ring.
func (s *Sink) publish(ctx context.Context, batch *ringbuf.Batch, r *receipts) error {
	client := s.conn.JetStream().Conn()
	reply := []byte(client.NewInbox() + ".")
	r.prefixBytes = len(reply)
	inbox, err := client.ChanSubscribe(string(reply)+"*", r.acks)
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Unsubscribe() }()

	var keys *field.Set
	if s.key != nil {
		keys = field.NewSet(*s.key)
	}
	id := []string{""}
	message := nats.Msg{Subject: s.target.Subject, Header: nats.Header{jetstream.MsgIDHeader: id}}
	var scratch []byte
	index := -1
	for record := range batch.Records() {
		index++
		if r.pending == maxUnacknowledged {
			err = r.await(ctx, maxUnacknowledged/2)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if keys != nil {
			scratch = appendToken(append(append(scratch[:0], s.target.Subject...), '.'), keys.Find(record.Data)[0])
			message.Subject = string(scratch)
		}
		scratch = strconv.AppendUint(append(scratch[:0], s.idPrefix...), record.Seq, 36)
		reply = strconv.AppendInt(reply[:r.prefixBytes], int64(index), 10)
		id[0], message.Data, message.Reply = string(scratch), record.Data, string(reply)
		switch err := client.PublishMsg(&message); {
		case errors.Is(err, nats.ErrMaxPayload):
			r.note(index, fmt.Errorf("%w: a record of %d bytes and its id are over the broker's max_payload (%d); raise it",
				sinks.ErrTooLarge, len(record.Data), s.conn.MaxPayload()))
		case err != nil:
			return err
		default:
			r.pending++
		}
	}
	return r.await(ctx, 0)
}
