package journal

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

const (
	segmentNameFormat = "%016x-%016x.seg"
	damagedFolder     = "damaged"
	markStrideBytes   = 64 << 10
)

// segment is one file of the log. Its name repeats its header, so it can be read without one.
type segment struct {
	path     string
	base     Position
	firstSeq uint64       // no record in it is lower, and none in an earlier segment is as high
	size     atomic.Int64 // durable bytes; what the file holds beyond them is not in the log

	damaged, copied atomic.Bool

	mu    sync.Mutex
	marks []mark // a sparse index, filled by whoever passes
}

type mark struct {
	seq    uint64
	offset int64
}

func newSegment(dir string, base Position, firstSeq uint64) *segment {
	return &segment{path: filepath.Join(dir, fmt.Sprintf(segmentNameFormat, base, firstSeq)), base: base, firstSeq: firstSeq}
}

func (s *segment) end() Position { return s.base + Position(s.size.Load()) }

func (s *segment) remember(m mark) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.marks) == 0 || m.offset >= s.marks[len(s.marks)-1].offset+markStrideBytes {
		s.marks = append(s.marks, m)
	}
}

// offsetBefore gives the start of a frame that is not later than the one holding seq.
func (s *segment) offsetBefore(seq uint64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := sort.Search(len(s.marks), func(i int) bool { return s.marks[i].seq > seq }); i > 0 {
		return s.marks[i-1].offset
	}
	return fileHeaderBytes
}

// setAside counts, logs and copies a damaged segment, once. The original stays in use.
func (j *Journal) setAside(seg *segment, offset int64, what string) {
	if seg.damaged.Swap(true) {
		return
	}
	j.damaged.Add(1)
	err := j.copyToDamaged(seg.path)
	seg.copied.Store(err == nil)
	j.log.Error().Str("file", seg.path).Int64("offset", offset).Str("found", what).AnErr("copy_error", err).
		Msg("a journal segment is damaged; its good frames stay in use and the file is kept in damaged/: check the disk")
}

func (j *Journal) copyToDamaged(path string) error {
	folder, name := filepath.Join(j.dir, damagedFolder), filepath.Base(path)
	if err := j.disk.MkdirAll(folder); err != nil {
		return err
	}
	if names, err := j.disk.List(folder); err != nil || slices.Contains(names, name) {
		return err
	}
	file, size, err := openToRead(j.disk, path)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeAtomically(j.disk, filepath.Join(folder, name), copyOf(io.NewSectionReader(file, 0, size)))
}

func (j *Journal) moveToDamaged(path, name string) error {
	folder := filepath.Join(j.dir, damagedFolder)
	if err := j.disk.MkdirAll(folder); err != nil {
		return err
	}
	if err := j.disk.Rename(path, filepath.Join(folder, name)); err != nil {
		return err
	}
	return j.disk.SyncDir(folder)
}
