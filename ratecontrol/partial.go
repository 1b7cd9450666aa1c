package ratecontrol

import "github.com/tidegate/tidegate/ringbuf"

// sortOut follows a result for each record. It leaves in the call only those that the result as a whole is about, and reports whether the job took any.
func (d *Dispatcher) sortOut(call *Call, whole Result) (taken bool) {
	var rest ringbuf.Batch
	for results := whole.Records; len(results) > 0; {
		result, records := results[0], 1
		for records < len(results) && result.treatedLike(results[records]) {
			records++
		}
		switch part := call.Batch.Cut(records); {
		case result.Verdict == Confirmed:
			d.confirm(call.source, &part)
			taken = true
		case result.Verdict == Refused:
			d.refuse(call.source, &part, result.Reason)
		case result.Blameless && !whole.Blameless:
			d.requeue(call.source, &part)
		default:
			rest.Runs = append(rest.Runs, part.Runs...)
		}
		results = results[records:]
	}
	call.Batch = rest
	if taken {
		d.retries.prove(call)
		d.monitor.answer(d.now, true)
	}
	return taken
}

// treatedLike is false for refusals, which each have a reason of their own.
func (r Result) treatedLike(other Result) bool {
	return r.Verdict != Refused && r.Verdict == other.Verdict && r.Blameless == other.Blameless
}
