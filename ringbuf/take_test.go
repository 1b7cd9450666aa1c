package ringbuf

import (
	"slices"
	"testing"
)

func TestTakeAtLeavesTheRestInOrder(t *testing.T) {
	seqs := []uint64{0, 1, 2, FirstSeq(1), 3, 4}
	for index, seq := range seqs {
		ring := New(NewPool(1<<20), WindowLimit{})
		ring.Append(Run{Lines: []byte("a\nb\nc\n"), Count: 3})
		ring.Append(Run{Lines: []byte("d\n"), Count: 1, Seq: FirstSeq(1)})
		ring.Append(Run{Lines: []byte("e\nf\n"), Count: 2, Seq: 3})
		var batch Batch
		ring.TakeAt(&batch, index)
		ring.Take(&batch, len(seqs), 1<<20)
		var got []uint64
		for record := range batch.Records() {
			got = append(got, record.Seq)
		}
		if want := slices.Concat([]uint64{seq}, seqs[:index], seqs[index+1:]); !slices.Equal(got, want) || ring.Usage().InFlight != len(seqs) {
			t.Errorf("at %d: got %v, want %v", index, got, want)
		}
	}
}
