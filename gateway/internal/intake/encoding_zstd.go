package intake

import (
	"bufio"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks/zstdframe"
)

const (
	zstdStateBytes  = 640 << 10 // block buffers and tables, beside the window
	zstdLeastWindow = 128 << 10
)

// planZstd goes by the first frame. A later one may ask for more.
func planZstd(body *Body, packed *bufio.Reader, head []byte) error {
	var first zstd.Header
	if err := first.Decode(head); err != nil {
		return err
	}
	if first.HasFCS {
		body.sizeBytes, body.guessed = int(min(first.FrameContentSize, math.MaxInt64/4)), false
	}
	body.stateBytes = windowBytes(first) + zstdStateBytes
	body.unpack = func(more decode.Memory) (_ io.ReadCloser, err error) {
		c := &zstdContents{memory: more, firstBytes: windowBytes(first)}
		c.Decoder, err = zstd.NewReader(&zstdframe.Reader{In: packed, OnFrame: c.makeRoom},
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(math.MaxInt32))
		return c, err
	}
	return nil
}

func windowBytes(frame zstd.Header) int {
	bytes := frame.WindowSize
	if frame.SingleSegment {
		bytes = frame.FrameContentSize
	}
	return int(min(max(bytes, zstdLeastWindow), math.MaxInt32))
}

// zstdContents reserves each frame's window before the decoder sees its header.
type zstdContents struct {
	*zstd.Decoder
	memory                 decode.Memory
	firstBytes, addedBytes int
}

func (c *zstdContents) makeRoom(frame zstd.Header) error {
	if lacking := windowBytes(frame) - c.firstBytes - c.addedBytes; lacking > 0 {
		if !c.memory.Reserve(lacking) {
			return decode.ErrMemory
		}
		c.addedBytes += lacking
	}
	return nil
}

func (c *zstdContents) Close() error {
	c.Decoder.Close()
	c.memory.Release(c.addedBytes)
	return nil
}
