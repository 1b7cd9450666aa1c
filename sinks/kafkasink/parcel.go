package kafkasink

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

const (
	recordOverheadBytes = 224 // about what the client holds for a record besides its data
	framingBytes        = 96  // at most this is added to a message that is sent alone
)

// parcel is a copy of a batch as messages, which the client may keep after the call has ended.
type parcel struct {
	key     *field.Set // nil for no keys
	noKey   func()
	data    []byte
	records []kgo.Record
}

// fill returns the records that are over the limit.
func (p *parcel) fill(batch *ringbuf.Batch, limitBytes int) sinks.Partial {
	oversized := sinks.Partial{}
	p.data = slices.Grow(p.data[:0], batch.Bytes())
	p.records = slices.Grow(p.records[:0], batch.Len())
	now := time.Now()
	for record := range batch.Records() {
		start := len(p.data)
		p.data = append(p.data, record.Data...)
		value := p.data[start:]
		key := p.keyOf(value)
		if size := len(key) + len(value) + framingBytes; size > limitBytes {
			oversized[len(p.records)] = fmt.Errorf("%w: a message of %d bytes is over the topic's max.message.bytes (%d)", sinks.ErrTooLarge, size, limitBytes)
		}
		p.records = append(p.records, kgo.Record{Key: key, Value: value, Timestamp: now})
	}
	return oversized
}

func (p *parcel) keyOf(record []byte) []byte {
	if p.key == nil {
		return nil
	}
	value := p.key.Find(record)[0]
	if value == nil {
		p.noKey()
	}
	if text, ok := value.Text(); ok {
		return text
	}
	if string(value) == "null" {
		return nil
	}
	return value
}
