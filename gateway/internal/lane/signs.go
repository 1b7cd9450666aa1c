package lane

import (
	"errors"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/sinks"
)

const (
	// The load is recorded finely enough to show what happens within T.
	grainsPerDeadline, finestGrain, coarsestGrain = 32, 2 * time.Millisecond, 100 * time.Millisecond
	// Beyond so many arrivals, nobody is reading them.
	maxArrivals = 1024
)

// TakeSigns returns what has happened since its last call.
func (l *Lane) TakeSigns() diagnosis.LaneSigns {
	l.mu.Lock()
	l.noteHealth()
	signs := l.signs
	l.signs = diagnosis.LaneSigns{}
	l.mu.Unlock()
	signs.Program = l.traits.program()
	return signs
}

func (l *Lane) noteLoad(now time.Duration, records, bytes int) {
	s, grain := &l.signs, min(max(l.tuning.Deadline/grainsPerDeadline, finestGrain), coarsestGrain)
	if last := len(s.Load) - 1; last >= 0 && (now-s.Load[last].At < grain || last == maxArrivals) {
		s.Load[last].Records += records
	} else if records > 0 {
		s.Load = append(s.Load, diagnosis.Arrival{At: now, Records: records})
	}
	s.LoadBytes += bytes
}

func (l *Lane) noteHealth() {
	if health := l.dispatcher.Health(); health != ratecontrol.Healthy {
		l.signs.Unwell = health
	}
}

func (l *Lane) noteAnswer(took time.Duration) {
	if l.wasBusy {
		l.signs.Admissions++
	}
	l.signs.SlowestAnswer, l.wasBusy = max(l.signs.SlowestAnswer, took), false
}

func (l *Lane) noteFailure(result ratecontrol.Result) {
	l.signs.Failure = failureOf(result.Reason)
	l.signs.Failure.Kind, l.wasBusy = kindOf(result), result.Busy || result.RetryAfter > 0
	l.lastError = &stats.Error{At: time.Now().UTC(), Kind: kindOf(result), Text: describe(result.Reason)}
	if result.Verdict == ratecontrol.Failed || result.Verdict == ratecontrol.TooLarge {
		l.retries++
	}
	l.log.failures.WithLevel(l.log.callLevel).Err(result.Reason).Msg("a call to the job failed")
	if l.signs.Failure.Denied && l.config.Denied != nil {
		l.config.Denied()
	}
}

// failureOf leaves out the stack of a panic.
func failureOf(reason error) diagnosis.Failure {
	failure := diagnosis.Failure{Denied: errors.Is(reason, sinks.ErrDenied)}
	failure.Text, _, _ = strings.Cut(reason.Error(), "\n")
	if quoted, ok := errors.AsType[*sinks.Quoted](reason); ok {
		failure.Answer = quoted.Answer
	}
	return failure
}

// describe has the job's own answer.
func describe(reason error) string {
	failure := failureOf(reason)
	return strings.TrimSuffix(failure.Text+": "+failure.Answer, ": ")
}
