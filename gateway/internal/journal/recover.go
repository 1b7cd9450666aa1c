package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// recoverLog finds the segments and the end of the log. It leaves them all sealed and needs no free space.
func (j *Journal) recoverLog() error {
	names, err := j.disk.List(j.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		stem, temporary := strings.CutSuffix(name, tempSuffix)
		seg := j.segmentNamed(stem)
		switch {
		case temporary && (seg != nil || isCheckpoint(stem)):
			err = j.disk.Remove(filepath.Join(j.dir, name))
		case seg != nil:
			j.segments = append(j.segments, seg)
			err = j.checkHeader(seg)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	markedEnd, markedSeq, err := j.markedEnd()
	if err != nil {
		return fmt.Errorf("%s: %w", endName, err)
	}
	for i, seg := range j.segments {
		if i == len(j.segments)-1 {
			if err := j.recoverTail(seg, markedEnd); err != nil {
				return err
			}
		} else if next := j.segments[i+1]; seg.end() < next.base {
			j.setAside(seg, seg.size.Load(), "bytes are missing between this segment and the next")
		} else {
			seg.size.Store(int64(next.base - seg.base))
		}
		j.bytes.Add(seg.size.Load())
	}
	if markedSeq > j.NextSeq() {
		j.log.Error().Uint64("bytes", uint64(markedEnd-min(j.end, markedEnd))).Msg("the journal has lost its last records; those that were pending count as damaged: check the disk")
		j.damaged.Store(max(j.damaged.Load(), 1))
		j.nextSeq.Store(markedSeq)
	}
	j.end = max(j.end, markedEnd)
	j.position.Store(uint64(j.end))
	return j.disk.SyncDir(j.dir)
}

func (j *Journal) segmentNamed(name string) *segment {
	var base, firstSeq uint64
	if _, err := fmt.Sscanf(name, segmentNameFormat, &base, &firstSeq); err != nil {
		return nil
	}
	if seg := newSegment(j.dir, Position(base), firstSeq); filepath.Base(seg.path) == name {
		return seg
	}
	return nil
}

func (j *Journal) checkHeader(seg *segment) error {
	file, size, err := openToRead(j.disk, seg.path)
	if err != nil {
		return err
	}
	defer file.Close()
	seg.size.Store(size)
	header := make([]byte, fileHeaderBytes)
	n, err := file.ReadAt(header, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	base, firstSeq, err := parseFileHeader(segmentMagic, header[:n])
	if errors.Is(err, errDamaged) || err == nil && (Position(base) != seg.base || firstSeq != seg.firstSeq) {
		j.setAside(seg, 0, "a bad header")
		return nil
	}
	return err
}

func (j *Journal) recoverTail(seg *segment, markedEnd Position) error {
	scan := scanner{journal: j, segment: seg, offset: fileHeaderBytes}
	size, nextSeq := seg.size.Load(), seg.firstSeq
	for {
		f, _, err := scan.next(size)
		if atEnd(err) {
			break
		} else if err != nil {
			return err
		}
		nextSeq = max(nextSeq, f.endSeq())
	}
	torn := seg.base+Position(scan.offset) >= markedEnd
	if !torn {
		j.setAside(seg, scan.offset, "it ends before what had been synced")
	}
	file, err := j.disk.Open(seg.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if scan.offset < size {
		// A damaged file that could not be copied keeps its tail.
		if !seg.damaged.Load() || seg.copied.Load() {
			if err := file.Truncate(scan.offset); err != nil {
				return err
			}
		}
		seg.size.Store(scan.offset)
	}
	if scan.offset < size && torn {
		j.tornTails.Add(1)
		j.log.Warn().Str("file", seg.path).Int64("bytes", size-scan.offset).Msg("cut a torn tail off the journal")
	}
	j.end = seg.base + Position(scan.offset)
	j.nextSeq.Store(nextSeq)
	return file.Sync() // a killed process may have left these bytes in the page cache only
}
