package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// A file holds this part of the cap, and so that much goes at a time.
const capParts = 16

// files are the folder as its one writer knows it.
type files struct {
	dir      string
	maxBytes int64
	lock     *flock.Flock

	parts      map[part]*partFile
	totalBytes int64
	newest     map[time.Time]int // the number of each hour's last part
	before     map[part]int64    // the sizes of those that this batch has added to
}

type partFile struct {
	bytes int64
	whole bool // known to end with a whole frame at bytes
}

func openFiles(config Config) (*files, error) {
	f := &files{
		dir: config.Dir, maxBytes: cmp.Or(config.MaxBytes, math.MaxInt64), lock: flock.New(filepath.Join(config.Dir, lockName)),
		parts: map[part]*partFile{}, newest: map[time.Time]int{}, before: map[part]int64{},
	}
	if err := os.MkdirAll(f.dir, 0o750); err != nil {
		return nil, err
	}
	if locked, err := f.lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("another process writes to %s; stop it first, or give each gateway a folder of its own", f.dir))
	}
	err := writeManifest(f.dir, cmp.Or(config.TimeField, arrivalField), config.TimeUnit)
	if err == nil {
		err = f.adopt()
	}
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

func (f *files) path(p part) string { return filepath.Join(f.dir, p.name()) }

func (f *files) partBytes() int64 { return max(f.maxBytes/capParts, 1) }

// set notes a file, or its absence for nil.
func (f *files) set(p part, file *partFile) {
	if old := f.parts[p]; old != nil {
		f.totalBytes -= old.bytes
	}
	if file != nil {
		f.parts[p], f.totalBytes, f.newest[p.hour] = file, f.totalBytes+file.bytes, max(f.newest[p.hour], p.number)
		return
	}
	delete(f.parts, p)
	if f.newest[p.hour] == p.number {
		delete(f.newest, p.hour)
	}
}

// adopt repairs the file that was written last: no other can be torn, since each is synced before the next.
func (f *files) adopt() error {
	parts, err := listParts(f.dir)
	if err != nil || len(parts) == 0 {
		return err
	}
	var last part
	var lastWritten time.Time
	for _, p := range parts {
		info, err := os.Stat(f.path(p))
		if err != nil {
			return err
		}
		f.set(p, &partFile{bytes: info.Size()})
		if !info.ModTime().Before(lastWritten) {
			last, lastWritten = p, info.ModTime()
		}
	}
	_, err = f.end(last)
	return err
}

// end finds where a part's next frame goes, also if its file has been moved or changed meanwhile.
func (f *files) end(p part) (size int64, _ error) {
	info, err := os.Lstat(f.path(p))
	switch file := f.parts[p]; {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is no plain file; move it out of the archive", f.path(p))
	case file != nil && file.whole && file.bytes == info.Size():
		size = file.bytes
	default:
		if size, err = repair(f.path(p)); err != nil {
			return 0, err
		}
	}
	f.set(p, &partFile{bytes: size, whole: true})
	return size, nil
}

func (f *files) append(hour time.Time, frame []byte) error {
	p := part{hour, f.newest[hour]}
	size, err := f.end(p)
	for err == nil && size >= f.partBytes() {
		p.number++
		size, err = f.end(p)
	}
	if err != nil {
		return err
	}
	if _, noted := f.before[p]; !noted {
		f.before[p] = size
	}
	f.set(p, &partFile{bytes: size + int64(len(frame)), whole: true})
	return writeAt(f.path(p), size, frame)
}

// endBatch takes back what has been appended since the last, unless it is kept.
func (f *files) endBatch(kept bool) {
	for p, size := range f.before {
		if !kept && f.parts[p] != nil {
			f.set(p, &partFile{bytes: size, whole: os.Truncate(f.path(p), size) == nil})
		}
	}
	clear(f.before)
}

func (f *files) keepToCap() error {
	if f.totalBytes <= f.maxBytes {
		return nil
	}
	oldest, tomorrow := slices.SortedFunc(maps.Keys(f.parts), part.compare), time.Now().Add(24*time.Hour)
	if i := slices.IndexFunc(oldest, func(p part) bool { return p.hour.After(tomorrow) }); i > 0 { // a wrong clock must not crowd out the present
		oldest = slices.Concat(oldest[i:], oldest[:i])
	}
	for ; f.totalBytes > f.maxBytes; oldest = oldest[1:] {
		if err := f.drop(oldest[0], max(f.totalBytes-f.maxBytes, f.partBytes())); err != nil {
			return err
		}
	}
	return nil
}

// drop deletes a part. Of one that was written under a larger cap, or in version 1, it deletes only the first bytes.
func (f *files) drop(p part, bytes int64) error {
	if _, fresh := f.before[p]; !fresh && f.parts[p].bytes > bytes+f.partBytes() {
		if size, err := cutFront(f.path(p), bytes); err == nil && size > 0 { // with no room for the copy, all of it goes
			f.set(p, &partFile{bytes: size})
			return nil
		}
	}
	if err := os.Remove(f.path(p)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.set(p, nil)
	return nil
}
