package memory

import (
	"context"
	"runtime/debug"
	"time"
)

// Sweep hands unused memory back to the operating system until ctx ends.
// Left alone, the Go runtime would take minutes. activity is any counter that moves while there is work.
func (b *Budget) Sweep(ctx context.Context, activity func() uint64) {
	const interval, worthFreeingBytes = 2 * time.Second, 4 << 20
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var peakBytes int
	var last, freedAt uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		peakBytes = max(peakBytes, b.Pool.UsedBytes())
		b.Pool.Trim()
		used, now := b.Pool.UsedBytes(), activity()
		if fellQuiet := now == last && now != freedAt; fellQuiet || peakBytes-used > worthFreeingBytes {
			debug.FreeOSMemory()
			peakBytes, freedAt = used, now
		}
		last = now
	}
}
