package query

import (
	"errors"
	"slices"
	"sync"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

const fileChunkRows, fileChunkBytes = 4096, 1 << 20

// ErrDisorder says that an input is not in the order of its times.
var ErrDisorder = errors.New("the records are not in order of time")

var errEnough = errors.New("no more records are wanted")

// Input is all records of a stream.
type Input struct {
	Stream string
	// Read passes on records that each end in a newline, and returns any error of take. It runs in a goroutine of its own.
	Read func(take func(lines []byte, count int) error) error
	// DateOrder, if set, says that Read sorts the records by time. It is asked, during take, how that has read their dates.
	DateOrder func() field.DateOrder
}

// reading is an input on its way through the scanners.
type reading struct {
	Input
	source  *source
	ordered chan *chunk // each is ready once it is done
	free    chan *chunk
	readErr error // until ordered is closed
	err     error

	current *chunk
	next    int
	latest  int64
}

// Run takes inputs that have an end, on all cores, and then closes the engine. If the queries depend on the order of
// time, the inputs are merged by it. Otherwise they are taken in turn, and a join keeps least if the smaller comes first.
// After ErrDisorder, the rows so far are void.
func (e *Engine) Run(inputs []Input) error {
	if err := e.run(inputs); err != nil {
		return err
	}
	return e.Close()
}

func (e *Engine) run(inputs []Input) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	work, stop := make(chan *chunk, workers()), make(chan struct{})
	var scanning, readers sync.WaitGroup
	for range workers() {
		scanning.Go(func() {
			for c := range work {
				c.feed.scan(c, everyPort)
				c.done <- struct{}{}
			}
		})
	}
	defer func() {
		close(stop)
		readers.Wait()
		close(work)
		scanning.Wait()
		e.warnOfDoubts()
	}()
	start := func(in Input) *reading {
		r := &reading{Input: in, source: e.source(in.Stream), ordered: make(chan *chunk, 2*workers()), free: make(chan *chunk, 2*workers()+2), latest: beforeAll}
		readers.Go(func() { r.read(work, stop) })
		return r
	}
	if s := e.sources[0]; s.dated && s.TimeField != "" {
		return e.merge(each(inputs, start))
	}
	for _, in := range inputs {
		r := start(in)
		for e.wanted() && r.advance() {
			e.runSpans([]span{{r.current, 0, len(r.current.records)}})
		}
		if !e.wanted() || r.err != nil {
			return r.err
		}
		for _, g := range e.graphs {
			g.endFeed(&r.source.feed)
		}
	}
	return nil
}

func (e *Engine) wanted() bool {
	return slices.ContainsFunc(e.jobs, func(j *job) bool { return !j.over() })
}

func (e *Engine) runSpans(spans []span) {
	for _, g := range e.graphs {
		g.run(spans, e.clock.watermark)
	}
}

func (r *reading) read(work chan<- *chunk, stop <-chan struct{}) {
	defer close(r.ordered)
	var c *chunk
	maxRows := r.source.chunkRows(fileChunkRows)
	send := func() bool {
		if c.runs = append(c.runs[:0], ringbuf.Run{Lines: c.memory, Count: c.size}); r.DateOrder != nil {
			c.dateOrder = r.DateOrder()
		}
		select {
		case r.ordered <- c:
			work <- c
			c = nil
			return true
		case <-stop:
			return false
		}
	}
	err := r.Read(func(lines []byte, count int) error {
		for run := (ringbuf.Run{Lines: lines, Count: count}); run.Count > 0; {
			if c == nil {
				select {
				case c = <-r.free:
				default:
					c = &chunk{done: make(chan struct{}, 1)}
				}
				c.reset(&r.source.feed)
			}
			full := c.fill(&run, maxRows, fileChunkBytes)
			if c.memory = append(c.memory, c.runs[len(c.runs)-1].Lines...); full && !send() {
				return errEnough
			}
		}
		return nil
	})
	if c != nil && !errors.Is(err, errEnough) {
		send()
	}
	r.readErr = err
}

// advance moves on to the next chunk, and reports whether there is one.
func (r *reading) advance() bool {
	if r.current != nil {
		r.free <- r.current
	}
	if r.current, r.next = <-r.ordered, 0; r.current == nil {
		r.err = r.readErr
		return false
	}
	<-r.current.done
	r.source.accept(r.current, everyPort)
	return true
}

// merge gives the queries the records of all inputs in the order of time. It reads those that are not sorted to their ends, to know that they were in order.
func (e *Engine) merge(all []*reading) error {
	timed := slices.ContainsFunc(e.jobs, func(j *job) bool { return j.timed })
	sorted := !slices.ContainsFunc(all, func(r *reading) bool { return r.DateOrder == nil })
	for len(all) > 0 && (e.wanted() || !sorted) {
		for i := 0; i < len(all); i++ {
			r := all[i]
			switch {
			case r.current != nil && r.next < len(r.current.records):
			case r.advance():
				if err := e.date(r, timed); err != nil {
					return err
				}
			case r.err != nil:
				return r.err
			default:
				all, i = slices.Delete(all, i, i+1), i-1
			}
		}
		e.waves.timed = e.interleave(all, timed, e.waves.timed[:0])
		e.runSpans(e.waves.timed)
	}
	e.waves.timed = nil
	return nil
}

// date finishes the times of an input's new chunk, and checks their order.
func (e *Engine) date(r *reading, timed bool) error {
	c := r.current
	if c.dateOrder != 0 {
		r.source.times.Settle(c.dateOrder)
	}
	for i := range c.stamps {
		micros, err := r.source.date(c, i, 0)
		switch {
		case r.DateOrder == nil && (err == nil && micros < r.latest || err != nil && (!timed || errors.Is(err, field.ErrAmbiguousDate))):
			return ErrDisorder
		case err == nil:
			r.latest = max(r.latest, micros)
		case timed:
			e.leaveOut(r.source, c.records[i], err)
			fallthrough
		default:
			micros = unread
		}
		c.stamps[i].micros, c.stamps[i].watermark = micros, max(r.latest, e.clock.watermark)
	}
	return nil
}

// interleave takes rows by their times until a chunk runs out. Of equal times, those of the earlier input come first.
func (e *Engine) interleave(all []*reading, timed bool, spans []span) []span {
	head := func(r *reading) int64 { return r.current.stamps[r.next].micros }
	for len(all) > 0 {
		first, limit := 0, int64(never)
		for i := range all {
			if head(all[i]) < head(all[first]) {
				first = i
			}
		}
		for i, other := range all {
			if i < first {
				limit = min(limit, head(other)-1)
			} else if i > first {
				limit = min(limit, head(other))
			}
		}
		r := all[first]
		from, rows := r.next, len(r.current.records)
		for r.next < rows && head(r) <= limit && (head(r) != unread || !timed) {
			r.next++
		}
		if r.next == from {
			r.next++ // it has no time
		} else {
			spans, e.clock.watermark = append(spans, span{r.current, from, r.next}), r.current.stamps[r.next-1].watermark
		}
		if r.next == rows {
			break
		}
	}
	return spans
}
