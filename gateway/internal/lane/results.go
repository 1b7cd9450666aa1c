package lane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// Result is JSON that a job has given for a record, or for [sinks.WholeBatch].
type Result struct {
	Record int
	JSON   []byte
}

// hand gives the processor a batch as it should see it. A record is confirmed only once its results are committed.
func (l *Lane) hand(ctx context.Context, batch *ringbuf.Batch) error {
	batch, release := l.rewritten(batch)
	defer release()
	oldest := l.clock.Now()
	for i := range batch.Runs {
		oldest = min(oldest, batch.Runs[i].Arrival)
	}
	call := sinks.Call{Due: time.Now().Add(oldest + l.Deadline() - l.clock.Now()), Deadline: l.Deadline(), Unclaimed: l.noteUnclaimed}
	if c := &l.config; !c.Rejects && !c.Spools && !c.DryRun && c.Policy != ratecontrol.Paper {
		call.Backlog, call.Copes = int(l.Pending()), l.setCoping
	}
	var mu sync.Mutex
	var results []Result
	if l.config.Results != nil {
		call.Result = func(record int, json []byte) {
			mu.Lock()
			defer mu.Unlock()
			results = append(results, Result{record, json})
		}
	}
	err := panics.Guard(func() error { return l.config.Processor.Process(sinks.WithCall(ctx, call), batch) })
	failed, inPart := errors.AsType[sinks.Partial](err)
	if len(results) == 0 || err != nil && !inPart {
		return err
	}
	results = slices.DeleteFunc(results, func(r Result) bool { return failed[r.Record] != nil })
	slices.SortStableFunc(results, func(a, b Result) int { return cmp.Compare(a.Record, b.Record) })
	if cause := l.config.Results(l.ctx, batch, results); cause != nil {
		return fmt.Errorf("%w: the results could not be kept: %w", sinks.ErrUnavailable, cause)
	}
	return err
}

func (l *Lane) noteUnclaimed() {
	l.unclaimed.Do(func() {
		l.config.Log.Info().Str("lane", l.Name()).Msg("the job answers with JSON that nothing takes; --results STREAM makes it the records of a stream")
	})
}

func (l *Lane) setCoping(copes bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dispatcher.SetCoping(copes)
}
