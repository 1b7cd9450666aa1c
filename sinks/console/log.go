package console

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

const (
	maxQueuedBytes = 1 << 20
	flushPatience  = time.Second
)

// Queue is a writer of lines that never waits.
type Queue struct {
	to func() io.Writer

	mu      sync.Mutex
	queued  []byte
	writing bool
	dropped uint64
}

// Log is the queue of standard error.
var Log = &Queue{to: sync.OnceValue(standardError)}

// standardError takes turns with standard output if the two lead to one place.
func standardError() io.Writer {
	out, outErr := os.Stdout.Stat()
	log, logErr := os.Stderr.Stat()
	if outErr == nil && logErr == nil && os.SameFile(out, log) {
		return &turn{&stdout, os.Stderr}
	}
	return os.Stderr
}

// Write takes whole lines, and never fails.
func (q *Queue) Write(lines []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.queued) > 0 && len(q.queued)+len(lines) > maxQueuedBytes {
		q.dropped += uint64(max(bytes.Count(lines, []byte("\n")), 1))
		return len(lines), nil
	}
	q.queued = append(q.queued, lines...)
	if !bytes.HasSuffix(lines, []byte("\n")) {
		q.queued = append(q.queued, '\n')
	}
	if !q.writing {
		q.writing = true
		go q.drain()
	}
	return len(lines), nil
}

func (q *Queue) drain() {
	for {
		q.mu.Lock()
		lines := q.queued
		q.queued, q.writing = nil, len(lines) > 0
		q.mu.Unlock()
		if len(lines) == 0 {
			return
		}
		if n, err := q.to().Write(lines); err != nil {
			q.mu.Lock()
			q.dropped += uint64(bytes.Count(lines[n:], []byte("\n")))
			q.mu.Unlock()
		}
	}
}

// Dropped is how many lines were not written.
func (q *Queue) Dropped() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

// Flush gives the reader a second to take what is queued.
func (q *Queue) Flush() {
	for giveUp := time.Now().Add(flushPatience); q.busy() && time.Now().Before(giveUp); {
		time.Sleep(time.Millisecond)
	}
}

func (q *Queue) busy() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.writing
}
