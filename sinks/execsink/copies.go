package execsink

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

// Copies is a processor that runs several copies of a program, each as a [Sink].
//
// Without a key, calls overlap, and each goes to a copy that is idle. With one, a call is shared out, and a key's records go to one copy in order.
type Copies struct {
	all  []*Sink
	idle chan *Sink
	key  *field.Set // nil for none
}

// NewCopies is [New] for so many copies. keyField may be empty.
func NewCopies(command string, opts Options, count int, keyField string) (*Copies, error) {
	c := &Copies{idle: make(chan *Sink, count)}
	if keyField != "" {
		path, err := field.Parse(keyField)
		if err != nil {
			return nil, fmt.Errorf("--sink-key: %w", err)
		}
		c.key = field.NewSet(path)
	}
	for number := range count {
		own := opts
		own.Log = opts.Log.With().Int("copy", number+1).Logger()
		s, err := New(command, own)
		if err != nil {
			return nil, err
		}
		c.all = append(c.all, s)
		c.idle <- s
	}
	return c, nil
}

func (c *Copies) each(step func(i int, s *Sink) error) []error {
	outcomes := make([]error, len(c.all))
	var running sync.WaitGroup
	for i, s := range c.all {
		running.Go(func() { outcomes[i] = step(i, s) })
	}
	running.Wait()
	return outcomes
}

// Start starts them all.
func (c *Copies) Start() error {
	return errors.Join(c.each(func(_ int, s *Sink) error { return s.Start() })...)
}

// Close stops them all.
func (c *Copies) Close() error {
	return errors.Join(c.each(func(_ int, s *Sink) error { return s.Close() })...)
}

// Ready fails until each has started once.
func (c *Copies) Ready() error {
	for _, s := range c.all {
		if err := s.Ready(); err != nil {
			return err
		}
	}
	return nil
}

// Program adds up the copies' restarts, and has the last words of the one with the most.
func (c *Copies) Program() (all sinks.ProgramState) {
	var most uint64
	for _, s := range c.all {
		one := s.Program()
		if all.Starting, all.Restarts = all.Starting || one.Starting, all.Restarts+one.Restarts; one.Restarts > most {
			most, all.LastExit, all.LastWords = one.Restarts, one.LastExit, one.LastWords
		}
	}
	return all
}

// Concurrent is true without a key.
func (c *Copies) Concurrent() bool { return c.key == nil }

// GivesResults is for [sinks.Producer].
func (c *Copies) GivesResults() bool { return c.all[0].ack }

// Process passes over the copies that are down, unless all are.
func (c *Copies) Process(ctx context.Context, batch *ringbuf.Batch) error {
	if c.key != nil {
		return c.shareOut(ctx, batch)
	}
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: no copy was free: %w", sinks.ErrUnavailable, ctx.Err())
		case s := <-c.idle:
			if _, down := s.current(); down == nil || !c.anyIsUp() {
				defer func() { c.idle <- s }()
				return s.Process(ctx, batch)
			}
			time.AfterFunc(lookInterval, func() { c.idle <- s })
		}
	}
}

func (c *Copies) anyIsUp() bool {
	return slices.ContainsFunc(c.all, func(s *Sink) bool {
		_, down := s.current()
		return down == nil
	})
}

func (c *Copies) shareOut(ctx context.Context, batch *ringbuf.Batch) error {
	shares, places, place := make([]ringbuf.Batch, len(c.all)), make([][]int, len(c.all)), 0
	for record := range batch.Records() {
		hash := fnv.New32a() // the same after a restart
		_, _ = hash.Write(c.key.Find(record.Data)[0].Bare())
		i := int(uint64(hash.Sum32()*0x9E3779B1) * uint64(len(c.all)) >> 32)
		line := slices.Concat(record.Data, []byte("\n"))
		shares[i].Runs, places[i] = append(shares[i].Runs, ringbuf.Run{Lines: line, Count: 1, Seq: record.Seq}), append(places[i], place)
		place++
	}
	call := sinks.CallOf(ctx)
	outcomes := c.each(func(i int, s *Sink) error {
		own := call
		if call.Result != nil {
			own.Result = func(record int, json []byte) { call.Result(places[i][record], json) }
		}
		if len(places[i]) == 0 {
			return nil
		}
		return s.Process(sinks.WithCall(ctx, own), &shares[i])
	})
	failed := sinks.Partial{}
	for i, err := range outcomes {
		some, inPart := errors.AsType[sinks.Partial](err)
		if err != nil && !inPart && len(places[i]) == place {
			return err
		}
		if errors.Is(err, sinks.ErrRefused) { // one of them may be bad, which the lane has yet to prove
			err = errors.New(err.Error())
		}
		for own, place := range places[i] {
			if inPart {
				err = some[own]
			}
			if err != nil {
				failed[place] = err
			}
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return failed
}
