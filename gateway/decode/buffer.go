package decode

import (
	"math/bits"
	"sync"
)

const minBufferBytes = 256

// bufferPools[k] holds *[]byte with a capacity of 1<<k.
var bufferPools [bits.UintSize]sync.Pool

// buffer is a pooled slice whose capacity is accounted for in a Memory.
type buffer struct {
	bytes         []byte
	pooled        *[]byte
	reservedBytes int
}

// grow raises the capacity to at least size and reports whether memory allowed
// it. A capacity of up to unaccountedBytes needs no reservation.
func (b *buffer) grow(size, unaccountedBytes int, memory Memory) bool {
	if size <= cap(b.bytes) {
		return true
	}
	class := bits.Len(uint(max(size, minBufferBytes) - 1))
	capacity := 1 << class
	if memory != nil && capacity > unaccountedBytes {
		if !memory.Reserve(capacity - b.reservedBytes) {
			return false
		}
		b.reservedBytes = capacity
	}
	larger, ok := bufferPools[class].Get().(*[]byte)
	if !ok {
		larger = new(make([]byte, 0, capacity))
	}
	b.bytes = append(*larger, b.bytes...)
	b.recycle()
	b.pooled = larger
	return true
}

func (b *buffer) free(memory Memory) {
	if b.pooled == nil {
		return
	}
	b.recycle()
	if b.reservedBytes > 0 {
		memory.Release(b.reservedBytes)
	}
	*b = buffer{}
}

func (b *buffer) recycle() {
	if b.pooled != nil {
		bufferPools[bits.TrailingZeros(uint(cap(*b.pooled)))].Put(b.pooled)
	}
}
