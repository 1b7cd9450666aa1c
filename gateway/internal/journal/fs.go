package journal

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// FS is what the journal needs of a file system. A new, renamed or removed name
// is durable only after SyncDir, and a file's bytes only after Sync.
type FS interface {
	MkdirAll(dir string) error // durable on return
	List(dir string) (sortedNames []string, err error)
	Open(path string, flag int) (File, error) // flag as for os.OpenFile
	Rename(from, to string) error
	Remove(path string) error
	SyncDir(dir string) error
}

// File is an open file of an FS.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

type realFS struct{}

type realFile struct{ *os.File }

func (f realFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

func (r realFS) MkdirAll(dir string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := r.MkdirAll(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return r.SyncDir(parent)
}

func (realFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (realFS) Open(path string, flag int) (File, error) {
	file, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return realFile{file}, nil
}

func (realFS) Rename(from, to string) error { return os.Rename(from, to) }

func (realFS) Remove(path string) error { return os.Remove(path) }

func (realFS) SyncDir(dir string) error {
	if runtime.GOOS == "windows" { // which cannot flush a folder opened for reading
		return nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func openToRead(disk FS, path string) (file File, sizeBytes int64, err error) {
	if file, err = disk.Open(path, os.O_RDONLY); err != nil {
		return nil, 0, err
	}
	if sizeBytes, err = file.Size(); err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, sizeBytes, nil
}

const tempSuffix = ".tmp"

// writeAtomically makes path appear with all of content or not at all.
func writeAtomically(ctx context.Context, disk FS, path string, content io.Reader) error {
	temp := path + tempSuffix
	file, err := disk.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err = io.Copy(&patientWriter{ctx: ctx, file: file}, content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close(), ctx.Err()); err == nil {
		err = disk.Rename(temp, path)
	}
	if err != nil {
		_ = disk.Remove(temp) // or else the next Open does
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

// patientWriter writes in pieces, so that a large write ends soon after its context.
type patientWriter struct {
	ctx    context.Context
	file   File
	offset int64
}

func (w *patientWriter) Write(data []byte) (written int, err error) {
	const pieceBytes = 4 << 20
	for written < len(data) && err == nil {
		if w.ctx.Err() != nil {
			return written, w.ctx.Err()
		}
		var n int
		n, err = w.file.WriteAt(data[written:min(len(data), written+pieceBytes)], w.offset)
		written, w.offset = written+n, w.offset+int64(n)
	}
	return written, err
}
