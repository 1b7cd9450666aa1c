package lane

import (
	"context"
	"errors"

	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

// resultOf is what a processor's error means for a call of so many records.
func resultOf(ctx context.Context, err error, records int) ratecontrol.Result {
	partial, ok := errors.AsType[sinks.Partial](err)
	if !ok {
		return wholeResult(ctx, err)
	}
	each := make([]ratecontrol.Result, records)
	var rest ratecontrol.Result
	oversized := 0
	for i := range each {
		if each[i] = wholeResult(ctx, partial[i]); each[i].Verdict == ratecontrol.TooLarge {
			if oversized++; oversized == records { // the limit may be the fault
				return each[i]
			}
			each[i].Verdict = ratecontrol.Refused
		}
		if urgency(each[i]) > urgency(rest) {
			rest = each[i]
		}
	}
	rest.Records = each
	return rest
}

// urgency says which of the records' results stands for their call.
func urgency(result ratecontrol.Result) int {
	switch {
	case result.Verdict == ratecontrol.Confirmed:
		return 0
	case result.Verdict == ratecontrol.Refused:
		return 1
	case result.Blameless:
		return 2
	}
	return 3
}

func wholeResult(ctx context.Context, err error) ratecontrol.Result {
	result := ratecontrol.Result{Verdict: ratecontrol.Failed, Reason: err}
	switch {
	case err == nil:
		result.Verdict = ratecontrol.Confirmed
	case errors.Is(err, sinks.ErrRefused):
		result.Verdict = ratecontrol.Refused
	case errors.Is(err, sinks.ErrTooLarge):
		result.Verdict = ratecontrol.TooLarge
	case ctx.Err() != nil && !errors.Is(err, sinks.ErrUnavailable):
		result.Verdict = ratecontrol.Unanswered
	default:
		result.Busy, result.Blameless, result.Unknown = errors.Is(err, sinks.ErrBusy), errors.Is(err, sinks.ErrUnavailable), errors.Is(err, sinks.ErrNoAnswer)
		if retry, ok := errors.AsType[*sinks.RetryAfter](err); ok {
			result.RetryAfter = retry.Wait
		}
	}
	return result
}

// kindOf is for last_error.
func kindOf(result ratecontrol.Result) string {
	switch {
	case result.Verdict == ratecontrol.Refused:
		return "refused"
	case result.Verdict == ratecontrol.TooLarge:
		return "too_large"
	case result.Verdict == ratecontrol.Unanswered || result.Unknown:
		return "no_answer"
	case result.Busy || result.RetryAfter > 0:
		return "busy"
	case result.Blameless:
		return "unavailable"
	}
	return "failed"
}
