package store

import (
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// schemaLife is for records that carry a broker's older times.
const schemaLife = 2 * time.Second

// Schema keeps what has been read of a table. It is good only for records that arrived before that, so none meets columns older than itself.
type Schema[T any] struct{ last atomic.Pointer[reading[T]] }

type reading[T any] struct {
	table *T
	at    time.Time
}

// For gives the table for a batch, and reads it if need be.
func (s *Schema[T]) For(batch *ringbuf.Batch, read func() (*T, error)) (*T, error) {
	const grain = 10 * time.Millisecond // arrival times are rounded down
	var newest time.Duration
	for i := range batch.Runs {
		newest = max(newest, batch.Runs[i].Arrival)
	}
	if last := s.last.Load(); last != nil && time.Since(last.at) < schemaLife && last.at.UnixNano() > int64(newest+grain) {
		return last.table, nil
	}
	at := time.Now()
	table, err := read()
	if err == nil {
		s.last.Store(&reading[T]{table, at})
	}
	return table, err
}

// Forget follows a failure that a change of the table may have caused.
func (s *Schema[T]) Forget() { s.last.Store(nil) }
