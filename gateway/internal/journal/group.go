package journal

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

const (
	maxGroupBytes     = 8 << 20
	minNoteSlackBytes = 64 << 10
	// blockSlackBytes is what a file system may need beyond the bytes of a write.
	blockSlackBytes = 32 << 10
)

var errNoRoom = errors.New("no room for the note")

// commitGroup writes the first few entries with one fsync, and gives those that fail their error.
func (j *Journal) commitGroup(entries []entry) (taken int, end Position) {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	group, noteBytes, hasRecords := j.admit(entries)
	if hasRecords {
		err := j.reserve.check()
		if err == nil {
			err = j.write(group)
		}
		if j.noteOutcome(group, err, true); err == nil {
			return len(group), j.end
		}
	}
	if noteBytes > 0 { // they tell what may be deleted, so they go on when records cannot
		j.noteOutcome(group, j.reserve.spend(noteBytes+blockSlackBytes, func() error { return j.write(group) }), false)
	}
	return len(group), j.end
}

// noteOutcome follows a write of a group's records, or else of its notes alone.
func (j *Journal) noteOutcome(group []entry, err error, ofRecords bool) {
	if err == nil {
		if ofRecords && j.broken.Swap(false) {
			j.log.Info().Msg("the journal writes again")
		}
		return
	}
	j.failures.Add(1)
	err = fmt.Errorf("%w: %w; free space on the disk of --data-dir or check it, and send again", ErrUnavailable, err)
	if !j.broken.Swap(true) {
		j.log.Error().Err(err).Msg("the journal cannot write")
	}
	for i := range group {
		if e := &group[i]; e.err == nil && (e.done != nil) == ofRecords {
			e.err = err
		}
	}
}

// admit takes entries until they fill a group or the segment, and refuses those that do not fit --max-disk.
func (j *Journal) admit(entries []entry) (group []entry, noteBytes int64, hasRecords bool) {
	roomBytes, targetBytes := j.limitBytes()-j.bytes.Load(), j.segmentBytes-fileHeaderBytes
	if j.mustRoll() {
		roomBytes -= fileHeaderBytes
	} else {
		targetBytes = j.segmentBytes - j.lastSegment().size.Load()
	}
	taken, groupBytes, refused := 0, int64(0), false
	for ; taken < len(entries) && (taken == 0 || groupBytes < min(targetBytes, maxGroupBytes)); taken++ {
		e := &entries[taken]
		size := e.size()
		switch overBytes := groupBytes + size - roomBytes; {
		case e.done == nil && overBytes > max(j.limitBytes()/16, minNoteSlackBytes):
			e.err = errNoRoom
		case e.done == nil:
			groupBytes, noteBytes = groupBytes+size, noteBytes+size
		case size == 0:
			e.seq = j.NextSeq()
		case overBytes > 0 || size > maxPayloadBytes:
			e.err, refused = j.refuse(size), true
		default:
			groupBytes, hasRecords = groupBytes+size, true
			j.full.Store(false)
		}
	}
	if refused {
		j.failures.Add(1)
	}
	return entries[:taken], noteBytes, hasRecords
}

func (j *Journal) refuse(size int64) error {
	if most := min(maxPayloadBytes, j.limitBytes()-2*fileHeaderBytes); size > most {
		return fmt.Errorf("%w: %s is over the %s that --max-disk allows for the stream; send less at a time, or raise it",
			ErrTooLarge, humanize.IBytes(uint64(size)), humanize.IBytes(uint64(max(most, 0))))
	}
	j.full.Store(true)
	return fmt.Errorf("%w: it has reached --max-disk (%s); send again when the sink has caught up, or raise --max-disk",
		ErrUnavailable, humanize.IBytes(uint64(j.maxBytes)))
}
