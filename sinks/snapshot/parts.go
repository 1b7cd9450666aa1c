package snapshot

import (
	"encoding/binary"
	"io"
)

// Counter measures a part whose size is not known until it has been written.
type Counter struct {
	io.Writer
	Bytes uint64
}

func (c *Counter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.Bytes += uint64(n)
	return n, err
}

// CutLast splits off the last part of data, which is followed by its size in 8 big-endian bytes.
func CutLast(data []byte) (before, last []byte, err error) {
	end := len(data) - 8
	if end < 0 || binary.BigEndian.Uint64(data[end:]) > uint64(end) {
		return nil, nil, ErrDamaged
	}
	start := end - int(binary.BigEndian.Uint64(data[end:]))
	return data[:start], data[start:end], nil
}
