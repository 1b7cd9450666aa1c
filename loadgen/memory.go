package loadgen

import (
	"time"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// memoryUse follows the size of a simulated ring.
type memoryUse struct {
	bytes, peakBytes     int
	at                   time.Duration
	byteSeconds          float64
	allocations, unready int
}

// note returns the segments that the ring has taken since the last time.
func (m *memoryUse) note(now time.Duration, bytes int) (segments int) {
	segments = max(bytes-m.bytes, 0) / ringbuf.SegmentBytes
	m.byteSeconds += float64(m.bytes) * (now - m.at).Seconds()
	m.bytes, m.peakBytes, m.at, m.allocations = bytes, max(m.peakBytes, bytes), now, m.allocations+segments
	return segments
}

func (m *memoryUse) result(forecast ratecontrol.Forecast, length time.Duration) *ForecastResult {
	return &ForecastResult{Forecast: forecast, PeakBytes: m.peakBytes, MeanBytes: int(m.byteSeconds / length.Seconds()), Allocations: m.allocations, Unready: m.unready}
}
