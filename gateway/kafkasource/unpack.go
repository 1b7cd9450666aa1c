package kafkasource

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// messageOverheadBytes is what the client, the source and the intake keep for each message.
	messageOverheadBytes = 320
	// Fetches start small, since nothing is known of how far they expand.
	leastFetchBytes, mostFetchBytes = 16 << 10, 1 << 20
	// One batch may unpack to twice the buffer, and to this much in any case.
	leastBatchBytes = 16 << 20
)

var errBufferFull = errors.New("the source's buffer is full")

// unpacker bounds the memory of fetches, which the broker bounds only by their compressed size.
// The client drops the part of a fetch that is not unpacked, and asks for it again.
type unpacker struct {
	inner      kgo.Decompressor
	limitBytes int64 // between two polls

	sentBytes, heldBytes atomic.Int64 // since the last poll
}

func newUnpacker(maxBytes int) (*unpacker, error) {
	// Only a client makes a decompressor that has a limit.
	maker, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(max(2*maxBytes, leastBatchBytes)))
	if err != nil {
		return nil, err
	}
	defer maker.Close()
	// As much again is with the intake.
	return &unpacker{inner: maker.OptValue(kgo.WithDecompressor).(kgo.Decompressor), limitBytes: int64(maxBytes / 2)}, nil
}

func (u *unpacker) settings() []kgo.Opt {
	return []kgo.Opt{kgo.WithDecompressor(u), kgo.WithHooks(u), kgo.MaxConcurrentFetches(maxFetches), kgo.FetchMaxBytes(leastFetchBytes)}
}

// Decompress is for [kgo.Decompressor].
func (u *unpacker) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.heldBytes.Load() > u.limitBytes {
		return nil, errBufferFull
	}
	return u.inner.Decompress(batch, codec)
}

// OnFetchBatchRead is for [kgo.HookFetchBatchRead].
func (u *unpacker) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords > 0 {
		u.sentBytes.Add(int64(batch.CompressedBytes))
		u.heldBytes.Add(int64(batch.UncompressedBytes + batch.NumRecords*messageOverheadBytes))
	}
}

// polled starts the count anew, and sizes the next fetches so that they fit if they expand like the last.
func (u *unpacker) polled(client *kgo.Client) {
	if sent, held := u.sentBytes.Swap(0), u.heldBytes.Swap(0); held > 0 {
		bytes := int32(min(max(u.limitBytes/maxFetches*sent/held, leastFetchBytes), mostFetchBytes))
		client.UpdateFetchMaxBytes(bytes, bytes)
	}
}
