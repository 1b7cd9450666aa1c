// Package snapshot is the format in which the built-in processors save their state.
//
// A snapshot is a version byte, gobs, and the CRC-32 of both. The first gob is a struct. From version 2 on, its long
// lists follow it item by item, so that writing takes no memory. A gob goes by field names, so renaming one changes the format.
package snapshot

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// Version is the one that is written.
const Version = 2

const bufferBytes = 64 << 10

// ErrDamaged says that a snapshot is not as it was written.
var ErrDamaged = errors.New("the snapshot is damaged")

// State is a pointer to a struct that can be saved.
type State interface {
	// Lists calls [List] for each of its long lists, in a fixed order.
	Lists(l *Lists)
}

// Lists is a snapshot's long lists, as they are written or read.
type Lists struct {
	writers []func(*gob.Encoder) error
	decoder *gob.Decoder // nil while writing
	err     error
}

// List takes a list out of a state that is being written, or fills it in.
func List[T any](l *Lists, list *[]T) {
	items, count := *list, len(*list)
	if *list = nil; l.decoder == nil {
		l.writers = append(l.writers, func(out *gob.Encoder) error {
			err := out.Encode(count)
			for i := 0; i < count && err == nil; i++ {
				err = out.Encode(&items[i])
			}
			return err
		})
		return
	}
	if l.err == nil {
		l.err = l.decoder.Decode(&count)
	}
	for ; count > 0 && l.err == nil; count-- {
		*list = append(*list, *new(T))
		l.err = l.decoder.Decode(&(*list)[len(*list)-1])
	}
}

// Write uses the state up.
func Write(w io.Writer, state State) error {
	sum := crc32.NewIEEE()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), bufferBytes)
	_ = out.WriteByte(Version) // Flush reports it
	var lists Lists
	state.Lists(&lists)
	encoder := gob.NewEncoder(out)
	err := encoder.Encode(state)
	for i := 0; i < len(lists.writers) && err == nil; i++ {
		err = lists.writers[i](encoder)
	}
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		_, err = w.Write(sum.Sum(nil))
	}
	return err
}

// Read undoes [Write].
func Read(data []byte, state State) error {
	end := len(data) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return ErrDamaged
	}
	if data[0] < 1 || data[0] > Version {
		return fmt.Errorf("the snapshot has version %d, and this Tidegate reads up to version %d; run the release that wrote it", data[0], Version)
	}
	lists := Lists{decoder: gob.NewDecoder(bytes.NewReader(data[1:end]))}
	if lists.err = lists.decoder.Decode(state); lists.err == nil && data[0] > 1 {
		state.Lists(&lists)
	}
	if lists.err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, lists.err)
	}
	return nil
}

// Bytes is what write writes. It is nil if write is.
func Bytes(write func(io.Writer) error) ([]byte, error) {
	if write == nil {
		return nil, nil
	}
	var out bytes.Buffer
	err := write(&out)
	return out.Bytes(), err
}
