// Package zstdframe finds the frames of a zstd stream without decoding them (RFC 8878, section 3.1).
package zstdframe

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

const blockHeaderBytes, checksumBytes, repeatedByte = 3, 4, 1

// ErrNoFrame is the error for bytes that cannot begin a frame.
var ErrNoFrame = errors.New("no zstd frame begins here")

// Reader passes a stream on unchanged. One that ends inside a frame gives [io.ErrUnexpectedEOF].
type Reader struct {
	In *bufio.Reader
	// OnFrame hears of each frame before any of its bytes are given out. Its error ends the reading.
	OnFrame func(zstd.Header) error

	frame     zstd.Header
	inFrame   bool // another block follows
	leftBytes int  // of a header or a block
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.leftBytes == 0 {
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	n, err := r.In.Read(p[:min(len(p), r.leftBytes)])
	r.leftBytes -= n
	return n, unexpected(err)
}

// Between reports whether all that was given out is whole frames.
func (r *Reader) Between() bool { return r.leftBytes == 0 && !r.inFrame }

func (r *Reader) advance() error {
	if !r.inFrame {
		return r.beginFrame()
	}
	block, err := r.In.Peek(blockHeaderBytes)
	if err != nil {
		return unexpected(err)
	}
	bits := int(block[0]) | int(block[1])<<8 | int(block[2])<<16
	r.inFrame, r.leftBytes = bits&1 == 0, blockHeaderBytes+bits>>3
	if bits>>1&3 == repeatedByte {
		r.leftBytes = blockHeaderBytes + 1
	}
	if !r.inFrame && r.frame.HasCheckSum {
		r.leftBytes += checksumBytes
	}
	return nil
}

func (r *Reader) beginFrame() error {
	head, peekErr := r.In.Peek(zstd.HeaderMaxSize)
	switch err := r.frame.Decode(head); {
	case len(head) == 0:
		return peekErr
	case peekErr != nil && errors.Is(err, io.ErrUnexpectedEOF):
		return unexpected(peekErr)
	case err != nil:
		return ErrNoFrame
	}
	if err := r.OnFrame(r.frame); err != nil {
		return err
	}
	r.inFrame, r.leftBytes = !r.frame.Skippable, r.frame.HeaderSize+int(r.frame.SkippableSize)
	return nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
