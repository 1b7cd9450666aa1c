// Package sinks defines the processor: what a lane hands its records to. The
// packages below it are the processors that Tidegate comes with.
//
// A processor is one method. It may also implement [Concurrent],
// [BatchLimiter], [WindowReader], [Ticker], [Watermarked], [LossListener], [SampleListener], [MemoryUser],
// [Stateful], [Freezer], [Credentialed], [Connected], [Checker] and [io.Closer].
//
// Invariants:
//
//   - Unless the error is [Partial], a batch is confirmed whole or not at all, so a retry may repeat records.
//   - A batch is on loan: a processor neither changes it nor keeps it after the call.
package sinks

import (
	"context"
	"io"

	"github.com/tidegate/tidegate/ringbuf"
)

// Processor does the work for a batch of records, each a valid JSON object on one line.
//
// Returning nil confirms the whole batch. An error has it retried while the deadline allows, and
// split if it keeps failing while others succeed. The errors of this package say more. The batch is read-only and valid only during
// the call; arrival times in it count from the Unix epoch. ctx does not end at
// the deadline, only when the lane gives the call up.
//
// Calls come one at a time and in arrival order, unless the processor is [Concurrent].
type Processor interface {
	Process(ctx context.Context, batch *ringbuf.Batch) error
}

// Func makes a function a [Processor].
type Func func(ctx context.Context, batch *ringbuf.Batch) error

// Process calls f.
func (f Func) Process(ctx context.Context, batch *ringbuf.Batch) error { return f(ctx, batch) }

// Concurrent is a processor that takes overlapping calls, as a remote job
// does. The lane finds out how many are best.
type Concurrent interface {
	Concurrent() bool
}

// WindowReader is a processor that looks back at the window zone. The lane
// calls SeeWindow just before each Process, and never concurrently. The
// window stays valid until that Process returns.
type WindowReader interface {
	SeeWindow(window Window)
}

// Window is the last confirmed records of a lane.
type Window struct {
	Records *ringbuf.Batch // oldest first; fewer than Size at the start and under memory pressure
	Size    int            // the most records that the zone holds
	Step    int            // how many records the window moves at a time
}

// BatchLimiter is a processor that takes only so many records in one call. 0 means any number.
type BatchLimiter interface {
	MaxBatchRecords() int
}

// Stateful is a processor whose state a gateway with a data folder keeps across restarts.
// Its lane restores the last snapshot, and then hands it again what it had processed since.
type Stateful interface {
	// Snapshot is called between calls of Process.
	Snapshot() ([]byte, error)
	// Restore is called before the first Process. It refuses a snapshot made under other settings, and names the difference.
	Restore(snapshot []byte) error
}

// Freezer is a [Stateful] whose snapshot may be too large to hold. Its lane calls Freeze in place of Snapshot.
type Freezer interface {
	// Freeze copies the state, in no more memory than that takes. write is called once, and may overlap Process. It is nil for no state.
	Freeze() (write func(snapshot io.Writer) error)
}

// Connected is a processor, or a source, that depends on a broker. /readyz fails while Ready does. Ready must not block.
type Connected interface {
	Ready() error
}

// Checker is a processor, or a source, that can try its server. Check is called in place of all else, and writes nothing there.
type Checker interface {
	Check(ctx context.Context) error
}

// Supervised is a processor that runs a program, and starts it again when it ends. Program must not block.
type Supervised interface {
	Program() ProgramState
}

// ProgramState is how a [Supervised] processor's program fares.
type ProgramState struct {
	Starting  bool   // it does not read its input yet
	Restarts  uint64 // how often it has ended
	LastExit  string // such as "exit status 1"
	LastWords string // the end of its standard error then
}
