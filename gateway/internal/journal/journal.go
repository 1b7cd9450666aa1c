// Package journal keeps records, notes and checkpoints in a folder, across crashes.
//
// Invariants:
//   - A request of one arrival time is one frame: it is in the log whole or not at all.
//   - A request is acknowledged only after its bytes and its file's name are synced.
//   - Readers see synced bytes only, and synced bytes are never written again.
//   - A segment ends where the next begins, whatever a failed write left in its file.
//   - The last segment is never deleted: it carries the position and the sequence number.
//   - Only a torn tail is erased. Other damage is kept in damaged/, counted and logged.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
)

var (
	// ErrUnavailable is wrapped by an error of Append that may pass.
	ErrUnavailable = errors.New("the journal cannot take records")
	// ErrTooLarge is wrapped by the error for a request that could never fit.
	ErrTooLarge = errors.New("the journal cannot hold it")
	// ErrMissing says that records were trimmed, skipped or damaged.
	ErrMissing = errors.New("the records are not in the journal")
)

// Options configures Open.
type Options struct {
	Dir          string
	FS           FS       // nil is the real one, locked against a second process
	MaxBytes     int64    // for the segments together; 0 is no limit
	SegmentBytes int64    // 0 is min(64 MiB, MaxBytes/16)
	Reserve      *Reserve // may be nil
	Log          zerolog.Logger
}

// Position is a place in the log. It only grows.
type Position uint64

// Stats describes the log's size, and what has happened since Open.
type Stats struct {
	Bytes     int64         `json:"bytes"`
	MaxBytes  int64         `json:"max_bytes"`
	Segments  int           `json:"segments"`
	Syncs     uint64        `json:"syncs"`      // groups committed
	Failures  uint64        `json:"failures"`   // groups that failed or had a request refused
	Damaged   uint64        `json:"damaged"`    // files
	TornTails uint64        `json:"torn_tails"` // cut by Open
	Failing   bool          `json:"failing"`
	SyncTime  time.Duration `json:"-"` // of all syncs together
}

// Journal is safe for concurrent use.
type Journal struct {
	dir                    string
	disk                   FS
	log                    zerolog.Logger
	reserve                *Reserve
	lock                   *flock.Flock
	maxBytes, segmentBytes int64

	// Locks are taken in the order of these fields.
	checkpointMu sync.Mutex
	trimMu       sync.Mutex

	writeMu sync.Mutex
	active  File     // the last segment's file; nil if that is sealed
	end     Position // where the next frame or segment goes
	endFile File     // nil until the first records
	scratch [frameHeaderBytes + originBytes]byte

	mu       sync.Mutex // never held during I/O
	segments []*segment // elements are never overwritten, so a copy of the slice is a snapshot
	queue    []entry
	notes    []byte // backs the queued notes
	closed   bool

	noteTimer    *time.Timer
	wake         chan struct{}
	stopped      chan struct{}
	closeErr     error
	notesDropped atomic.Uint64

	position, nextSeq                   atomic.Uint64
	bytes, syncTime                     atomic.Int64
	syncs, failures, damaged, tornTails atomic.Uint64
	broken, full                        atomic.Bool
}

// Open creates or recovers the journal in options.Dir. It reads only the last segment and the others' headers.
func Open(options Options) (*Journal, error) {
	j := &Journal{
		dir: options.Dir, disk: orReal(options.FS), reserve: options.Reserve, log: options.Log,
		maxBytes: max(options.MaxBytes, 0), segmentBytes: options.SegmentBytes,
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	if j.segmentBytes <= 0 {
		j.segmentBytes = min(64<<20, j.limitBytes()/16)
	}
	if err := j.disk.MkdirAll(j.dir); err != nil {
		return nil, fmt.Errorf("cannot create --data-dir: %w", err)
	}
	if options.FS == nil {
		j.lock = flock.New(filepath.Join(j.dir, "lock"))
		if locked, err := j.lock.TryLock(); err != nil {
			return nil, fmt.Errorf("cannot lock --data-dir: %w", err)
		} else if !locked {
			return nil, fmt.Errorf("another process is using %s: stop it, or give this one its own --data-dir", j.dir)
		}
	}
	if err := j.recoverLog(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the journal in %s: %w", j.dir, err), j.unlock())
	}
	j.noteTimer = time.AfterFunc(noteDelay, j.wakeWriter)
	go j.writeLoop()
	return j, nil
}

func (j *Journal) limitBytes() int64 {
	if j.maxBytes == 0 {
		return math.MaxInt64 / 2
	}
	return j.maxBytes
}

func (j *Journal) unlock() error {
	if j.lock == nil {
		return nil
	}
	return j.lock.Unlock()
}

// Position returns a durable place. Every note given later lies at or after it, and so does every
// request whose done has not returned. Notes given shortly before may lie after it too.
func (j *Journal) Position() Position { return Position(j.position.Load()) }

// NextSeq returns the sequence number after the last durable record. A new journal starts at 0.
func (j *Journal) NextSeq() uint64 { return j.nextSeq.Load() }

// FirstSeq is a number that no record in the log is below.
func (j *Journal) FirstSeq() uint64 {
	if segments := j.snapshot(); len(segments) > 0 {
		return segments[0].firstSeq
	}
	return j.NextSeq()
}

// SkipTo makes sure that no number below seq is handed out. Call it before the first Append.
func (j *Journal) SkipTo(seq uint64) {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	j.nextSeq.Store(max(seq, j.nextSeq.Load()))
}

func (j *Journal) snapshot() []*segment {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.segments
}

// Trim deletes the segments that lie wholly before both the position and the sequence number.
// What it cannot delete is logged and left for the next call.
func (j *Journal) Trim(before Position, beforeSeq uint64) {
	j.trimMu.Lock()
	defer j.trimMu.Unlock()
	select {
	case <-j.stopped: // the folder may be someone else's by now
		return
	default:
	}
	// Deleting comes first: on a full disk it makes the room for rolling.
	err := j.deleteSealed(before, beforeSeq)
	if err == nil {
		err = j.rollIfSpent(before, beforeSeq)
	}
	if err == nil {
		err = j.deleteSealed(before, beforeSeq)
	}
	if err != nil {
		j.log.Warn().Err(err).Msg("cannot trim the journal; will try again")
	}
}

func (j *Journal) rollIfSpent(before Position, beforeSeq uint64) error {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	segments := j.snapshot()
	if len(segments) == 0 || j.end > before || j.NextSeq() > beforeSeq || segments[len(segments)-1].size.Load() <= fileHeaderBytes {
		return nil
	}
	return j.reserve.spend(blockSlackBytes, j.roll)
}

func (j *Journal) deleteSealed(before Position, beforeSeq uint64) error {
	for s := j.snapshot(); len(s) > 1 && s[0].end() <= before && s[1].firstSeq <= beforeSeq; s = s[1:] {
		var err error
		if s[0].damaged.Load() && !s[0].copied.Load() {
			err = j.moveToDamaged(s[0].path, filepath.Base(s[0].path))
		} else {
			err = j.disk.Remove(s[0].path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// One at a time, so that a crash leaves no hole, which would look like damage.
		if err := j.disk.SyncDir(j.dir); err != nil {
			return err
		}
		j.mu.Lock()
		j.segments = j.segments[1:]
		j.mu.Unlock()
		j.bytes.Add(-s[0].size.Load())
		j.full.Store(false)
		j.broken.Store(false)
	}
	return nil
}

// Stats never waits for the disk.
func (j *Journal) Stats() Stats {
	return Stats{
		Bytes: j.bytes.Load(), MaxBytes: j.maxBytes, Segments: len(j.snapshot()),
		Syncs: j.syncs.Load(), Failures: j.failures.Load(), Damaged: j.damaged.Load(), TornTails: j.tornTails.Load(),
		Failing: j.broken.Load() || j.full.Load(), SyncTime: time.Duration(j.syncTime.Load()),
	}
}

// Close writes what is queued, notes included, and releases the folder. It must not be called from done.
func (j *Journal) Close() error {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	j.wakeWriter()
	<-j.stopped
	j.trimMu.Lock()
	defer j.trimMu.Unlock()
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	j.seal()
	if j.endFile != nil {
		_ = j.endFile.Close()
		j.endFile = nil
	}
	return errors.Join(j.closeErr, j.unlock())
}
