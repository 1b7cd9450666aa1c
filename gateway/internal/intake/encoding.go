package intake

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/tidegate/tidegate/gateway/decode"
)

const (
	// usualCompression is how many times larger a body is guessed to be once unpacked.
	usualCompression = 10

	flateStateBytes  = 96 << 10  // window, tables and input buffer
	snappyStateBytes = 160 << 10 // one chunk, packed and unpacked

	snappyStreamMark = "\xff\x06\x00\x00sNaPpY"
)

var (
	// ErrEncoding is the error for a compression that is not read here.
	ErrEncoding = errors.New("unknown Content-Encoding; use gzip, zstd, deflate, snappy or none")
	errTrailing = errors.New("more bytes follow the compressed data")
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

// Body is a body that is not read yet, and what reading it will take.
type Body struct {
	// Swells says that its records may be far larger than it is. If they cannot all be held, they are committed in pieces.
	Swells     bool
	Envelope   Envelope
	source     io.Reader
	sizeBytes  int  // once unpacked
	guessed    bool // sizeBytes is only an estimate
	stateBytes int  // what unpack holds
	// unpack, if set, opens the contents of source. It is called once stateBytes are reserved.
	unpack func(more decode.Memory) (io.ReadCloser, error)
}

// PlainBody is a body that is not compressed, and expected to be small.
func PlainBody(source io.Reader) Body { return Body{source: source} }

// NewBody plans how to read a body of length bytes, or of a length that is negative for unknown.
func NewBody(source io.Reader, length int, encoding []byte) (Body, error) {
	if len(encoding) == 0 || length == 0 || bytes.EqualFold(encoding, []byte("identity")) {
		return Body{source: source, sizeBytes: max(length, 0), guessed: length < 0}, nil
	}
	packed := bufio.NewReader(source)
	body := Body{source: packed, sizeBytes: min(max(length, 0), math.MaxInt32) * usualCompression, guessed: true}
	var plan func(*Body, *bufio.Reader, []byte) error
	switch string(bytes.ToLower(encoding)) {
	case "gzip", "x-gzip":
		plan = planGzip
	case "deflate":
		plan = planZlib
	case "zstd":
		plan = planZstd
	case "snappy", "x-snappy-framed":
		plan = planSnappy
	default:
		return body, ErrEncoding
	}
	head, err := packed.Peek(zstd.HeaderMaxSize)
	if (err == nil || errors.Is(err, io.EOF)) && len(head) > 0 {
		err = plan(&body, packed, head)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return body, unreadable(err)
	}
	return body, nil
}

type pooledGzip struct{ *gzip.Reader }

func (p pooledGzip) Close() error {
	gzipReaders.Put(p.Reader)
	return nil
}

func planGzip(body *Body, packed *bufio.Reader, _ []byte) error {
	body.stateBytes = flateStateBytes
	body.unpack = func(decode.Memory) (io.ReadCloser, error) {
		contents := gzipReaders.Get().(*gzip.Reader)
		return pooledGzip{contents}, contents.Reset(packed)
	}
	return nil
}

func planZlib(body *Body, packed *bufio.Reader, _ []byte) error {
	body.stateBytes = flateStateBytes
	body.unpack = func(decode.Memory) (io.ReadCloser, error) { return zlib.NewReader(packed) }
	return nil
}

// planSnappy takes the framed form, or the one block that Vector and Fluent Bit send.
func planSnappy(body *Body, packed *bufio.Reader, head []byte) error {
	if bytes.HasPrefix(head, []byte(snappyStreamMark)) {
		body.stateBytes = snappyStateBytes
		body.unpack = func(decode.Memory) (io.ReadCloser, error) { return io.NopCloser(snappy.NewReader(packed)), nil }
		return nil
	}
	size, err := snappy.DecodedLen(head)
	blockBytes := 32 + size + size/6 // the most that an encoder makes of size bytes
	if length := body.sizeBytes / usualCompression; length > 0 {
		blockBytes = min(blockBytes, length)
	}
	body.sizeBytes, body.guessed, body.stateBytes = size, false, blockBytes+size
	body.unpack = func(decode.Memory) (io.ReadCloser, error) {
		block := make([]byte, blockBytes)
		n, err := io.ReadFull(packed, block)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = nil // a block that is cut short does not decode
		}
		contents, decodeErr := snappy.Decode(nil, block[:n])
		return io.NopCloser(bytes.NewReader(contents)), cmp.Or(err, decodeErr)
	}
	return err
}

// expectEnd reads past the compressed data, since zlib and a snappy block stop short of the body's end.
func expectEnd(packed io.Reader) error {
	n, err := io.ReadFull(packed, make([]byte, 1))
	switch {
	case n > 0:
		return errTrailing
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
