// Package fakedisk is a seeded journal.FS in memory, for tests. It keeps only what a real disk
// promises: at a crash, unsynced bytes and folder entries are kept, dropped or torn at random.
package fakedisk

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tidegate/tidegate/gateway/internal/journal"
)

// The errors of the disk itself.
var (
	ErrInjected = errors.New("injected disk failure")
	ErrFull     = errors.New("no space left on the disk")
	ErrCrashed  = errors.New("the disk has lost power")
)

// Op is a kind of call.
type Op string

// The calls that can fail.
const (
	Mkdir    Op = "mkdir"
	List     Op = "list"
	Open     Op = "open"
	Rename   Op = "rename"
	Remove   Op = "remove"
	SyncDir  Op = "syncdir"
	Read     Op = "read"
	Write    Op = "write"
	Size     Op = "size"
	Truncate Op = "truncate"
	Sync     Op = "sync"
)

// Call describes a call that is about to run.
type Call struct {
	Number int // from 1
	Op     Op
	Path   string
}

// Disk is safe for concurrent use.
type Disk struct {
	mu            sync.Mutex
	random        *rand.Rand
	names, synced map[string]*inode
	calls         int
	fail          func(Call) error
	crashed       bool
	capacityBytes int // 0 for no limit
}

// New returns an empty disk.
func New(seed uint64) *Disk {
	return &Disk{random: rand.New(rand.NewPCG(seed, 0)), names: map[string]*inode{}, synced: map[string]*inode{}}
}

// FailWhen makes every call fail for which fail, which must not use the disk, returns an error.
// A failing write is torn. Nil heals the disk.
func (d *Disk) FailWhen(fail func(Call) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fail = fail
}

// FailCalls makes count calls fail, starting with the nth (from 1) in the disk's life.
func (d *Disk) FailCalls(nth, count int) {
	d.FailWhen(func(call Call) error {
		if call.Number >= nth && call.Number-nth < count {
			return ErrInjected
		}
		return nil
	})
}

// SetCapacity makes writes fail that would grow the files beyond so many bytes in all.
func (d *Disk) SetCapacity(bytes int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacityBytes = bytes
}

func (d *Disk) freeBytes() int {
	free := cmp.Or(d.capacityBytes, math.MaxInt/2)
	for _, node := range d.names {
		free -= len(node.data)
	}
	return max(free, 0)
}

// Calls counts the calls so far.
func (d *Disk) Calls() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.calls
}

// Crash cuts the power and returns the disk as the next boot finds it.
// Every later call on d fails, so whatever still runs on it can do no harm.
func (d *Disk) Crash() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashed = true
	next := New(d.random.Uint64())
	next.capacityBytes = d.capacityBytes
	all := maps.Clone(d.synced)
	maps.Copy(all, d.names)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		node := d.synced[path]
		if d.random.IntN(2) == 0 {
			node = d.names[path]
		}
		if node != nil {
			next.put(path, node.afterCrash(d.random))
		}
	}
	return next
}

func (d *Disk) put(path string, content []byte) {
	node := &inode{data: content, durable: bytes.Clone(content), cleanBytes: len(content)}
	d.names[path], d.synced[path] = node, node
}

// Put stores a file durably, as damage or a fixture.
func (d *Disk) Put(path string, content []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.put(filepath.Clean(path), bytes.Clone(content))
}

// Get returns a copy of a file, or nil.
func (d *Disk) Get(path string) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	if node := d.names[filepath.Clean(path)]; node != nil {
		return bytes.Clone(node.data)
	}
	return nil
}

// do runs one call under the lock, unless it is to fail.
func (d *Disk) do(op Op, path string, run func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.admit(op, path); err != nil {
		return err
	}
	return run()
}

func (d *Disk) admit(op Op, path string) error {
	d.calls++
	if d.crashed {
		return ErrCrashed
	}
	if d.fail != nil {
		return d.fail(Call{d.calls, op, path})
	}
	return nil
}

// MkdirAll can only fail: every folder exists.
func (d *Disk) MkdirAll(dir string) error { return d.do(Mkdir, dir, func() error { return nil }) }

// List returns the sorted names of the files in dir.
func (d *Disk) List(dir string) (names []string, err error) {
	err = d.do(List, dir, func() error {
		for path := range d.names {
			if filepath.Dir(path) == filepath.Clean(dir) {
				names = append(names, filepath.Base(path))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// Open heeds os.O_CREATE and os.O_TRUNC.
func (d *Disk) Open(path string, flag int) (opened journal.File, err error) {
	err = d.do(Open, path, func() error {
		if d.names[path] == nil {
			if flag&os.O_CREATE == 0 {
				return fs.ErrNotExist
			}
			d.names[path] = &inode{}
		}
		if flag&os.O_TRUNC != 0 {
			d.names[path].resize(0)
		}
		opened = &file{d, d.names[path], path}
		return nil
	})
	return opened, err
}

// Rename replaces to.
func (d *Disk) Rename(from, to string) error {
	return d.do(Rename, from, func() error {
		if d.names[from] == nil {
			return fs.ErrNotExist
		}
		d.names[to] = d.names[from]
		delete(d.names, from)
		return nil
	})
}

// Remove deletes a name.
func (d *Disk) Remove(path string) error {
	return d.do(Remove, path, func() error {
		if d.names[path] == nil {
			return fs.ErrNotExist
		}
		delete(d.names, path)
		return nil
	})
}

// SyncDir makes the names in dir durable.
func (d *Disk) SyncDir(dir string) error {
	return d.do(SyncDir, dir, func() error {
		inside := func(path string, _ *inode) bool { return filepath.Dir(path) == filepath.Clean(dir) }
		maps.DeleteFunc(d.synced, inside)
		for path, node := range d.names {
			if inside(path, node) {
				d.synced[path] = node
			}
		}
		return nil
	})
}
