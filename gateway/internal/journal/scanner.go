package journal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// A frame can be as large as a request, so it is read in pieces.
const readAheadBytes, readPieceBytes = 64 << 10, 256 << 10

// errShrunk is damage to a file in use.
var errShrunk = errors.New("the file has been cut short")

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
	got, err := file.ReadAt(s.window[len(have):want], offset+int64(len(have)))
	if s.window = s.window[:len(have)+got]; int64(len(s.window)) >= n {
		return s.window, nil
	}
	if errors.Is(err, io.EOF) {
		s.journal.setAside(s.segment, offset, errShrunk.Error())
		err = errShrunk
	}
	return nil, fmt.Errorf("reading %s: %w", s.segment.path, err)
}

func (s *scanner) checksum(offset, end, limit int64) (sum uint32, _ error) {
	for offset < end {
		size := min(end-offset, readPieceBytes)
		data, err := s.load(offset, size, limit)
		if err != nil {
			return 0, err
		}
		sum, offset = crc32.Update(sum, castagnoli, data[:size]), offset+size
	}
	return sum, nil
}

// next returns the next good frame below limit and its offset, or io.EOF. Bad bytes before
// a good frame are reported as damage; bad bytes at the end are left for the caller to judge.
func (s *scanner) next(limit int64) (frame, int64, error) {
	for at := s.offset; at+frameHeaderBytes <= limit; {
		data, err := s.load(at, frameHeaderBytes, limit)
		if err != nil {
			return frame{}, 0, err
		}
		f, ok := parseFrameHeader(data, s.segment.base+Position(at))
		if !ok {
			if i := bytes.IndexByte(data[1:], frameMarker[0]); i >= 0 {
				at += int64(i) + 1
			} else {
				at += int64(len(data))
			}
			continue
		}
		frameBytes := frameHeaderBytes + f.payloadBytes
		if at+frameBytes > limit {
			break
		}
		sum, err := s.checksum(at+frameHeaderBytes, at+frameBytes, limit)
		if err != nil {
			return frame{}, 0, err
		}
		if sum != f.payloadSum {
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
	return errors.Is(err, io.EOF)
}
