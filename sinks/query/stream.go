package query

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

const (
	heldRecordBytes = 96
	maxLateMicros   = 1 << 52 // fits a duration
)

var weightKey = []byte(`_weight"`)

var errSkewed = errors.New("its time is ahead of the clock by more than --max-skew")

// stream is the engine's time. Under lateness, it holds records back so that time windows get them in order.
type stream struct {
	slot, keySlot int
	late          func(record []byte, lateness time.Duration) // may be nil
	doubted       bool
	times         *field.TimeReader // nil for arrival time
	steps         steps.Clock
	watermark     int64
	held          heldRecords
	heldBytes     int
}

func (s *stream) init(options Options) (err error) {
	s.steps, s.watermark = steps.Clock{Step: time.Microsecond, Lateness: options.Lateness, Idle: options.Idle}, beforeAll
	s.steps.ByArrival, s.steps.ByKey = options.TimeField == "", options.TimeField != "" && options.TimeBy != ""
	if _, err := field.Parse(options.TimeBy); err != nil && s.steps.ByKey {
		return fmt.Errorf("--time-by: %w", err)
	}
	if options.TimeField == "" {
		_, err := field.NewTimeReader(options.TimeUnit) // expressions use it too
		return err
	}
	if _, err := field.Parse(options.TimeField); err != nil {
		return fmt.Errorf("--time: %w", err)
	}
	s.times, err = field.NewTimeReader(options.TimeUnit)
	return err
}

type heldRecord struct {
	micros int64
	order  uint64
	data   []byte
	weight float64
}

func (a heldRecord) compare(b heldRecord) int {
	return cmp.Or(cmp.Compare(a.micros, b.micros), cmp.Compare(a.order, b.order))
}

// heldRecords is a heap, earliest first. Records are appended before Push and read before Pop, which spares boxing them.
type heldRecords []heldRecord

func (h *heldRecords) Len() int           { return len(*h) }
func (h *heldRecords) Less(i, j int) bool { return (*h)[i].compare((*h)[j]) < 0 }
func (h *heldRecords) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *heldRecords) Push(any)           {}
func (h *heldRecords) Pop() any {
	(*h)[len(*h)-1] = heldRecord{}
	*h = (*h)[:len(*h)-1]
	return nil
}

// Process runs the queries over a batch.
func (e *Engine) Process(_ context.Context, batch *ringbuf.Batch) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLosses()
	if len(e.runners) == 0 && !e.options.Live {
		return nil
	}
	followsTime := len(e.timed) > 0 || e.options.Live // a later query may need it
	weighted := slices.ContainsFunc(batch.Runs, func(run ringbuf.Run) bool { return bytes.Contains(run.Lines, weightKey) })
	e.stream.steps.Begin(batch)
	e.stream.times.Preview(batch, e.options.TimeField)
	for record := range batch.Records() {
		if e.load(record.Data); weighted {
			e.weigh()
		}
		if e.give(e.untimed); followsTime {
			e.takeInTime(&record)
		}
	}
	e.stream.steps.End()
	e.catchUp()
	e.tidy()
	return nil
}

func (e *Engine) load(record []byte) {
	e.row.Load(record)
	e.in.record, e.in.weight, e.in.micros = record, 1, 0
	e.in.stamp++
}

// weigh applies the loaded record's weight. That is not among the row's fields: most
// streams have none, and a field that is missing makes each look-up read to the record's end.
func (e *Engine) weigh() {
	if weight, ok := e.weights.Find(e.in.record)[0].Number(); ok && weight > 0 {
		e.in.weight *= weight
	}
}

func (e *Engine) loadHeld(record heldRecord) {
	e.load(record.data)
	e.in.weight = record.weight
}

// timeOf reads the time of the record that the row holds.
func (e *Engine) timeOf(arrival time.Duration) (int64, error) {
	if e.stream.times == nil {
		return arrival.Microseconds(), nil
	}
	return e.options.timeIn(e.stream.times, e.row.Raw(e.stream.slot), arrival)
}

func (o *Options) timeIn(times *field.TimeReader, value field.Value, arrival time.Duration) (int64, error) {
	micros, err := times.Micros(value)
	if err == nil && o.MaxSkew > 0 && micros > (arrival+o.MaxSkew).Microseconds() {
		err = errSkewed
	}
	return micros, err
}

func (e *Engine) takeInTime(record *ringbuf.Record) {
	micros, err := e.timeOf(record.Arrival)
	if err != nil {
		e.leaveOut(err)
		return
	}
	s := &e.stream
	var key []byte
	if s.steps.ByKey {
		key = e.row.Raw(s.keySlot).Bare()
	}
	s.steps.Observe(micros, record, key)
	if micros < s.watermark {
		e.noteLate(micros)
	}
	watermark := s.watermark
	if over := s.steps.Over(); over != steps.None {
		watermark = max(watermark, over+1)
	}
	if micros <= watermark && len(s.held) == 0 || micros <= s.watermark {
		e.giveAt(micros, max(micros, s.watermark))
		e.advance(watermark)
		return
	}
	s.held = append(s.held, heldRecord{micros: micros, order: e.in.stamp, data: bytes.Clone(record.Data), weight: e.in.weight})
	heap.Push(&s.held, nil)
	s.heldBytes += heldRecordBytes + len(record.Data)
	if s.heldBytes > e.options.MaxQueryBytes { // time moves on early; what then comes late is counted
		watermark = max(watermark, s.held[0].micros)
	}
	e.release(watermark)
}

// noteLate counts the windows that the current record has missed.
func (e *Engine) noteLate(micros int64) {
	s, expired := &e.stream, false
	for _, r := range e.timed {
		switch some, all := r.hasPassed(micros, s.watermark); {
		case all:
			e.stats.Expired, expired = e.stats.Expired+1, true
		case some:
			e.stats.Tardy++
		}
	}
	if expired && s.late != nil {
		s.late(e.in.record, e.options.Lateness+time.Duration(min(s.watermark-micros, maxLateMicros))*time.Microsecond)
	}
}

func (e *Engine) leaveOut(err error) {
	count := &e.stats.Skewed
	if !errors.Is(err, errSkewed) {
		count = &e.stats.Undated
		for _, r := range e.timed {
			r.noteUndated(e.options.TimeField, e.row.Raw(e.stream.slot))
		}
	}
	if *count++; *count == 1 && e.options.Warn != nil {
		e.options.Warn(fmt.Errorf("time windows leave a record out for its field %q: %w", e.options.TimeField, err))
	}
}

// giveAt gives the current record to the timed runners, after the windows that end by watermark.
func (e *Engine) giveAt(micros, watermark int64) {
	e.advance(watermark)
	e.in.micros, e.in.watermark = micros, watermark
	e.give(e.timed)
}

// release moves time on to watermark, through the held records up to there.
func (e *Engine) release(watermark int64) {
	s := &e.stream
	for len(s.held) > 0 && s.held[0].micros <= watermark {
		next := s.held[0]
		heap.Pop(&s.held)
		s.heldBytes -= heldRecordBytes + len(next.data)
		e.loadHeld(next)
		e.giveAt(next.micros, next.micros)
	}
	if watermark != never {
		e.advance(watermark)
	}
}

func (e *Engine) advance(watermark int64) {
	if e.stream.watermark = max(e.stream.watermark, watermark); watermark < e.due {
		return
	}
	e.due = never
	for _, r := range e.timed {
		if !r.finished {
			r.advance(watermark)
			e.due = min(e.due, r.due(watermark))
		}
	}
}

// Tick closes windows on a quiet stream.
func (e *Engine) Tick(now time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.noteLosses()
	e.stream.steps.Tick(now)
	e.catchUp()
	e.tidy()
}

func (e *Engine) catchUp() {
	s := &e.stream
	if over := s.steps.Over(); over != steps.None {
		e.release(max(over+1, s.watermark))
	}
	if doubt := s.times.Doubt(); doubt != nil && !s.doubted && e.options.Warn != nil {
		s.doubted = true
		e.options.Warn(fmt.Errorf("the field %q: %w", e.options.TimeField, doubt))
	}
}

// Follow is for [sinks.Watermarked].
func (e *Engine) Follow(senders sinks.Senders, late func(record []byte, lateness time.Duration)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stream.steps.Senders, e.stream.late = senders, late
}

// Watermark is for [sinks.Watermarked].
func (e *Engine) Watermark() (at time.Time, heldBy string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stream.watermark != beforeAll {
		at = time.UnixMicro(e.stream.watermark)
	}
	return at, e.stream.steps.HeldBy()
}

// SettleDates gives the order of day and month in the time field, before the first record.
func (e *Engine) SettleDates(order field.DateOrder) { e.stream.times.Settle(order) }

// replay runs a new query over old records, as if it had been there.
func (e *Engine) replay(r *runner, history *ringbuf.Batch) {
	only, watermark := []*runner{r}, int64(beforeAll)
	giveAt := func(micros int64) {
		if watermark = max(watermark, micros); !r.finished && watermark < r.to {
			r.advance(watermark)
		}
		e.in.micros, e.in.watermark = micros, watermark
		e.give(only)
	}
	var disordered []heldRecord
	for record := range history.Records() {
		e.loadHeld(heldRecord{data: record.Data, weight: record.Weight})
		if e.weigh(); !r.usesTime() {
			e.give(only)
			continue
		}
		switch micros, err := e.timeOf(record.Arrival); {
		case err != nil || micros > e.stream.watermark: // the latter is still held, and will come
		default:
			disordered = append(disordered, heldRecord{micros, record.Seq, record.Data, e.in.weight})
		}
	}
	slices.SortFunc(disordered, heldRecord.compare)
	for _, record := range disordered {
		e.loadHeld(record)
		giveAt(record.micros)
	}
}
