package lane

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/deadletter"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
)

// lateRecords are those of the current call that came after their last window. Such a lane makes one call at a time.
type lateRecords struct {
	count    int
	lines    []byte // only with an outlet
	lateness time.Duration
}

func (l *Lane) noteLate(record []byte, lateness time.Duration) {
	l.late.count, l.late.lateness = l.late.count+1, max(l.late.lateness, lateness)
	if l.config.LateTo != nil {
		l.late.lines = append(append(l.late.lines, record...), '\n')
	}
}

// passLateOn follows a call. A lane that may not shed confirms it only once the outlet has the records, or ctx has ended.
func (l *Lane) passLateOn(ctx context.Context) {
	if l.traits.watermarked == nil || l.late.count == 0 {
		return
	}
	late := l.late
	l.late = lateRecords{}
	needed := late.lateness.Truncate(time.Second) + time.Second
	l.mu.Lock()
	l.signs.LateRecords, l.signs.Lateness = l.signs.LateRecords+late.count, max(l.signs.Lateness, needed)
	l.mu.Unlock()

	letter := deadletter.New(fmt.Sprintf("late: its windows had closed; --lateness %v would have kept it", needed), l.Name())
	written, awaited := make(chan struct{}, late.count), 0
	var line []byte
	for record := range bytes.Lines(late.lines) {
		if line = letter.AppendRecord(line[:0], record); l.config.Rejects || l.config.Spools {
			l.config.LateTo.await(ctx, line, func() { written <- struct{}{} })
			awaited++
		} else {
			l.config.LateTo.keep(ringbuf.Run{Lines: line, Count: 1, Arrival: l.clock.Now()})
		}
	}
	for ; awaited > 0 && ctx.Err() == nil; awaited-- {
		select {
		case <-written:
		case <-ctx.Done():
		}
	}
}

// WatermarkStats is nil unless the processor has windows. It waits for a call in progress, so hold no commit lock.
func (l *Lane) WatermarkStats() *stats.Watermark {
	if l.traits.watermarked == nil {
		return nil
	}
	at, heldBy := l.traits.watermarked.Watermark()
	s := &stats.Watermark{HeldBy: heldBy, LateTo: l.config.LateTo.Counts()}
	if !at.IsZero() {
		s.Seconds = float64(at.UnixMicro()) / 1e6
	}
	return s
}
