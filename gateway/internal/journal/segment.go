package journal

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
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
	readAheadBytes    = 64 << 10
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

// scanner walks over a segment's good frames. It keeps no file open, so it never holds up a deletion.
type scanner struct {
	journal     *Journal
	segment     *segment
	offset      int64 // after the last good frame
	window      []byte
	windowStart int64
}

func (s *scanner) seek(seg *segment, offset int64) {
	if seg != s.segment {
		s.segment, s.window = seg, s.window[:0]
	}
	s.offset = offset
}

// load returns at least n bytes from offset, which the caller knows to lie below limit.
func (s *scanner) load(offset, n, limit int64) ([]byte, error) {
	var have []byte
	if skip := offset - s.windowStart; skip >= 0 && skip <= int64(len(s.window)) {
		have = s.window[skip:]
	}
	if int64(len(have)) >= n {
		return have, nil
	}
	file, err := s.journal.disk.Open(s.segment.path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	want := int(min(max(n, readAheadBytes), limit-offset))
	s.window, s.windowStart = slices.Grow(append(s.window[:0], have...), want-len(have)), offset
	if got, err := file.ReadAt(s.window[len(have):want], offset+int64(len(have))); got < want-len(have) {
		return nil, fmt.Errorf("reading %s: %w", s.segment.path, err)
	}
	s.window = s.window[:want]
	return s.window, nil
}

// next returns the next good frame below limit and its offset, or io.EOF itself. Bad bytes before
// a good frame are reported as damage; bad bytes at the end are left for the caller to judge.
func (s *scanner) next(limit int64) (frame, int64, error) {
	for at := s.offset; at+frameHeaderBytes <= limit; {
		data, err := s.load(at, frameHeaderBytes, limit)
		if err != nil {
			return frame{}, 0, err
		}
		f, payloadBytes, payloadSum, ok := parseFrameHeader(data, s.segment.base+Position(at))
		if !ok {
			if i := bytes.IndexByte(data[1:], frameMarker[0]); i >= 0 {
				at += int64(i) + 1
			} else {
				at += int64(len(data))
			}
			continue
		}
		frameBytes := frameHeaderBytes + payloadBytes
		if at+frameBytes > limit {
			break
		}
		if data, err = s.load(at, frameBytes, limit); err != nil {
			return frame{}, 0, err
		}
		if f.payload = data[frameHeaderBytes:frameBytes:frameBytes]; checksum(f.payload) != payloadSum {
			at += frameBytes
			continue
		}
		if at != s.offset {
			s.journal.setAside(s.segment, s.offset, "a bad frame with good ones after it")
		}
		s.segment.remember(mark{f.seq, at})
		s.offset = at + frameBytes
		return f, at, nil
	}
	return frame{}, 0, io.EOF
}

// nextDurable is next for bytes that were synced, where a bad end is damage too.
func (s *scanner) nextDurable(limit int64) (frame, int64, error) {
	f, at, err := s.next(limit)
	if atEnd(err) && s.offset < limit {
		s.journal.setAside(s.segment, s.offset, "a bad frame at the end of the synced bytes")
		s.offset = limit
	}
	return f, at, err
}

func atEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // a wrapped EOF is a file that shrank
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
	return writeAtomically(context.Background(), j.disk, filepath.Join(folder, name), io.NewSectionReader(file, 0, size))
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
