package journal

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

const reserveName = "reserve"

// Reserve is a file that holds room on the disk for what frees room: notes, checkpoints and a new segment.
// Journals that share it take no records while it is short. A nil Reserve holds nothing.
type Reserve struct {
	disk FS
	path string

	mu          sync.Mutex
	wantedBytes int64
	borrowers   int
	short       atomic.Pointer[error] // nil while it is whole
}

var errLent = errors.New("the disk is full")

// NewReserve touches no file. disk may be nil.
func NewReserve(disk FS, dir string) *Reserve {
	return &Reserve{disk: orReal(disk), path: filepath.Join(dir, reserveName)}
}

// Keep makes it hold at least so much from now on.
func (r *Reserve) Keep(bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if bytes > r.wantedBytes {
		r.wantedBytes = bytes + bytes/4 // so that a growing state does not extend it each time
		r.fill()
	}
}

// check says why it is not whole, after trying to make it so.
func (r *Reserve) check() error {
	if r == nil || r.short.Load() == nil {
		return nil
	}
	if r.mu.TryLock() {
		r.fill()
		r.mu.Unlock()
	}
	if cause := r.short.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (r *Reserve) fill() {
	if r.borrowers > 0 {
		return
	}
	err := r.resize(func(file File, size int64) error {
		noise := io.LimitReader(rand.NewChaCha8([32]byte{}), r.wantedBytes-size) // a file system may compress zeros
		written, err := io.Copy(io.NewOffsetWriter(file, size), noise)
		return errors.Join(err, file.Truncate(min(size+written, r.wantedBytes)))
	})
	if err != nil {
		r.short.Store(&err)
	} else {
		r.short.Store(nil)
	}
}

func (r *Reserve) resize(change func(file File, size int64) error) error {
	file, err := r.disk.Open(r.path, os.O_WRONLY|os.O_CREATE)
	if err != nil {
		return err
	}
	size, err := file.Size()
	if err == nil {
		err = change(file, size)
	}
	return errors.Join(err, file.Close())
}

// spend runs write, and if that fails, again with so many bytes of the reserve set free.
func (r *Reserve) spend(bytes int64, write func() error) error {
	err := write()
	if r == nil || err == nil || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	r.mu.Lock()
	r.borrowers++
	r.short.Store(&errLent)
	_ = r.resize(func(file File, size int64) error { return file.Truncate(max(size-bytes, 0)) }) // write tells whether it helped
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.borrowers--
		r.fill()
	}()
	return write()
}
