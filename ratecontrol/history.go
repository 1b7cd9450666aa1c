package ratecontrol

import (
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func (c Config) windowLimit() ringbuf.WindowLimit {
	if c.History {
		return ringbuf.WindowLimit{Records: math.MaxInt, Bytes: math.MaxInt}
	}
	return c.Window
}

// TrimHistory is [ringbuf.Ring.TrimWindow]. The memory that it frees goes back to the pool.
func (d *Dispatcher) TrimHistory(cutoff time.Duration, wantedBytes int) (records int) {
	spareBytes := d.ring.Usage().SpareBytes
	if records = d.ring.TrimWindow(cutoff, wantedBytes); records > 0 {
		d.ring.Shrink(spareBytes)
		d.noteSize()
	}
	return records
}

// HistoryBytes is the size of the records in the window zone, or 0 without [Config.History].
func (d *Dispatcher) HistoryBytes() int {
	if !d.config.History {
		return 0
	}
	return d.ring.Usage().WindowBytes
}
