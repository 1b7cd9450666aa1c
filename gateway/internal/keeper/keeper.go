// Package keeper passes records that are shed, or leave the history, to a processor of their own, without ever holding their lane up.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/panics"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	batchBytes, batchRecords = 1 << 20, 1 << 14
	retryPause               = time.Second
	closeGrace               = 2 * time.Second
)

// Counts are in records.
type Counts struct{ Written, Dropped, Pending uint64 }

// Keeper queues records in memory of its own, and drops those that do not fit or are refused.
type Keeper struct {
	processor sinks.Processor
	failed    func(error)
	cancel    context.CancelFunc
	wake      chan struct{}
	done      chan struct{}
	progress  chan struct{}

	mu     sync.Mutex
	pool   *ringbuf.Pool
	ring   *ringbuf.Ring
	seq    uint64
	counts Counts
}

// Start starts a keeper that queues up to queueBytes.
func Start(processor sinks.Processor, queueBytes int, failed func(error)) *Keeper {
	ctx, cancel := context.WithCancel(context.Background())
	k := &Keeper{processor: processor, failed: failed, cancel: cancel, wake: make(chan struct{}, 1), done: make(chan struct{})}
	k.pool, k.progress = ringbuf.NewPool(queueBytes), make(chan struct{}, 1)
	k.ring = ringbuf.New(k.pool, ringbuf.WindowLimit{})
	go k.run(ctx)
	return k
}

// Keep copies a run's bytes into the queue.
func (k *Keeper) Keep(run ringbuf.Run) { k.KeepWhole(ringbuf.Run{Lines: run.Lines, Count: run.Count}) }

// KeepWhole is Keep with the run's arrival time and weight.
func (k *Keeper) KeepWhole(run ringbuf.Run) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.counts.Dropped += uint64(run.Count - k.enqueue(run))
}

// Offer is KeepWhole for records that can wait. It drops none, says how many
// it took, and leaves half the queue to those that cannot.
func (k *Keeper) Offer(run ringbuf.Run) (records int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if usage := k.ring.Usage(); k.counts.Pending > 0 && usage.HeldBytes-usage.SpareBytes+len(run.Lines) > k.pool.LimitBytes()/2 {
		return 0
	}
	return k.enqueue(run)
}

// Progress is ready when a batch has been written, so that an Offer is worth repeating.
func (k *Keeper) Progress() <-chan struct{} { return k.progress }

func (k *Keeper) enqueue(run ringbuf.Run) (records int) {
	run.Seq = k.seq
	records = run.Count - k.ring.Append(run).Count
	k.seq, k.counts.Pending = k.seq+uint64(records), k.counts.Pending+uint64(records)
	signal(k.wake)
	return records
}

func signal(ready chan struct{}) {
	select {
	case ready <- struct{}{}:
	default:
	}
}

func (k *Keeper) run(ctx context.Context) {
	defer close(k.done)
	var batch ringbuf.Batch
	limit := batchRecords
	if limiter, ok := k.processor.(sinks.BatchLimiter); ok && limiter.MaxBatchRecords() > 0 {
		limit = limiter.MaxBatchRecords()
	}
	for range k.wake {
		for ctx.Err() == nil && k.take(&batch, limit) {
			switch err := panics.Guard(func() error { return k.processor.Process(ctx, &batch) }); {
			case err == nil:
				k.settle(&batch, &k.counts.Written)
			case errors.Is(err, sinks.ErrTooLarge) && batch.Len() > 1:
				limit = batch.Len() / 2
				k.requeue(&batch)
			case errors.Is(err, sinks.ErrTooLarge) || errors.Is(err, sinks.ErrRefused):
				k.settle(&batch, &k.counts.Dropped)
				k.failed(fmt.Errorf("the records are dropped: %w", err))
			default:
				k.requeue(&batch)
				k.failed(fmt.Errorf("retrying: %w", err))
				select {
				case <-ctx.Done():
				case <-time.After(retryPause):
				}
			}
		}
	}
}

func (k *Keeper) take(batch *ringbuf.Batch, records int) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ring.Take(batch, records, batchBytes); len(batch.Runs) > 0 {
		return true
	}
	k.ring.Compact()
	k.ring.Shrink(0)
	k.pool.Trim()
	return false
}

func (k *Keeper) requeue(batch *ringbuf.Batch) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ring.Requeue(batch)
}

func (k *Keeper) settle(batch *ringbuf.Batch, count *uint64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	*count, k.counts.Pending = *count+uint64(batch.Len()), k.counts.Pending-uint64(batch.Len())
	k.ring.Release(batch)
	k.ring.Shrink(0) // a large record cannot use the ring's spare segments
	signal(k.progress)
}

// Counts reads the counts.
func (k *Keeper) Counts() Counts {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.counts
}

// Close waits a moment for the queue to be written, and closes the processor. Keep must not follow it.
func (k *Keeper) Close() error {
	defer k.cancel()
	close(k.wake)
	select {
	case <-k.done:
	case <-time.After(closeGrace):
		return nil // what is left stays pending
	}
	if closer, ok := k.processor.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
