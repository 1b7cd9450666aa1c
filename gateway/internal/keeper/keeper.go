// Package keeper passes shed records to a processor of their own, without ever holding their lane up.
package keeper

import (
	"context"
	"io"
	"math"
	"sync"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

const (
	batchBytes = 1 << 20
	retryPause = time.Second
	closeGrace = 2 * time.Second
)

// Counts are in records.
type Counts struct{ Written, Dropped, Pending uint64 }

// Keeper queues records in memory of its own, and drops those that do not fit.
type Keeper struct {
	processor sinks.Processor
	failed    func(error)
	cancel    context.CancelFunc
	wake      chan struct{}
	done      chan struct{}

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
	k.pool = ringbuf.NewPool(queueBytes)
	k.ring = ringbuf.New(k.pool, ringbuf.WindowLimit{})
	go k.run(ctx)
	return k
}

// Keep copies a run into the queue.
func (k *Keeper) Keep(run ringbuf.Run) {
	k.mu.Lock()
	defer k.mu.Unlock()
	dropped := k.ring.Append(ringbuf.Run{Lines: run.Lines, Count: run.Count, Seq: k.seq}).Count
	k.seq += uint64(run.Count - dropped)
	k.counts.Dropped, k.counts.Pending = k.counts.Dropped+uint64(dropped), k.counts.Pending+uint64(run.Count-dropped)
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *Keeper) run(ctx context.Context) {
	defer close(k.done)
	var batch ringbuf.Batch
	for range k.wake {
		for ctx.Err() == nil && k.take(&batch) {
			err := k.processor.Process(ctx, &batch)
			if k.settle(&batch, err); err != nil {
				k.failed(err)
				select {
				case <-ctx.Done():
				case <-time.After(retryPause):
				}
			}
		}
	}
}

func (k *Keeper) take(batch *ringbuf.Batch) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ring.Take(batch, math.MaxInt, batchBytes); len(batch.Runs) > 0 {
		return true
	}
	k.ring.Shrink(0)
	k.pool.Trim()
	return false
}

func (k *Keeper) settle(batch *ringbuf.Batch, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err != nil {
		k.ring.Requeue(batch)
		return
	}
	k.counts.Written, k.counts.Pending = k.counts.Written+uint64(batch.Len()), k.counts.Pending-uint64(batch.Len())
	k.ring.Release(batch)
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
