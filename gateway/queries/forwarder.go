package queries

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	batchRows                = 10_000
	firstPause, longestPause = 50 * time.Millisecond, 5 * time.Second
	longestAskedPause        = time.Minute
	flushGrace, cancelGrace  = 2 * time.Second, 500 * time.Millisecond
)

// forwarder feeds a sink from a query's kept results, one call at a time.
type forwarder struct {
	results     *Results
	sink        sinks.Processor
	options     Options
	log         zerolog.Logger
	cancel      context.CancelFunc
	hurry, done chan struct{}
	suspended   chan struct{} // closed when no more rows will come, though the query has not ended
	close       func() error

	mu     sync.Mutex
	counts SinkStatus
}

func startForwarder(results *Results, sink sinks.Processor, options Options, log zerolog.Logger) *forwarder {
	ctx, cancel := context.WithCancel(context.Background())
	f := &forwarder{results: results, sink: sink, options: options, log: log, cancel: cancel, hurry: make(chan struct{}, 1), done: make(chan struct{})}
	f.suspended, f.close = make(chan struct{}), sync.OnceValue(f.flushAndClose)
	go f.run(ctx)
	return f
}

func (f *forwarder) run(ctx context.Context) {
	defer close(f.done)
	limit, pause := batchRows, firstPause
	if limiter, ok := f.sink.(sinks.BatchLimiter); ok && limiter.MaxBatchRecords() > 0 {
		limit = limiter.MaxBatchRecords()
	}
	failures, losses := web.Occasional(f.log), web.Occasional(f.log)
	for ctx.Err() == nil {
		page := f.results.Read(f.status().cursor(), limit)
		if page.Missed > 0 {
			f.count(&f.counts.Missed, page.Missed)
			losses.Error().Uint64("rows", page.Missed).Msg("the query's sink is too far behind, and missed rows that are no longer kept")
		}
		rows := len(page.Rows)
		if rows == 0 {
			if page.State != Running {
				return
			}
			select {
			case <-page.Changed:
			case <-f.suspended:
				if len(f.results.Read(page.Cursor, 1).Rows) == 0 {
					return
				}
			case <-ctx.Done():
			}
			continue
		}
		switch err := f.send(ctx, page); {
		case err == nil:
			f.count(&f.counts.Sent, uint64(rows))
			pause = firstPause
		case errors.Is(err, sinks.ErrTooLarge) && rows > 1:
			limit = rows / 2
		case errors.Is(err, sinks.ErrTooLarge) || errors.Is(err, sinks.ErrRefused):
			f.count(&f.counts.Refused, uint64(rows))
			losses.Error().Err(err).Int("rows", rows).Msg("the query's sink refused rows")
		default:
			failures.Warn().Err(err).Msg("the query's sink failed; retrying")
			f.wait(ctx, pause, err)
			pause = min(2*pause, longestPause)
		}
	}
}

func (f *forwarder) wait(ctx context.Context, pause time.Duration, cause error) {
	if asked, ok := errors.AsType[*sinks.RetryAfter](cause); ok {
		pause = max(pause, min(asked.Wait, longestAskedPause))
	}
	select {
	case <-time.After(pause):
	case <-f.hurry:
	case <-ctx.Done():
	}
}

func (f *forwarder) send(ctx context.Context, page Page) error {
	ctx, cancel := context.WithTimeout(ctx, f.options.SinkTimeout)
	defer cancel()
	return panics.Guard(func() error {
		if reader, ok := f.sink.(sinks.WindowReader); ok {
			reader.SeeWindow(f.windowBefore(page.Cursor - uint64(len(page.Rows))))
		}
		return f.sink.Process(ctx, &ringbuf.Batch{Runs: []ringbuf.Run{runOf(page)}})
	})
}

func (f *forwarder) windowBefore(end uint64) sinks.Window {
	window := sinks.Window{Records: new(ringbuf.Batch), Size: f.options.RingWindow, Step: f.options.RingStep}
	for cursor := end - min(end, uint64(window.Size)); cursor < end; {
		page := f.results.Read(cursor, int(end-cursor))
		if page.Missed > 0 {
			window.Records.Runs, cursor = nil, cursor+page.Missed
			continue
		}
		window.Records.Runs, cursor = append(window.Records.Runs, runOf(page)), page.Cursor
	}
	return window
}

func runOf(page Page) ringbuf.Run {
	return ringbuf.Run{
		Lines: bytes.Join(page.Rows, nil), Count: len(page.Rows), Seq: page.Cursor - uint64(len(page.Rows)),
		Arrival: time.Duration(time.Now().UnixNano()), Weight: 1,
	}
}

func (f *forwarder) count(counter *uint64, rows uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*counter += rows
}

func (f *forwarder) status() SinkStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counts
}

// flushAndClose follows the end of the query.
func (f *forwarder) flushAndClose() error {
	f.hurry <- struct{}{}
	giveUp := time.AfterFunc(flushGrace, f.cancel)
	defer giveUp.Stop()
	defer f.cancel()
	defer f.logUnsent()
	select {
	case <-f.done:
	case <-time.After(flushGrace + cancelGrace):
		return nil // closing a sink in the middle of a call would not be safe
	}
	if closer, ok := f.sink.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (f *forwarder) logUnsent() {
	var query Status
	f.results.describe(&query)
	if sent := f.status().Sent; sent < query.Rows {
		f.log.Error().Uint64("rows", query.Rows).Uint64("sent", sent).Msg("the query's sink did not get all rows")
	}
}

func closeSinks(entries ...*entry) error {
	var forwarders []*forwarder
	for _, e := range entries {
		forwarders = append(forwarders, e.forwarders...)
	}
	failures := make([]error, len(forwarders))
	var closing sync.WaitGroup
	for i, f := range forwarders {
		closing.Go(func() { failures[i] = f.close() })
	}
	closing.Wait()
	return errors.Join(failures...)
}
