package intake

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// This much of a source's messages is committed, and later acknowledged, together.
const chunkBytes, chunkRuns = 128 << 10, 1024

// Messages share an arrival time if their times differ by no more than this part of the deadline.
const runsPerDeadline = 64

// SourceIntake is one source's way in.
type SourceIntake struct {
	in   *Intake
	to   *Target
	name string
	rank int

	mu     sync.Mutex
	oldest map[*time.Time]bool // of each chunk that is not settled, and whether that is a time
	signs  diagnosis.SourceSigns
}

// ForSource returns the way in for a source, which the log knows by name. rank tells it from the gateway's other sources.
func (in *Intake) ForSource(name string, rank int, to *Target) *SourceIntake {
	return &SourceIntake{in: in, to: to, name: name, rank: rank, oldest: map[*time.Time]bool{}}
}

// Lag is the age of the oldest message that has been offered and is not settled, or 0.
func (s *SourceIntake) Lag() (lag time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, dated := range s.oldest {
		if dated {
			lag = max(lag, time.Since(*at))
		}
	}
	return lag
}

// TakeSigns returns what has happened since its last call.
func (s *SourceIntake) TakeSigns() (signs diagnosis.SourceSigns) {
	s.mu.Lock()
	defer s.mu.Unlock()
	signs, s.signs = s.signs, signs
	return signs
}

func (s *SourceIntake) follow(c *chunk) (forget func()) {
	oldest := slices.MinFunc(c.since, time.Time.Compare)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, run := range c.runs {
		if age := time.Since(c.since[i]); c.since[i].Unix() > 0 && age > c.span*runsPerDeadline/2 {
			s.signs.Overdue, s.signs.Oldest = s.signs.Overdue+run.Count, max(s.signs.Oldest, age)
		}
	}
	s.oldest[&oldest] = oldest.Unix() > 0
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.oldest, &oldest)
	}
}

// chunk is the records of some messages. Those that are about equally old share a run.
type chunk struct {
	*SourceIntake
	options  decode.Options
	decoder  *decode.JSON
	envelope Envelope
	span     time.Duration

	lines   []byte
	runs    []ringbuf.Run
	since   []time.Time // of each run
	records int
	invalid invalidInput
}

// Take is for [source.Intake].
func (s *SourceIntake) Take(ctx context.Context, messages []source.Message, settled func(from, to int)) error {
	c := &chunk{SourceIntake: s, span: s.to.ShortestDeadline() / runsPerDeadline}
	c.options = s.in.decodeOptions(nil)
	c.options.Format, c.options.NoHeader = s.to.Format, s.to.NoHeader
	c.decoder = decode.NewJSON(c.options, c)
	defer c.invalid.reset(s.in)
	for next := 0; next < len(messages); {
		from, to := next, next+c.fill(messages[next:])
		forget := s.follow(c)
		done := func() {
			forget()
			settled(from, to)
		}
		if c.records == 0 {
			done()
		} else if err := s.to.commitWhatFits(ctx, stream.Commitment{Runs: c.runs, Since: c.since, Settled: done}, c); err != nil {
			forget()
			return err
		}
		c.invalid.commit(s.in, s.to)
		next = to
	}
	return nil
}

// fill decodes the first messages, and returns how many.
func (c *chunk) fill(messages []source.Message) (taken int) {
	c.lines, c.runs, c.since, c.records = c.lines[:0], c.runs[:0], c.since[:0], 0
	for ; taken < len(messages) && len(c.lines) < chunkBytes && len(c.runs) < chunkRuns; taken++ {
		message := &messages[taken]
		origin, last := sinks.PartitionOrigin(c.rank, message.Partition), len(c.runs)-1
		if last < 0 || c.runs[last].Origin != origin || message.Time.Before(c.since[last]) || message.Time.Sub(c.since[last]) > c.span {
			if last >= 0 && c.runs[last].Count == 0 {
				c.runs, c.since = c.runs[:last], c.since[:last]
			}
			c.runs, c.since = append(c.runs, ringbuf.Run{Origin: origin}), append(c.since, message.Time)
		}
		c.envelope.Topic = messages[taken].Topic
		before := c.records + c.invalid.pieces
		err := decodeMessage(message.Data, c.decoder, c.options, c)
		if err == nil && before == c.records+c.invalid.pieces {
			err = errors.New("the message holds no record")
		}
		if err != nil {
			c.Invalid(1, decode.Quote(err, messages[taken].Data))
		}
	}
	if last := len(c.runs) - 1; c.runs[last].Count == 0 {
		c.runs = c.runs[:last]
	}
	return taken
}

// Records gathers what the decoder found.
func (c *chunk) Records(lines []byte, count int) error {
	return c.in.stamp(lines, count, &c.envelope, c.keep)
}

func (c *chunk) keep(lines []byte, count int) error {
	run := &c.runs[len(c.runs)-1]
	c.lines, c.records = append(c.lines, lines...), c.records+count
	run.Lines, run.Count = c.lines[len(c.lines)-len(lines)-len(run.Lines):], run.Count+count
	return nil
}

// Invalid counts input that is no record.
func (c *chunk) Invalid(line int, err error) {
	c.invalid.add(c.in, c.to, line, err)
	c.in.invalidLog.Warn().Err(err).Str("source", c.name).Msg("invalid input from a source; /v1/stats counts all of it")
}
