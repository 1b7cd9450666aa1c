// Package snapshot has what the snapshots of the skyline and of the query engine share.
//
// A snapshot is a version byte, a gob, and the CRC-32 of both. A gob goes by
// field names, so renaming a field of a saved struct changes the format.
package snapshot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrDamaged says that a snapshot is not as it was written.
var ErrDamaged = errors.New("the snapshot is damaged")

// Encode makes a snapshot of a struct.
func Encode[T any](version byte, state *T) ([]byte, error) {
	out := bytes.NewBuffer([]byte{version})
	if err := gob.NewEncoder(out).Encode(state); err != nil {
		return nil, err
	}
	return binary.BigEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(out.Bytes())), nil
}

// Decode undoes [Encode].
func Decode[T any](version byte, data []byte, state *T) error {
	end := len(data) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return ErrDamaged
	}
	if data[0] != version {
		return fmt.Errorf("the snapshot has version %d, and this Tidegate reads version %d; run the release that wrote it", data[0], version)
	}
	if err := gob.NewDecoder(bytes.NewReader(data[1:end])).Decode(state); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}

// Same fails, naming both values, if a setting has changed.
func Same[T comparable](setting string, saved, current T) error {
	if saved == current {
		return nil
	}
	return fmt.Errorf("%s was %q when the snapshot was made, and is %q now; change it back, or use another --data-dir",
		setting, fmt.Sprint(saved), fmt.Sprint(current))
}

// TimeSettings say how a record's time is read.
type TimeSettings struct{ Field, Unit string }

// Same fails if current would read other times.
func (saved TimeSettings) Same(current TimeSettings) error {
	if err := Same("--time", saved.Field, current.Field); err != nil || saved.Field == "" {
		return err
	}
	return Same("--time-unit", cmp.Or(saved.Unit, "s"), cmp.Or(current.Unit, "s"))
}
