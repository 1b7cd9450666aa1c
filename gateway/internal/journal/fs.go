package journal

import (
	"cmp"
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

func orReal(disk FS) FS { return cmp.Or[FS](disk, realFS{}) }

type realFile struct{ *os.File }

func (f realFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }

// Sync fails for a file that has been deleted, since nothing in it will last.
func (f realFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	_, err := os.Stat(f.Name())
	return err
}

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

// writeAtomically makes path appear with all that fill writes, or not at all.
func writeAtomically(disk FS, path string, fill func(File) error) error {
	temp := path + tempSuffix
	file, err := disk.Open(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = disk.Rename(temp, path)
	}
	if err != nil {
		_ = disk.Remove(temp) // or else the next Open does
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

func copyOf(content io.Reader) func(File) error {
	return func(file File) error {
		_, err := io.Copy(io.NewOffsetWriter(file, 0), content)
		return err
	}
}
