package fakedisk

import (
	"bytes"
	"math/rand/v2"
)

type inode struct {
	data, durable []byte
	cleanBytes    int // the next sync writes from here on
}

func resized(data []byte, size int) []byte {
	return append(data[:min(size, len(data))], make([]byte, max(size-len(data), 0))...)
}

func (n *inode) resize(size int) {
	n.data, n.cleanBytes = resized(n.data, size), min(n.cleanBytes, size)
}

func (n *inode) afterCrash(random *rand.Rand) []byte {
	dirty := bytes.Clone(n.data[n.cleanBytes:])
	switch random.IntN(4) {
	case 0:
		return bytes.Clone(n.durable)
	case 1:
		dirty = dirty[:random.IntN(len(dirty)+1)]
	case 2: // later blocks reached the disk before earlier ones
		start := random.IntN(len(dirty) + 1)
		clear(dirty[start : start+random.IntN(len(dirty)-start+1)])
	}
	return append(resized(bytes.Clone(n.durable), n.cleanBytes), dirty...)
}

type file struct {
	disk *Disk
	node *inode
	path string
}

func (f *file) ReadAt(into []byte, offset int64) (n int, err error) {
	err = f.disk.do(Read, f.path, func() (err error) {
		n, err = bytes.NewReader(f.node.data).ReadAt(into, offset)
		return err
	})
	return n, err
}

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	err := f.disk.admit(Write, f.path)
	if err != nil {
		data = data[:f.disk.random.IntN(len(data)+1)]
	}
	if room := max(len(f.node.data)+f.disk.freeBytes()-int(offset), 0); room < len(data) {
		if data, err = data[:room], ErrFull; room == 0 {
			return 0, err
		}
	}
	f.node.resize(max(len(f.node.data), int(offset)+len(data)))
	f.node.cleanBytes = min(f.node.cleanBytes, int(offset))
	return copy(f.node.data[offset:], data), err
}

// Sync, when it fails, marks the bytes clean as Linux does: a second sync does not save them.
func (f *file) Sync() error {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	n, err := f.node, f.disk.admit(Sync, f.path)
	if err == nil || f.disk.random.IntN(2) == 0 {
		n.durable = append(resized(n.durable, n.cleanBytes), n.data[n.cleanBytes:]...)
	}
	n.cleanBytes = len(n.data)
	return err
}

func (f *file) Size() (size int64, err error) {
	err = f.disk.do(Size, f.path, func() error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.disk.do(Truncate, f.path, func() error {
		f.node.resize(int(size))
		return nil
	})
}

func (f *file) Close() error { return nil }
