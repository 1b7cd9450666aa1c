package skyline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/allowance"
	"github.com/tidegate/tidegate/sinks/internal/dominance"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// Options set up a [Processor].
type Options struct {
	Spec
	TimeField string        // holds the event time; arrival time if empty
	TimeUnit  string        // of Unix times in it; seconds if empty
	Lateness  time.Duration // how long a step stays open after a later one has begun
	TimeBy    string        // each value of this field is a source of order, in place of each connection
	Idle      time.Duration // how long a silent source holds steps open; 10 s if 0
	MaxSkew   time.Duration // records further ahead of their arrival are skipped; 0 for no limit

	// EachRecord makes every record a step, whose end is its number. It is for count windows over records with no time.
	EachRecord bool
	Changes    io.Writer   // if set, gets the lines of each update
	Warn       func(error) // if set, hears of the first record that each cause skips

	Site     string // if set, deltas are made for a coordinator; see [Processor.Forward]
	Protocol Protocol
}

// Processor keeps the skyline of a lane's records. Its methods may be called concurrently.
type Processor struct {
	board
	options Options
	reader  *reader
	steps   steps.Clock
	memory  allowance.Allowance
	screen  screen
	outbox  *outbox // nil without a coordinator

	nextID     uint64
	admitted   int64 // records that have entered the window
	open       int64 // the step whose records the maintainer has and readers do not, or NoStep
	skipped    []uint64
	counts     Stats
	writeError error
	late       func(record []byte, lateness time.Duration) // may be nil
	doubted    bool

	missed       *reader      // Missed's own, since it must not wait for mu
	missedOrder  atomic.Int32 // the order of day and month that missed has settled, for snapshots
	inexactUntil atomic.Int64 // the last step, or record, whose window lacks something
	// A loss has its place in a count window only once a later record comes.
	lostBeforeSeq atomic.Uint64
	placedLoss    uint64
}

// NewProcessor checks the options and returns a processor.
func NewProcessor(options Options) (p *Processor, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	p = &Processor{options: options, open: steps.None, steps: steps.Clock{Step: options.step(), Lateness: options.Lateness, Idle: options.Idle}}
	p.steps.ByArrival, p.steps.ByKey = options.TimeField == "" && !options.EachRecord, options.TimeField != "" && options.TimeBy != ""
	p.inexactUntil.Store(steps.None)
	if p.reader, err = newReader(options.Dimensions, options); err != nil {
		return nil, err
	}
	p.init(options.Spec, options.newSet(p.reader.date))
	p.missed, _ = newReader(options.Dimensions, options) // the same options have just passed
	if options.screens() {
		p.screen.reader, _ = newReader(options.Dimensions, options)
	}
	p.skipped = make([]uint64, len(p.reader.names))
	if options.Site != "" {
		p.outbox, err = newOutbox(options)
	}
	return p, err
}

// UseMemory bounds the candidates. A record that does not fit is left out, and the skyline is then not exact.
func (p *Processor) UseMemory(memory sinks.Memory) { p.memory.Memory = memory }

// Process adds a batch to the window, and closes the steps that it ends.
func (p *Processor) Process(_ context.Context, batch *ringbuf.Batch) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps.Begin(batch)
	p.reader.times.Preview(batch, p.options.TimeField)
	for record := range batch.Records() {
		if micros, culprit, err := p.reader.read(record.Data, record.Arrival); err != nil {
			p.skip(culprit, err)
		} else {
			p.take(&record, micros, p.reader.values)
		}
	}
	p.endBatch()
	return p.writeError
}

func (p *Processor) endBatch() {
	p.steps.End()
	p.closeThrough(p.steps.Over())
	if doubt := p.reader.times.Doubt(); doubt != nil && !p.doubted {
		p.doubted = true
		p.warn(fmt.Errorf("the field %q: %w", p.options.TimeField, doubt))
	}
}

func (p *Processor) take(record *ringbuf.Record, micros int64, values []float64) {
	if lost := p.lostBeforeSeq.Load(); lost > p.placedLoss && record.Seq >= lost {
		p.placedLoss = lost
		p.markInexact(micros)
	}
	if p.options.EachRecord {
		micros = int64(p.nextID) * p.spec.step().Microseconds()
	}
	p.steps.Observe(micros, record, p.reader.key)
	p.closeThrough(p.steps.Over())

	p.nextID++
	point := dominance.Point{ID: p.nextID, Until: dominance.Forever, Values: values, Record: record.Data}
	if p.spec.Window != 0 {
		point.Until = p.spec.until(micros)
	}
	switch step := steps.Of(micros, p.spec.step()); {
	case point.Until <= p.closed:
		p.counts.Expired++
		if p.late != nil {
			p.late(record.Data, p.options.Lateness+p.closedAt().Sub(time.UnixMicro(micros)))
		}
	case !p.memory.Fit(p.stateBytes() + heldBytes(point)):
		if p.counts.OverMemory++; p.counts.OverMemory == 1 {
			p.warn(errors.New("the skyline has outgrown its share of --max-memory, and leaves records out; raise it, or shorten --window"))
		}
		p.markInexact(micros)
	case step > p.closed+1:
		point.Values, point.Record = slices.Clone(point.Values), bytes.Clone(point.Record)
		p.hold(step, point)
	default: // a straggler counts from the next step
		p.open = p.closed + 1
		p.admit(point)
	}
}

func (p *Processor) stateBytes() int {
	bytes := p.maintainer.Bytes() + p.aheadBytes + p.steps.Bytes()
	if p.outbox != nil {
		bytes += p.outbox.bytes()
	}
	return bytes
}

func (p *Processor) admit(point dominance.Point) {
	if p.admitted++; p.spec.WindowRecords > 0 {
		point.Until = p.admitted + int64(p.spec.WindowRecords) - 1
		p.maintainer.Advance(p.admitted)
	}
	p.maintainer.Add(point)
	if p.outbox != nil {
		p.outbox.arrived(point)
	}
}

func (p *Processor) skip(culprit int, err error) {
	count := &p.skipped[culprit]
	if errors.Is(err, errSkewed) {
		count = &p.counts.Skewed
	}
	if *count++; *count == 1 {
		p.warn(fmt.Errorf("a record is skipped for its field %q: %w", p.reader.names[culprit], err))
	}
}

func (p *Processor) warn(err error) {
	if p.options.Warn != nil {
		p.options.Warn(err)
	}
}

// closeThrough publishes each step up to last at which something changes, and last itself.
func (p *Processor) closeThrough(last int64) {
	if p.closed == steps.None && last != steps.None {
		first := last
		if len(p.ahead) > 0 {
			first = min(first, p.ahead[0].step-1)
		}
		p.closeStep(first) // it is empty, but tells a coordinator that this site has begun
	}
	for p.closed < last {
		step := p.nextStep(last)
		if p.open != steps.None {
			step, p.open = p.open, steps.None
		}
		p.release(step, p.admit)
		p.closeStep(step)
	}
	if len(p.ahead) > 0 && p.ahead[0].step == p.closed+1 {
		p.open = p.closed + 1
		p.release(p.open, p.admit)
	}
}

func (p *Processor) closeStep(step int64) {
	position := p.admitted
	if p.spec.WindowRecords == 0 {
		position = step
		p.maintainer.Advance(step)
	}
	var changed func(dominance.Point, bool)
	if p.outbox != nil {
		changed = p.outbox.changed
	}
	exact := position > p.inexactUntil.Load() && p.placedLoss == p.lostBeforeSeq.Load()
	update := p.publish(step, p.spec.endSeconds(step), exact, p.options.Changes != nil, changed)
	if p.outbox != nil {
		p.outbox.closeStep(step)
	}
	if len(update.Lines) > 0 && p.options.Changes != nil && p.writeError == nil {
		_, p.writeError = p.options.Changes.Write(update.Lines)
	}
	p.memory.Fit(p.stateBytes())
}

// Tick closes steps on a quiet stream.
func (p *Processor) Tick(now time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps.Tick(now)
	p.closeThrough(p.steps.Over())
}

// Follow is for [sinks.Watermarked].
func (p *Processor) Follow(senders sinks.Senders, late func(record []byte, lateness time.Duration)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps.Senders, p.late = senders, late
}

// Watermark is for [sinks.Watermarked].
func (p *Processor) Watermark() (at time.Time, heldBy string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed != steps.None {
		at = p.closedAt()
	}
	return at, p.steps.HeldBy()
}

func (p *Processor) closedAt() time.Time {
	return time.UnixMicro((p.closed + 1) * p.spec.step().Microseconds())
}

// SettleDates gives the order of day and month in the time field, before the first record.
func (p *Processor) SettleDates(order field.DateOrder) { p.reader.times.Settle(order) }

// Missed marks the windows as not exact that lack a shed record which could have mattered. Its calls must not overlap each other.
func (p *Processor) Missed(run ringbuf.Run) {
	if p.spec.WindowRecords > 0 {
		p.lostBeforeSeq.Store(max(p.lostBeforeSeq.Load(), run.Seq+uint64(run.Count)))
		return
	}
	// By event time, a later record may come too late for a step that the shed one was in time for.
	screened := p.screen.reader != nil && p.missed.times == nil
	if arrival := run.Arrival.Microseconds(); p.missed.times == nil && (!screened || run.Lines == nil || p.spec.until(arrival) <= p.inexactUntil.Load()) {
		p.markInexact(arrival)
		return
	}
	for record := range (&ringbuf.Batch{Runs: []ringbuf.Run{run}}).Records() {
		if micros, _, err := p.missed.read(record.Data, record.Arrival); err == nil && (!screened || !p.screen.outdone(p.spec.spanOf(micros), p.missed.values)) {
			p.markInexact(micros)
		}
	}
	p.missedOrder.Store(int32(p.missed.times.Order()))
}

func (p *Processor) markInexact(micros int64) {
	until := int64(dominance.Forever)
	if p.spec.Window != 0 {
		until = p.spec.until(micros)
	} else if p.spec.WindowRecords > 0 {
		until = int64(p.nextID) + int64(p.spec.WindowRecords) - 1
	}
	for old := p.inexactUntil.Load(); old < until && !p.inexactUntil.CompareAndSwap(old, until); {
		old = p.inexactUntil.Load()
	}
}

// Close closes the steps up to that of the newest record, and ends the watches.
func (p *Processor) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeThrough(max(p.steps.Newest(), p.open))
	p.endWatches()
	if p.outbox != nil {
		p.outbox.stop()
	}
	return p.writeError
}
