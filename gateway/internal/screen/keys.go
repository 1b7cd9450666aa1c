package screen

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	trackedKeys  = 256
	maxNameBytes = 64
)

// Key is one sender's account since it has been followed.
type Key struct {
	Name                      string
	Received, Processed, Shed uint64

	hash         uint32
	score        int
	firstSeq     uint64
	firstArrival time.Duration
}

// follows reports whether the key was counted when a run came. Records of different streams compare only by their times.
func (k *Key) follows(run *ringbuf.Run) bool {
	if ringbuf.StreamOf(run.Seq) == ringbuf.StreamOf(k.firstSeq) {
		return run.Seq >= k.firstSeq
	}
	return run.Arrival >= k.firstArrival
}

// Keys follows the largest senders in fixed memory.
type Keys struct {
	byHash map[uint32]*Key
	// ignoring is for how many records newcomers are passed over. In a flood of keys that
	// saves most of the work, and a large sender soon comes again.
	ignoring int
}

// Receive counts a piece, unless it has been counted.
func (k *Keys) Receive(piece *Piece) {
	if piece.counted {
		return
	}
	piece.counted = true
	records := piece.Count
	key := k.byHash[piece.Class.Key]
	if key == nil {
		if k.byHash == nil {
			k.byHash = map[uint32]*Key{}
		}
		if k.ignoring -= records; k.ignoring > 0 {
			return
		}
		if len(k.byHash) >= trackedKeys {
			k.wearDown(records)
			return
		}
		name := piece.Key.Bare()
		key = &Key{Name: strings.ToValidUTF8(string(name[:min(len(name), maxNameBytes)]), ""), hash: piece.Class.Key, firstSeq: piece.Seq, firstArrival: piece.Arrival}
		k.byHash[key.hash] = key
	}
	key.score, key.Received = key.score+records, key.Received+uint64(records)
}

// wearDown is the step of Misra and Gries: records of a key that has no place lower all scores, and a key at zero gives up its own.
func (k *Keys) wearDown(records int) {
	for hash, key := range k.byHash {
		if key.score -= records; key.score <= 0 {
			delete(k.byHash, hash)
		}
	}
	k.ignoring = 8 * trackedKeys
}

// Settle counts an outcome.
func (k *Keys) Settle(run ringbuf.Run, processed bool) {
	switch key := k.byHash[run.Class.Key]; {
	case key == nil || !key.follows(&run):
	case processed:
		key.Processed += uint64(run.Count)
	default:
		key.Shed += uint64(run.Count)
	}
}

func (k *Key) pending() uint64 { return k.Received - min(k.Processed+k.Shed, k.Received) }

// IsLarge reports whether a key has at least the mean number of pending records, among the keys that have any.
func (k *Keys) IsLarge(hash uint32) bool {
	own := k.byHash[hash]
	if own == nil {
		return false
	}
	var keys, pending uint64
	for _, key := range k.byHash {
		keys, pending = keys+min(key.pending(), 1), pending+key.pending()
	}
	return own.pending() > 0 && own.pending()*keys >= pending
}

// Top lists the n keys with the most records, each name once.
func (k *Keys) Top(n int) (top []Key) {
	for _, key := range k.byHash {
		top = append(top, *key)
	}
	slices.SortFunc(top, func(a, b Key) int { return cmp.Or(cmp.Compare(b.Received, a.Received), cmp.Compare(a.Name, b.Name)) })
	named := map[string]bool{}
	top = slices.DeleteFunc(top, func(key Key) bool {
		repeated := named[key.Name]
		named[key.Name] = true
		return repeated
	})
	return top[:min(n, len(top))]
}
