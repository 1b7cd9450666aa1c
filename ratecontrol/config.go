package ratecontrol

import (
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// Policy is a way to redraw the zones at a key time point.
type Policy string

const (
	// Adaptive checks each batch against the deadline and follows the job's capacity both ways.
	Adaptive Policy = "adaptive"
	// Paper is the RCSW algorithm as published. It may deliver records late.
	Paper Policy = "paper"
)

// Config sets up a [Dispatcher]. Only Deadline is required.
type Config struct {
	Deadline time.Duration
	Policy   Policy // Adaptive if empty

	MaxInFlight      int // calls at once; 0 leaves it to the dispatcher
	MaxInFlightBytes int // 0 for no limit
	MaxBatchRecords  int // likewise
	MaxBatchBytes    int // DefaultMaxBatchBytes if 0
	// Remote says that a request costs the job more than a function call would, so that it should get few.
	Remote bool
	// Gather is the spacing of calls while the job keeps up: chosen from the deadline if 0, or [NoGather].
	Gather   time.Duration
	Forecast Forecast // ForecastOn if empty
	Window   ringbuf.WindowLimit
	// History keeps processed records in the window zone, whatever Window says, until [Dispatcher.TrimHistory] takes them out.
	History bool

	// NoSplit refuses a batch whole, for a job that may have kept a part of it.
	NoSplit bool

	Rules Rules
	// KeepLate delivers records late and never sheds them for their deadline. It is for callers that ask Admits first.
	KeepLate bool
	// DryRun is KeepLate that also works out what would have been shed; see [Dispatcher.Rehearsed].
	DryRun bool
	Seed   uint64 // for sampling

	// Spool keeps what would be shed for the deadline or for memory pending, for a caller that has it on disk; see [Dispatcher.WantsLoaded].
	Spool bool
	// SpoolFirst keeps the order of arrival: nothing fresh goes while the spool holds a record.
	SpoolFirst bool

	// Outlives, if set, says at Close whether a run will come again from elsewhere, and so stays pending.
	Outlives func(run ringbuf.Run) bool
	// Reweighted hears of each waiting run that sampling gives a new weight.
	Reweighted func(span Span)
	// Refused hears of each refused run, with the Reason of its last result.
	Refused func(run ringbuf.Run, reason error)
	// SetsAside keeps those runs pending, and their bytes valid, until [Dispatcher.Dismiss].
	SetsAside bool
	// Settled hears of every outcome. The run's bytes are valid only during the call.
	Settled func(run ringbuf.Run, outcome Outcome, now time.Duration)
}
