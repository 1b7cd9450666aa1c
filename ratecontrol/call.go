package ratecontrol

import (
	"slices"
	"time"

	"github.com/tidegate/tidegate/ratecontrol/internal/jobmodel"
	"github.com/tidegate/tidegate/ringbuf"
)

// Call is one batch on its way through the processor. It belongs to the caller from Next until Complete.
type Call struct {
	Batch ringbuf.Batch
	// Probe marks a single record that tests a job which is failing or has stopped
	// answering. One may go out every T, so give it up after a few.
	Probe bool

	source         *ringbuf.Ring
	suspect        *suspect // nil unless its records have failed before
	steppedOver    *suspect // that it overtakes, in a lane that keeps the order
	number         uint64
	id             jobmodel.ID
	records, bytes int
	load           int // records in flight at the start, its own included

	start     time.Duration
	cleared   time.Duration // when the calls ahead of it left it a slot; Never until then
	work      time.Duration // as predicted at the start
	expected  time.Duration // likewise, with the round trip and the wait for a worker
	worstCase time.Duration // likewise, if the job has only the workers that it has proved
	trial     trial
	epoch     int
	exploring bool // it goes beyond what the model has seen, so its error says nothing of usual calls
	overdue   bool // it is taken to hang, and no longer counted as load
}

// Verdict is the processor's answer to a call.
type Verdict uint8

// The verdicts.
const (
	Confirmed  Verdict = iota
	Failed             // try again while the deadline allows
	TooLarge           // try again in smaller batches
	Refused            // it will never take this batch, or at least one record of it
	Unanswered         // given up: nobody knows whether the job did it
)

// Result is how a call ended.
type Result struct {
	Verdict    Verdict
	RetryAfter time.Duration // with Failed: the least pause that the job asked for
	Busy       bool          // with Failed: the job turned the call away, as it does beyond a limit
	Blameless  bool          // with Failed: no record can be the cause, as when the job cannot be reached
	Unknown    bool          // with Failed: the job may have done the work
	Reason     error         // for [Config.Refused]
	// Records, if set, has a result for each record. The rest is then about those that are neither Confirmed nor Refused.
	Records []Result
}

// flight is the calls that are out, in the order of their start.
type flight struct {
	calls   []*Call
	overdue int             // how many of the first calls are overdue
	load    int             // records of the others
	bytes   int             // likewise
	ends    []time.Duration // scratch
	unused  []*Call
}

func (f *flight) active() int { return len(f.calls) - f.overdue }

func (f *flight) newCall() *Call {
	if last := len(f.unused) - 1; last >= 0 {
		call := f.unused[last]
		f.unused = f.unused[:last]
		*call = Call{Batch: call.Batch}
		return call
	}
	return new(Call)
}

func (f *flight) launch(call *Call, now time.Duration, slots int) {
	call.start, call.cleared = now, Never
	if f.active() < slots {
		call.cleared = now
	}
	call.records, call.bytes = call.Batch.Len(), call.Batch.Bytes()
	f.load, f.bytes = f.load+call.records, f.bytes+call.bytes
	call.load = f.load
	f.calls = append(f.calls, call)
}

func (f *flight) land(call *Call, now time.Duration, slots int) {
	i := slices.Index(f.calls, call)
	f.calls = slices.Delete(f.calls, i, i+1)
	if call.overdue {
		f.overdue--
	} else {
		f.load, f.bytes = f.load-call.records, f.bytes-call.bytes
	}
	for _, next := range f.calls[f.overdue:][:min(f.active(), slots)] {
		next.cleared = min(next.cleared, now)
	}
	const maxUnused = 16
	if len(f.unused) < maxUnused {
		f.unused = append(f.unused, call)
	}
}

// oldestActive is the call that will be overdue next, if any.
func (f *flight) oldestActive() *Call {
	if f.active() == 0 {
		return nil
	}
	return f.calls[f.overdue]
}

func (f *flight) markOverdue(call *Call) {
	call.overdue = true
	f.overdue++
	f.load, f.bytes = f.load-call.records, f.bytes-call.bytes
}

func (f *flight) hasSizeTrial() bool {
	return slices.ContainsFunc(f.calls[f.overdue:], func(call *Call) bool { return call.trial > extraCall })
}
