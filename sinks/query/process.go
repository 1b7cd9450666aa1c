package query

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	liveChunkRows, liveChunkBytes = 512, 128 << 10
	maxWorkers                    = 8
	// A batch is taken in waves, between which costly queries can be thinned. They start small, and come to last about waveTime.
	firstWaveRows, waveTime = 32, 10 * time.Millisecond
	// Less work than this is done before another core would have woken.
	worthSharing = 200 * time.Microsecond
)

func workers() int { return min(runtime.GOMAXPROCS(0), maxWorkers) }

// inParallel calls do for each number below count.
func inParallel(count int, worthIt bool, do func(i int)) {
	var next atomic.Int64
	var panicked atomic.Value
	work := func() {
		for i := next.Add(1); i <= int64(count); i = next.Add(1) {
			do(int(i - 1))
		}
	}
	var helpers sync.WaitGroup
	for i := 1; worthIt && i < min(count, workers()); i++ {
		helpers.Go(func() {
			defer func() { // for the caller to deal with
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			work()
		})
	}
	defer helpers.Wait()
	work()
	if helpers.Wait(); panicked.Load() != nil {
		panic(*panicked.Load().(*any))
	}
}

// waves has the chunks that are on their way through the engine.
type waves struct {
	rows     int // of the next wave
	arrived  []*chunk
	released []*chunk // of records that were held
	free     []*chunk

	untimed, timed []span
}

func (w *waves) newChunk(f *feed) *chunk {
	c := new(chunk)
	if last := len(w.free) - 1; last >= 0 {
		c, w.free = w.free[last], w.free[:last]
	}
	c.reset(f)
	return c
}

// pass gives a row to the timed queries.
func (w *waves) pass(c *chunk, i int) {
	if last := len(w.timed) - 1; last >= 0 && w.timed[last].chunk == c && w.timed[last].to == i {
		w.timed[last].to++
	} else {
		w.timed = append(w.timed, span{c, i, i + 1})
	}
}

// passHeld reports whether the wave is full.
func (w *waves) passHeld(record heldRecord, watermark int64) (full bool) {
	f := &record.source.feed
	i := len(w.released) - 1
	for i >= 0 && w.released[i].feed != f {
		i--
	}
	if i < 0 || len(w.released[i].records) == w.released[i].size {
		i, w.released = len(w.released), append(w.released, w.newChunk(f))
		w.released[i].size = w.chunkRows(f)
	}
	c := w.released[i]
	c.add(record.data, stamp{micros: record.micros, watermark: watermark, weight: record.weight})
	w.pass(c, len(c.records)-1)
	return len(w.released) > 2*workers()
}

func (w *waves) chunkRows(f *feed) int {
	return f.chunkRows(min(max(w.rows/workers(), 1), liveChunkRows))
}

func isTimed(p *port) bool   { return p.node.job.timed }
func isUntimed(p *port) bool { return !p.node.job.timed }

// Process runs the queries over a batch. A [sinks.Call] with a backlog lets it thin the queries that are over their share of the CPU.
func (e *Engine) Process(ctx context.Context, batch *ringbuf.Batch) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLosses()
	if len(e.jobs) == 0 && !e.options.Live {
		return nil
	}
	e.balance.begin(sinks.CallOf(ctx))
	e.clock.steps.Begin(e.clock.senders.heading(batch))
	if s := e.sources[0]; len(e.sources) == 1 {
		s.times.Preview(batch, s.TimeField)
	}
	w, rows := &e.waves, 0
	var open *chunk
	var maxRows int
	for _, run := range batch.Runs {
		for s := sourceFor(e.sources, &run); s != nil && run.Count > 0; {
			if open == nil || open.feed != &s.feed {
				open, maxRows = w.newChunk(&s.feed), w.chunkRows(&s.feed)
				w.arrived = append(w.arrived, open)
			}
			before := run.Count
			if open.fill(&run, maxRows, liveChunkBytes) {
				open = nil
			}
			if rows += before - run.Count; open == nil && (rows >= w.rows || len(w.arrived) >= 4*workers()) {
				e.runWave(rows)
				rows = 0
			}
		}
	}
	e.runWave(rows)
	e.clock.steps.End()
	e.catchUp()
	e.balance.report()
	return nil
}

func (e *Engine) runWave(rows int) {
	if rows == 0 {
		return
	}
	w, b := &e.waves, &e.balance
	b.share(e.jobs, 0)
	wanted := each(w.arrived, func(c *chunk) func(*port) bool {
		if e.sourceOf(c.feed).inOrder {
			return everyPort
		}
		return isUntimed
	})
	inParallel(len(w.arrived), b.expected(rows) > worthSharing, func(i int) { w.arrived[i].feed.scan(w.arrived[i], wanted[i]) })
	for i, c := range w.arrived {
		c.feed.accept(c, wanted[i])
		w.untimed, b.unbooked = append(w.untimed, span{c, 0, len(c.records)}), b.unbooked+c.spent
	}
	b.ordering = time.Now()
	for _, c := range w.arrived {
		if c.feed.dated && (e.options.Live || slices.ContainsFunc(c.feed.ports, isTimed)) {
			e.order(c)
		}
	}
	e.drain()
	w.free, w.arrived = append(w.free, w.arrived...), w.arrived[:0]
}

func rowsIn(spans []span) (rows int) {
	for _, s := range spans {
		rows += s.to - s.from
	}
	return rows
}

// drain runs the graphs over the rows that are on their way, and up to the watermark.
func (e *Engine) drain() {
	w, b := &e.waves, &e.balance
	b.unbooked += time.Since(b.ordering)
	var chunks []*chunk
	for _, s := range w.timed {
		if !slices.Contains(chunks, s.chunk) && slices.ContainsFunc(s.feed.ports, func(p *port) bool { return isTimed(p) && !s.scanned(p) }) {
			chunks, b.unbooked = append(chunks, s.chunk), b.unbooked-s.spent
		}
	}
	timed, untimed := rowsIn(w.timed), rowsIn(w.untimed)
	rows := max(timed, untimed)
	worthIt := b.expected(rows) > worthSharing
	inParallel(len(chunks), worthIt, func(i int) { chunks[i].feed.scan(chunks[i], isTimed) })
	for _, c := range chunks {
		b.unbooked += c.spent
		c.feed.accept(c, func(p *port) bool { return isTimed(p) || len(c.runs) > 0 })
	}
	inParallel(len(e.graphs), worthIt, func(i int) {
		if g := e.graphs[i]; g.timed {
			g.run(w.timed, e.clock.watermark)
		} else {
			g.run(w.untimed, beforeAll)
		}
	})
	w.free, w.released, w.timed, w.untimed = append(w.free, w.released...), w.released[:0], w.timed[:0], w.untimed[:0]

	if took := b.measure(e.jobs, timed, untimed); rows > 0 && took > 2*waveTime {
		w.rows = max(int(float64(rows)*float64(waveTime)/float64(took)), 1)
	} else if rows >= w.rows && took < waveTime {
		w.rows = min(2*w.rows, 4*workers()*liveChunkRows)
	}
}

// replay runs a new query over old records, as if it had been there.
func (e *Engine) replay(j *job, history *ringbuf.Batch) {
	var records []heldRecord
	s, weights := e.sources[0], newWeights()
	for record := range history.Records() {
		micros, err := s.timeOf(record.Data, unread, record.Arrival)
		if !j.timed || err == nil && micros <= e.clock.watermark { // a later one is still held, and will come
			records = append(records, heldRecord{micros, record.Seq, record.Data, record.Weight * weightOf(record.Data, weights), s})
		}
	}
	if j.timed {
		slices.SortFunc(records, heldRecord.compare)
	}
	c := new(chunk)
	for part := range slices.Chunk(records, s.chunkRows(liveChunkRows)) {
		c.reset(&s.feed)
		for _, record := range part {
			c.add(record.data, stamp{micros: record.micros, watermark: record.micros, weight: record.weight})
		}
		s.scanInOrder(c, func(p *port) bool { return p.node.job == j })
		j.graph.run([]span{{c, 0, len(part)}}, beforeAll)
	}
}
