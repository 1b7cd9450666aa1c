package natssink

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/natsconn"
)

const (
	maxUnacknowledged = 2048                  // messages of one call
	maxSilence        = 3 * time.Second       // a stream's leader that dies leaves its messages unanswered
	denialSilence     = 50 * time.Millisecond // after a denial, the messages that are still unanswered then count as denied

	codeMessageTooLarge jetstream.ErrorCode = 10054
)

var (
	errNoStream = errors.New("no stream answers on the subject")
	errSilent   = errors.New("the stream has stopped acknowledging")
)

// receipts is what the broker has said of each record of one call.
type receipts struct {
	acks        chan *nats.Msg
	lost        <-chan struct{}
	denied      func() error
	prefixBytes int // of a reply subject, before the record's index
	pending     int
	answered    []bool
	failed      sinks.Partial
}

func newReceipts(records int, conn *natsconn.Conn) *receipts {
	return &receipts{
		acks: make(chan *nats.Msg, min(records, maxUnacknowledged)), lost: conn.Lost(), denied: conn.WatchDenials(),
		answered: make([]bool, records), failed: sinks.Partial{},
	}
}

func (r *receipts) note(index int, err error) {
	if r.answered[index] = true; err != nil {
		r.failed[index] = err
	}
}

// await returns when only so many messages are unanswered.
func (r *receipts) await(ctx context.Context, left int) error {
	silence := time.NewTimer(denialSilence)
	defer silence.Stop()
	for silent := time.Duration(0); r.pending > left; {
		var ack *nats.Msg
		select {
		case ack = <-r.acks:
		default:
			silence.Reset(denialSilence)
			select {
			case ack = <-r.acks:
			case <-ctx.Done():
				return ctx.Err()
			case <-r.lost:
				return nats.ErrDisconnected
			case <-silence.C:
				if silent += denialSilence; silent >= maxSilence || r.denied() != nil {
					return cmp.Or(r.denied(), errSilent)
				}
				continue
			}
		}
		silent = 0
		err := checkAck(ack.Data)
		if errors.Is(err, errNoStream) {
			return err
		}
		if index, bad := strconv.ParseUint(ack.Subject[r.prefixBytes:], 10, 31); bad == nil && int(index) < len(r.answered) && !r.answered[index] {
			r.note(int(index), err)
			r.pending--
		}
	}
	return nil
}

// outcome gives the records that have no answer the cause for which the call ended.
func (r *receipts) outcome(cause error) error {
	if !slices.Contains(r.answered, true) {
		return cause
	}
	for index, answered := range r.answered {
		if !answered {
			r.failed[index] = cause
		}
	}
	if len(r.failed) == 0 {
		return nil
	}
	return r.failed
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
	case ack.Error.Code == http.StatusServiceUnavailable: // as from a full stream
		return fmt.Errorf("%w: %w", sinks.ErrUnavailable, ack.Error)
	}
	return ack.Error
}
