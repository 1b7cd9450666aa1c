package archive

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	"github.com/tidegate/tidegate/sinks/zstdframe"
)

const (
	windowBytes = 256 << 10
	// maxWindowBytes lets through an hour that someone has compressed anew with the zstd command.
	maxWindowBytes = 8 << 20
)

var errDamaged = errors.New("the file is damaged")

// OpenFile opens an hourly file as the zstd stream of its whole frames. It
// leaves out a last frame that a crash has torn, or that is being written.
func OpenFile(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	size, err := wholeBytes(file)
	if err != nil && !errors.Is(err, errDamaged) {
		return nil, errors.Join(err, file.Close())
	}
	var frames io.Reader = io.NewSectionReader(file, 0, size)
	if err != nil {
		frames = io.MultiReader(frames, failure{fmt.Errorf("%s from byte %d on: %w; cut it there, or restore it from a copy", path, size, err)})
	}
	return struct {
		io.Reader
		io.Closer
	}{frames, file}, nil
}

type failure struct{ err error }

func (f failure) Read([]byte) (int, error) { return 0, f.err }

// wholeBytes is the length of the whole frames that file starts with.
// The error is errDamaged if what follows them is more than a crash leaves behind.
func wholeBytes(file *os.File) (int64, error) {
	const anySize = 1 << 62
	in := bufio.NewReaderSize(io.NewSectionReader(file, 0, anySize), 64<<10)
	var lastStart, end int64
	for {
		size, err := skipFrame(in)
		switch {
		case err == nil:
			lastStart, end = end, end+size
			continue
		case errors.Is(err, errDamaged):
			if !onlyZeros(in) { // after a power cut, a file may have its length but not its bytes
				return end, err
			}
		case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return 0, err
		}
		if !decodes(io.NewSectionReader(file, lastStart, end-lastStart)) {
			return lastStart, errDamaged
		}
		return end, nil
	}
}

func skipFrame(in *bufio.Reader) (size int64, _ error) {
	frame := zstdframe.Reader{In: in, OnFrame: func(header zstd.Header) error {
		if header.Skippable {
			return zstdframe.ErrNoFrame
		}
		return nil
	}}
	var skipped [4 << 10]byte
	for size == 0 || !frame.Between() {
		n, err := frame.Read(skipped[:])
		if errors.Is(err, zstdframe.ErrNoFrame) {
			return 0, errDamaged
		} else if err != nil {
			return 0, err
		}
		size += int64(n)
	}
	return size, nil
}

func onlyZeros(in *bufio.Reader) bool {
	for {
		if c, err := in.ReadByte(); err != nil || c != 0 {
			return errors.Is(err, io.EOF)
		}
	}
}

func decodes(frame io.Reader) bool {
	decoder, err := zstd.NewReader(frame, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindowBytes))
	if err != nil {
		return false
	}
	defer decoder.Close()
	_, err = io.Copy(io.Discard, decoder)
	return err == nil
}

// repair cuts a file back to its whole frames, so that appended ones can be read.
// Anything but a torn frame may hold records, and is added to a file beside it.
func repair(path string) (size int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	if size, err = wholeBytes(file); errors.Is(err, errDamaged) {
		err = setAside(file, size, path+".damaged")
	}
	if err == nil {
		err = file.Truncate(size)
	}
	return size, errors.Join(err, file.Close())
}

func setAside(file *os.File, offset int64, path string) error {
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	aside, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(aside, file)
	return errors.Join(err, aside.Sync(), aside.Close())
}

// cutFront drops a file's first frames, of at least so many bytes, and returns its new size.
func cutFront(path string, bytes int64) (size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	for bytes > 0 {
		skipped, err := skipFrame(in)
		if err != nil {
			return 0, nil // nothing that can be read is left
		}
		bytes -= skipped
	}
	rest, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(rest, in)
	if err = errors.Join(err, rest.Sync(), rest.Close(), file.Close()); err != nil {
		return 0, errors.Join(err, os.Remove(rest.Name()))
	}
	return size, os.Rename(rest.Name(), path)
}
