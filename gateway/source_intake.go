package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// chunkBytes is how much of a source's messages is committed, and later acknowledged, together.
const chunkBytes = 128 << 10

// NamedSource is a source with the name that logs and /readyz give it.
type NamedSource struct {
	Name   string
	Source Source
}

// sourceIntake is one source's way in.
type sourceIntake struct {
	g    *Gateway
	name string
}

// chunk is the records of some messages that are about equally old.
type chunk struct {
	sourceIntake
	decoder *decode.JSON
	run     ringbuf.Run
	invalid uint64
}

// Take is for [Intake].
func (s sourceIntake) Take(ctx context.Context, messages []Message, settled func(from, to int)) error {
	c := &chunk{sourceIntake: s}
	c.decoder = decode.NewJSON(s.g.decodeOptions(nil), c)
	for next := 0; next < len(messages); {
		from, to := next, next+c.fill(messages[next:])
		if c.run.Count == 0 {
			settled(from, to)
		} else if err := s.g.commitPatiently(ctx, commitment{
			runs: []ringbuf.Run{c.run}, since: messages[from].Time, settled: func() { settled(from, to) },
		}); err != nil {
			return err
		}
		s.g.invalid.Add(c.invalid)
		next = to
	}
	return nil
}

// fill decodes the first messages, and returns how many.
func (c *chunk) fill(messages []Message) (taken int) {
	c.run, c.invalid = ringbuf.Run{Lines: c.run.Lines[:0]}, 0
	config, first := &c.g.config, messages[0].Time
	for ; taken < len(messages) && len(c.run.Lines) < chunkBytes; taken++ {
		if age := messages[taken].Time.Sub(first); age < 0 || age > config.Deadline/64 {
			break
		}
		before := uint64(c.run.Count) + c.invalid
		var err error
		if data := messages[taken].Data; isJSON(config.Format) {
			_, _ = c.decoder.Write(data) // Close returns its error too
			err = c.decoder.Close()
			c.decoder.Reset()
		} else {
			options := c.g.decodeOptions(nil)
			options.Format, options.NoHeader = config.Format, config.NoHeader
			err = decode.Read(bytes.NewReader(data), options, c)
		}
		if err == nil && before == uint64(c.run.Count)+c.invalid {
			err = errors.New("the message holds no record")
		}
		if err != nil {
			c.Invalid(1, err)
		}
	}
	return taken
}

// Records gathers what the decoder found.
func (c *chunk) Records(lines []byte, count int) error {
	c.run.Lines, c.run.Count = append(c.run.Lines, lines...), c.run.Count+count
	return nil
}

// Invalid counts input that is no record.
func (c *chunk) Invalid(_ int, err error) {
	c.invalid++
	c.g.invalidLog.Warn().Err(err).Str("source", c.name).Msg("invalid input from a source; /v1/stats counts all of it")
}

func (g *Gateway) startSources() {
	var ctx context.Context
	ctx, g.stopSources = context.WithCancel(context.Background())
	for _, s := range g.config.Sources {
		g.sources.Go(func() { s.Source.Run(ctx, sourceIntake{g, s.Name}) })
	}
}

func (g *Gateway) closeSources() {
	for _, s := range g.config.Sources {
		if closeErr := s.Source.Close(); closeErr != nil {
			g.config.Log.Warn().Err(closeErr).Str("source", s.Name).Msg("the last acknowledgements were not sent, so those messages will come again")
		}
	}
}

// checkBrokers names each source and sink whose broker is away.
func (g *Gateway) checkBrokers() (err error) {
	check := func(name string, user sinks.Connected, ok bool) {
		if !ok {
			return
		}
		if cause := user.Ready(); cause != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, cause))
		}
	}
	for _, s := range g.config.Sources {
		user, ok := s.Source.(sinks.Connected)
		check("source "+s.Name, user, ok)
	}
	for _, lane := range g.config.Lanes {
		user, ok := lane.Processor.(sinks.Connected)
		check("sink "+lane.Name, user, ok)
	}
	for _, name := range slices.Sorted(maps.Keys(g.config.Brokers)) {
		check(name, g.config.Brokers[name], true)
	}
	return err
}

// commitPatiently tries again for as long as the gateway rejects the records or its disk fails.
func (g *Gateway) commitPatiently(ctx context.Context, c commitment) error {
	for pause := 200 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if err := g.commit(c); !isPassing(err) {
			return err
		}
		if waitFor(ctx.Done(), pause) {
			return ctx.Err()
		}
	}
}
