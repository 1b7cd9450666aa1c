package ringbuf

import (
	"bytes"
	"iter"
	"time"
)

// Batch is records on loan from a ring, oldest first. Its bytes are read-only,
// and valid until the batch goes back through Confirm, Requeue or Release.
type Batch struct {
	Runs []Run
}

// Record is one record of a batch.
type Record struct {
	Data    []byte // without the newline
	Seq     uint64
	Arrival time.Duration
	Weight  float64
	Origin  uint64
}

// Len is the number of records.
func (b *Batch) Len() (records int) {
	for i := range b.Runs {
		records += b.Runs[i].Count
	}
	return records
}

// Bytes is the size of the records with their newlines.
func (b *Batch) Bytes() (size int) {
	for i := range b.Runs {
		size += len(b.Runs[i].Lines)
	}
	return size
}

// Records yields each record.
func (b *Batch) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for i := range b.Runs {
			run := &b.Runs[i]
			record := Record{Seq: run.Seq, Arrival: run.Arrival, Weight: run.Weight, Origin: run.Origin}
			for rest := run.Lines; len(rest) > 0; record.Seq++ {
				end := bytes.IndexByte(rest, '\n')
				record.Data, rest = rest[:end:end], rest[end+1:]
				if !yield(record) {
					return
				}
			}
		}
	}
}

// Cut takes the first n records out of the batch. Each part goes back to the ring by itself.
func (b *Batch) Cut(n int) (head Batch) {
	for n > 0 && len(b.Runs) > 0 {
		first, rest := b.Runs[0].Cut(n)
		head.Runs, n = append(head.Runs, first), n-first.Count
		if b.Runs[0] = rest; rest.Count == 0 {
			b.Runs = b.Runs[1:]
		}
	}
	return head
}

func (b *Batch) reset() {
	clear(b.Runs)
	b.Runs = b.Runs[:0]
}
