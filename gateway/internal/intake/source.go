package intake

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/ringbuf"
)

// chunkBytes is how much of a source's messages is committed, and later acknowledged, together.
const chunkBytes = 128 << 10

// Messages are committed together if their times differ by no more than this part of the deadline.
const chunksPerDeadline = 64

// sourceIntake is one source's way in.
type sourceIntake struct {
	in     *Intake
	to     *Target
	name   string
	origin uint64 // of partition 0
}

// ForSource returns the way in for a source, which the log knows by name. rank tells it from the gateway's other sources.
func (in *Intake) ForSource(name string, rank int, to *Target) source.Intake {
	return sourceIntake{in, to, name, uint64(rank+1) << 32}
}

// chunk is the records of some messages that are about equally old.
type chunk struct {
	sourceIntake
	decoder  *decode.JSON
	envelope Envelope
	run      ringbuf.Run
	invalid  invalidInput
	span     time.Duration
}

// Take is for [source.Intake].
func (s sourceIntake) Take(ctx context.Context, messages []source.Message, settled func(from, to int)) error {
	c := &chunk{sourceIntake: s, span: s.to.ShortestDeadline() / chunksPerDeadline}
	c.decoder = decode.NewJSON(s.in.decodeOptions(nil), c)
	defer c.invalid.reset(s.in)
	for next := 0; next < len(messages); {
		from, to := next, next+c.fill(messages[next:])
		if c.run.Count == 0 {
			settled(from, to)
		} else if err := s.to.CommitPatiently(ctx, stream.Commitment{
			Runs: []ringbuf.Run{c.run}, Since: messages[from].Time, Settled: func() { settled(from, to) },
		}); err != nil {
			return err
		}
		c.invalid.commit(s.in, s.to)
		next = to
	}
	return nil
}

// fill decodes the first messages, and returns how many.
func (c *chunk) fill(messages []source.Message) (taken int) {
	c.run = ringbuf.Run{Lines: c.run.Lines[:0], Origin: c.origin | uint64(uint32(messages[0].Partition))}
	first := messages[0].Time
	for ; taken < len(messages) && len(c.run.Lines) < chunkBytes; taken++ {
		if age := messages[taken].Time.Sub(first); age < 0 || age > c.span || messages[taken].Partition != messages[0].Partition {
			break
		}
		c.envelope.Topic = messages[taken].Topic
		before := c.run.Count + c.invalid.pieces
		var err error
		if data := messages[taken].Data; isJSON(c.to.Format) {
			_, _ = c.decoder.Write(data) // Close returns its error too
			err = c.decoder.Close()
			c.decoder.Reset()
		} else {
			options := c.in.decodeOptions(nil)
			options.Format, options.NoHeader = c.to.Format, c.to.NoHeader
			err = decode.Read(bytes.NewReader(data), options, c)
		}
		if err == nil && before == c.run.Count+c.invalid.pieces {
			err = errors.New("the message holds no record")
		}
		if err != nil {
			c.Invalid(1, decode.Quote(err, messages[taken].Data))
		}
	}
	return taken
}

// Records gathers what the decoder found.
func (c *chunk) Records(lines []byte, count int) error {
	return c.in.stamp(lines, count, &c.envelope, c.keep)
}

func (c *chunk) keep(lines []byte, count int) error {
	c.run.Lines, c.run.Count = append(c.run.Lines, lines...), c.run.Count+count
	return nil
}

// Invalid counts input that is no record.
func (c *chunk) Invalid(line int, err error) {
	c.invalid.add(c.in, c.to, line, err)
	c.in.invalidLog.Warn().Err(err).Str("source", c.name).Msg("invalid input from a source; /v1/stats counts all of it")
}
