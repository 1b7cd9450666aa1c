package intake

import (
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/ringbuf"
)

// Reserve grants the decoder memory.
func (a *admission) Reserve(bytes int) bool {
	if !a.claim(a.usedBytes+bytes, 0) {
		return false
	}
	if !a.in.config.Budget.Reserve(bytes) {
		a.shortage = ErrBusy
		return false
	}
	a.usedBytes += bytes
	return true
}

// Release undoes Reserve.
func (a *admission) Release(bytes int) {
	a.usedBytes -= bytes
	a.in.config.Budget.Release(bytes)
}

func (a *admission) get(size int) []byte {
	if piece := min(len(a.unused), max(tinyRequestBytes, size+size/2)); piece > 0 && size <= piece {
		buf := a.unused[:0:piece]
		a.unused = a.unused[piece:]
		return buf
	}
	size = max(size, ringbuf.SegmentBytes)
	if !a.claim(a.usedBytes+size, 0) {
		return nil
	}
	buf := a.in.config.Budget.Get(size)
	if buf == nil {
		a.shortage = ErrBusy
	}
	a.usedBytes += cap(buf)
	return buf
}

func (a *admission) put(buf []byte) {
	if cap(buf) < ringbuf.SegmentBytes { // a piece of scratch
		return
	}
	a.usedBytes -= cap(buf)
	a.in.config.Budget.Pool.Put(buf)
}

// claim raises the request's part of the intake quota to totalBytes.
func (a *admission) claim(totalBytes int, patience time.Duration) bool {
	if a.mayWaitAgain && totalBytes > smallRequestBytes {
		// A body of unknown size has turned out large, so it waits for room for all that it is likely to need.
		likely := withSlack(min(a.in.config.MaxRequestBytes, largeBatchBytes))
		totalBytes = max(totalBytes, min(totalBytes+likely, a.in.quota.LargestClaim()))
		a.mayWaitAgain, patience = false, intakePatience
	}
	switch largest := a.in.quota.LargestClaim(); {
	case totalBytes <= a.claimedBytes:
	case totalBytes > largest:
		a.shortage = fmt.Errorf("%w: --max-memory (%s) leaves %s for one request; split it or raise the limit",
			stream.ErrTooLarge, units.Bytes(a.in.config.Budget.Pool.LimitBytes()), units.Bytes(largest))
		return false
	case a.in.quota.Claim(totalBytes-a.claimedBytes, totalBytes <= smallRequestBytes, patience):
		a.claimedBytes = totalBytes
	default:
		a.shortage = ErrBusy
		return false
	}
	return true
}
