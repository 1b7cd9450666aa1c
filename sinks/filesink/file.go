package filesink

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/tidegate/tidegate/sinks/internal/linewriter"
)

var errNoReader = errors.New("nothing reads the named pipe: start its reader")

// output is where lines go, with the state of the last one.
type output struct {
	linewriter.Writer
	file           *os.File // nil if the writer is the caller's
	regular        bool
	unsyncedFolder string // of a file that was created, until its name is on the disk
}

func openOutput(path string) (*output, error) {
	flags := os.O_WRONLY | os.O_APPEND | os.O_CREATE
	info, err := os.Stat(path)
	isPipe := err == nil && info.Mode()&fs.ModeNamedPipe != 0
	if isPipe {
		flags |= syscall.O_NONBLOCK // or opening would wait for a reader
	}
	file, err := os.OpenFile(path, flags, 0o640)
	switch {
	case isPipe && errors.Is(err, syscall.ENXIO):
		return nil, fmt.Errorf("%s: %w", path, errNoReader)
	case err != nil:
		return nil, fmt.Errorf("%w: name a writable file in a folder that exists", err)
	case isPipe:
		waitOnWrites(file)
	}
	out := &output{Writer: linewriter.Writer{Out: file}, file: file, regular: info == nil || info.Mode().IsRegular()}
	if info == nil && runtime.GOOS != "windows" { // which cannot flush a folder
		out.unsyncedFolder = filepath.Dir(path)
	}
	if endsMidLine(path) {
		out.Unfinished = []byte{'\n'}
	}
	return out, nil
}

// endsMidLine is false for what cannot be read back: pipes, devices and write-only files.
func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

func (o *output) isAt(path string) bool {
	ours, err := o.file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(ours, named)
}

// sync waits for the disk, if there is one behind the output.
func (o *output) sync() error {
	disk, ok := o.Out.(interface{ Sync() error })
	if !ok || o.file != nil && !o.regular {
		return nil
	}
	if err := disk.Sync(); err != nil || o.unsyncedFolder == "" {
		return err
	}
	folder, err := os.Open(o.unsyncedFolder)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if err == nil || errors.Is(err, fs.ErrPermission) { // a folder may be open to writers only
		o.unsyncedFolder, err = "", nil
	}
	return err
}

// close takes back the start of a line that a failed write cut, unless another
// writer has added to the file since. That record was not confirmed.
func (o *output) close() error {
	if o.BegunBytes > 0 {
		end, seekErr := o.file.Seek(0, io.SeekCurrent)
		if info, err := o.file.Stat(); err == nil && seekErr == nil && info.Size() == end {
			_ = o.file.Truncate(end - int64(o.BegunBytes))
		}
	}
	return o.file.Close()
}
