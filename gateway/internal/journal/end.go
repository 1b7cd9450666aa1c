package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// endName is a file that says how far the log had been synced. Without it, a log that has lost its
// last part would look like one with a torn write. It is not synced itself, so it may lag, but never leads.
const endName = "end"

// markEnd does its best: a failure only makes the mark lag.
func (j *Journal) markEnd() {
	if j.endFile == nil {
		j.endFile, _ = j.disk.Open(filepath.Join(j.dir, endName), os.O_WRONLY|os.O_CREATE)
	}
	if j.endFile != nil {
		_, _ = j.endFile.WriteAt(fileHeader(endMagic, uint64(j.end), j.NextSeq()), 0)
	}
}

// markedEnd is zero if there is no sound mark.
func (j *Journal) markedEnd() (end Position, nextSeq uint64, err error) {
	content, err := j.readFile(filepath.Join(j.dir, endName))
	var position uint64
	if err == nil {
		position, nextSeq, err = parseFileHeader(endMagic, content)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errDamaged) {
		return 0, 0, nil
	}
	return Position(position), nextSeq, err
}
