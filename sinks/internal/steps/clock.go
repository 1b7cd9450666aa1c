package steps

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

// gathering is how long the first source of a live stream waits for the others to appear.
const gathering = time.Second

// StreamRank is that of no broker. Where several streams share a clock, its partitions stand for what has no origin of its own in each.
const StreamRank = 1<<16 - 2

func isStream(origin uint64) bool { return origin == sinks.PartitionOrigin(StreamRank, int32(origin)) }

// Clock follows a stream's time, and says which steps are over.
//
// Each source of order has a mark, the newest time that it has reached. A step is over when the lowest mark
// among the active sources has passed it, plus Lateness. While none is active, time runs on from the newest mark at the pace
// of the wall clock; it never jumps to the present, so old data can be replayed. No step is over before the wall clock says so.
type Clock struct {
	Step, Lateness, Idle time.Duration
	ByArrival            bool          // records are dated by their arrival, which is in order unless a broker gives it
	ByKey                bool          // each value of a field is a source, in place of each connection
	Senders              sinks.Senders // may be nil

	origins, keys sources
	inBatch       bool
	started       bool
	newest        int64         // of the marks, in Unix microseconds
	furthest      int64         // of all records
	now           time.Duration // on the wall clock; 0 for input that has none
	heardAt       time.Duration
	refusedUntil  time.Duration
	gatheredAt    time.Duration
}

// Begin comes before the records of a batch, and End after them. The batch is nil for a tick.
func (c *Clock) Begin(batch *ringbuf.Batch) {
	c.inBatch = true
	if c.Senders != nil {
		var waiting []sinks.Sender
		waiting, c.refusedUntil = c.Senders.Waiting()
		c.origins.dropUnheard()
		for _, sender := range waiting {
			if c.follows(sender.Origin) && !c.isSilent(sender.WaitingAt, c.now) {
				s := c.origins.ofOrigin(sender.Origin)
				s.HeardAt, c.heardAt = max(s.HeardAt, sender.WaitingAt), max(c.heardAt, sender.WaitingAt)
			}
		}
	}
	for i := 0; batch != nil && i < len(batch.Runs); i++ { // so that the first sender of a batch does not run ahead of the second
		if run := &batch.Runs[i]; c.follows(run.Origin) {
			s := c.origins.ofOrigin(run.Origin)
			s.HeardAt = max(s.HeardAt, run.Arrival)
		}
	}
}

// End follows the last record of a batch.
func (c *Clock) End() { c.inBatch = false }

func (c *Clock) follows(origin uint64) bool {
	return sinks.IsPartition(origin) || !c.ByArrival && !c.ByKey
}

// Observe notes a record's time. key counts only under ByKey.
func (c *Clock) Observe(micros int64, record *ringbuf.Record, key []byte) {
	if !c.started {
		c.started, c.newest, c.furthest = true, None, None
		if c.Senders != nil && !c.ByArrival && (c.ByKey || record.Origin != 0 && !isStream(record.Origin)) {
			c.gatheredAt = record.Arrival + gathering
		}
	}
	c.furthest, c.now, c.heardAt = max(c.furthest, micros), max(c.now, record.Arrival), max(c.heardAt, record.Arrival)
	if c.follows(record.Origin) {
		c.newest = max(c.newest, c.origins.observe(c.origins.ofOrigin(record.Origin), micros, record.Arrival))
	}
	if c.ByKey {
		c.newest = max(c.newest, c.keys.observe(c.keys.ofKey(key), micros, record.Arrival))
	}
}

// Tick notes that all which arrived before now has been observed.
func (c *Clock) Tick(now time.Duration) {
	c.Begin(nil)
	c.now = max(c.now, now)
	c.End()
}

func (c *Clock) isSilent(heardAt, now time.Duration) bool {
	return now-heardAt >= cmp.Or(c.Idle, sinks.DefaultIdle)
}

// slowest is the active source with the lowest mark, or nil.
func (c *Clock) slowest() *source {
	origins, keys := &c.origins, &c.keys
	for origins.Len() > 0 && c.isSilent(origins.first().HeardAt, c.now) {
		heap.Pop(origins)
	}
	now := c.now
	if origins.Len() > 0 { // a key may only seem silent, since its partition is read later than another
		now = min(now, origins.first().Arrival)
	}
	for keys.Len() > 0 && c.isSilent(max(keys.first().HeardAt, c.refusedUntil), now) {
		heap.Pop(keys)
	}
	if keys.Len() > 0 && (origins.Len() == 0 || keys.first().Mark < origins.first().Mark) {
		return keys.first()
	}
	return origins.first()
}

// Over is the last step that is over, or [None].
func (c *Clock) Over() int64 {
	mark := c.now.Microseconds()
	switch slowest := c.slowest(); {
	case c.inBatch && c.ByKey, c.now < c.gatheredAt: // a source that is further behind may yet come
		return None
	case slowest != nil:
		mark = slowest.Mark
	case c.ByArrival:
	case !c.started:
		return None
	case c.newest != None:
		mark = min(mark, c.newest+max(c.now-max(c.heardAt, c.refusedUntil), 0).Microseconds())
	}
	if mark == None {
		return None
	}
	return Of(mark-c.Lateness.Microseconds(), c.Step) - 1
}

// HeldBy names the source that the next step waits for, if any.
func (c *Clock) HeldBy() string {
	switch s := c.slowest(); {
	case s == nil:
		return ""
	case s.IsKey:
		return fmt.Sprintf("the key %.100q", s.Key)
	case c.Senders != nil:
		return c.Senders.Name(s.Origin)
	}
	return "the input"
}

// Newest is the step of the newest record, or [None].
func (c *Clock) Newest() int64 {
	if !c.started {
		return None
	}
	return Of(c.furthest, c.Step)
}

// Bytes is the memory of the sources.
func (c *Clock) Bytes() int { return (c.origins.Len() + c.keys.Len()) * sourceBytes }

// Progress is what a [Clock] and a [field.TimeReader] have learnt from a stream. Snapshots store it by its field names.
type Progress struct {
	Started      bool
	NewestMicros int64
	AheadMicros  uint64 // of the furthest record, over that
	HeardAt      time.Duration
	Order        field.DateOrder
	Sources      []Source
}

// Progress reads how far the stream has come. times is nil for arrival time.
func (c *Clock) Progress(times *field.TimeReader) Progress {
	p := Progress{Started: c.started, NewestMicros: c.newest, AheadMicros: uint64(c.furthest - c.newest), HeardAt: c.heardAt, Order: times.Order()}
	for _, s := range slices.Concat(c.origins.heap, c.keys.heap) {
		p.Sources = append(p.Sources, s.Source)
	}
	return p
}

// Resume carries on from an earlier [Clock.Progress].
func (c *Clock) Resume(from Progress, times *field.TimeReader) {
	c.started, c.newest, c.furthest, c.heardAt = from.Started, from.NewestMicros, from.NewestMicros+int64(from.AheadMicros), from.HeardAt
	c.origins, c.keys = sources{}, sources{}
	for _, s := range from.Sources {
		if s.IsKey && c.ByKey {
			c.keys.add(s)
		} else if !s.IsKey {
			c.origins.add(s)
		}
	}
	times.Settle(from.Order)
}
