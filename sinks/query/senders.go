package query

import (
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/steps"
)

// senders are those of several streams that share a watermark.
type senders struct {
	sources  []*source
	byStream map[string]sinks.Senders
	// since is when the first record came. A stream that has sent none holds time back from then on, like a silent source.
	since time.Duration
}

// originOf tells apart what has one origin in all streams: HTTP, and records that go by their arrival. s may be nil.
func (s *senders) originOf(from *source, origin uint64) uint64 {
	if s == nil || sinks.IsPartition(origin) || origin != 0 && from.TimeField != "" {
		return origin
	}
	return sinks.PartitionOrigin(steps.StreamRank, int32(from.index))
}

// heading is a batch as the clock must see it before its records.
func (s *senders) heading(batch *ringbuf.Batch) *ringbuf.Batch {
	if s == nil {
		return batch
	}
	heading := new(ringbuf.Batch)
	for _, run := range batch.Runs {
		if from := sourceFor(s.sources, &run); from != nil {
			if run.Origin = s.originOf(from, run.Origin); s.since == 0 {
				s.since = run.Arrival
			}
			heading.Runs = append(heading.Runs, run)
		}
	}
	return heading
}

func (s *senders) Waiting() (all []sinks.Sender, refusedUntil time.Duration) {
	for _, from := range s.sources {
		if !from.heard && len(from.ports) > 0 {
			all = append(all, sinks.Sender{Origin: s.originOf(from, 0), WaitingAt: s.since})
		}
		if own := s.byStream[from.Name]; own != nil {
			waiting, until := own.Waiting()
			for _, sender := range waiting {
				all = append(all, sinks.Sender{Origin: s.originOf(from, sender.Origin), WaitingAt: sender.WaitingAt})
			}
			refusedUntil = max(refusedUntil, until)
		}
	}
	return all, refusedUntil
}

func (s *senders) Name(origin uint64) (name string) {
	for _, from := range s.sources {
		if origin == s.originOf(from, 0) {
			return "the stream " + from.Name
		}
	}
	for _, own := range s.byStream {
		if name = own.Name(origin); name != sinks.ClosedConnection {
			break
		}
	}
	return name
}

func (*senders) Stream() string { return "" }
