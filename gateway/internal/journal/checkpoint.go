package journal

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"path/filepath"
	"slices"
)

const checkpointNameFormat = "%016x.ckpt"

func checkpointNumber(name string) (number uint64, ok bool) {
	_, err := fmt.Sscanf(name, checkpointNameFormat, &number)
	return number, err == nil && name == fmt.Sprintf(checkpointNameFormat, number)
}

func isCheckpoint(name string) bool {
	_, ok := checkpointNumber(name)
	return ok
}

// checkpoints lists the checkpoints' names, newest first.
func (j *Journal) checkpoints() ([]string, error) {
	names, err := j.disk.List(j.dir)
	slices.Reverse(names)
	return slices.DeleteFunc(names, func(name string) bool { return !isCheckpoint(name) }), err
}

// SaveCheckpoint stores what write gives atomically, and keeps the checkpoint before it. It may call write again. MaxBytes does not apply.
func (j *Journal) SaveCheckpoint(ctx context.Context, write func(io.Writer) error) error {
	j.checkpointMu.Lock()
	defer j.checkpointMu.Unlock()
	names, err := j.checkpoints()
	if err != nil {
		return fmt.Errorf("cannot save a checkpoint: %w", err)
	}
	var newest uint64
	if len(names) > 0 {
		newest, _ = checkpointNumber(names[0])
	}
	path := filepath.Join(j.dir, fmt.Sprintf(checkpointNameFormat, newest+1))
	fill := func(file File) error {
		contents := &checkpointWriter{ctx: ctx, file: file}
		if err := write(contents); err != nil {
			return err
		}
		_, err := file.WriteAt(fileHeader(checkpointMagic, uint64(contents.bytes), uint64(contents.sum)), 0)
		return err
	}
	if err := j.reserve.spend(math.MaxInt64, func() error { return writeAtomically(j.disk, path, fill) }); err != nil {
		return fmt.Errorf("cannot save a checkpoint: %w", err)
	}
	for _, name := range names[min(1, len(names)):] {
		if err := j.disk.Remove(filepath.Join(j.dir, name)); err != nil {
			j.log.Warn().Err(err).Msg("cannot delete an old checkpoint; will try again")
		}
	}
	return nil
}

// checkpointWriter writes what follows the header, until its context ends.
type checkpointWriter struct {
	ctx   context.Context
	file  File
	bytes int64
	sum   uint32
}

func (w *checkpointWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.file.WriteAt(data, fileHeaderBytes+w.bytes)
	w.bytes, w.sum = w.bytes+int64(n), crc32.Update(w.sum, castagnoli, data[:n])
	return n, err
}

// LoadCheckpoint returns the newest whole checkpoint, or nil. It moves damaged ones to damaged/.
func (j *Journal) LoadCheckpoint() (data []byte, err error) {
	j.checkpointMu.Lock()
	defer j.checkpointMu.Unlock()
	names, err := j.checkpoints()
	if err != nil {
		return nil, fmt.Errorf("cannot list the checkpoints: %w", err)
	}
	for _, name := range names {
		path := filepath.Join(j.dir, name)
		content, err := j.readFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read checkpoint %s: %w", path, err)
		}
		length, sum, err := parseFileHeader(checkpointMagic, content)
		if err == nil {
			if data = content[fileHeaderBytes:]; length == uint64(len(data)) && sum == uint64(checksum(data)) {
				return data, nil
			}
		} else if !errors.Is(err, errDamaged) {
			return nil, fmt.Errorf("cannot read checkpoint %s: %w", path, err)
		}
		j.damaged.Add(1)
		// The number will be used again, so the sum tells two damaged files apart.
		if err := j.moveToDamaged(path, fmt.Sprintf("%s.%08x", name, checksum(content))); err != nil {
			return nil, fmt.Errorf("checkpoint %s is damaged and cannot be set aside; move it away: %w", path, err)
		}
		j.log.Error().Str("file", path).Msg("a checkpoint is damaged and was moved to damaged/; using the one before, if any: check the disk")
	}
	return nil, nil
}

func (j *Journal) readFile(path string) ([]byte, error) {
	file, size, err := openToRead(j.disk, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(file, 0, size), content)
	return content, err
}
