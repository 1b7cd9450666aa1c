// Package checkpoint predicts how long a checkpoint will take, and sets its interval and timeout from that.
//
// It does no I/O, starts no goroutine and reads no clock: equal samples and seeds give equal plans. It keeps to these rules:
//   - Checkpoints take at most 5% of the time, even when a prediction was wrong.
//   - Within that, recovery fits in the time allowed. Where it cannot, the plan says so.
//   - A forest is used only while it beats the simple estimate on recent checkpoints that it had not seen.
//   - The timeout outgrows any checkpoint that ran into it.
package checkpoint

import "time"

// Features describe the process as a checkpoint starts.
type Features struct {
	CPUShare           float64
	HeapBytes          float64
	GCShare            float64
	NetworkBufferBytes float64
	StateBytes         float64
	InFlightRecords    float64
	InRate             float64 // records a second
	OutRate            float64 // likewise

	// HeapRoom is what can be allocated before the next collection, over StateBytes. It tells whether the copy of state will set one off.
	HeapRoom float64

	// These show contention from other processes too.
	ProbeSeconds       float64 // that a fixed piece of work takes now
	SyncSeconds        float64 // that the journal's recent syncs took
	LastSecondsPerByte float64 // of state, in the checkpoint before
}

// Sample is a checkpoint that was taken, or given up after Duration.
type Sample struct {
	Features Features
	Duration time.Duration
}

var featureNames = [...]string{
	"cpu_share", "heap_bytes", "gc_share", "network_buffer_bytes", "state_bytes", "in_flight_records", "in_rate", "out_rate",
	"heap_room", "probe_seconds", "sync_seconds", "last_seconds_per_byte",
}

const (
	featureCount = len(featureNames)
	maxFeature   = 1e18
	stateFeature = 4
)

type vector [featureCount]float64

// vector is in the order of featureNames.
func (f Features) vector() vector {
	v := vector{
		f.CPUShare, f.HeapBytes, f.GCShare, f.NetworkBufferBytes, f.StateBytes, f.InFlightRecords, f.InRate, f.OutRate,
		f.HeapRoom, f.ProbeSeconds, f.SyncSeconds, f.LastSecondsPerByte,
	}
	for i := range v {
		v[i] = usable(v[i])
	}
	return v
}

// usable makes a reading finite and not negative: a rate over no time at all is NaN or infinite.
func usable(reading float64) float64 {
	if reading > 0 {
		return min(reading, maxFeature)
	}
	return 0
}

// The bounds keep ratios and multiples of a duration in range. A coarse clock can measure none at all.
const (
	shortestDuration = time.Microsecond
	longestDuration  = 24 * time.Hour
)

func bounded(seconds float64) time.Duration {
	return max(time.Duration(min(seconds, longestDuration.Seconds())*float64(time.Second)+0.5), shortestDuration)
}
