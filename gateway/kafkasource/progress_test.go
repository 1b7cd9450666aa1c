package kafkasource

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestSafeOffsetFollowsTheSettledPrefix(t *testing.T) {
	type waiting struct {
		delivery      *delivery
		index, serial int
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var p progress
		var pending []waiting
		resume := []int64{0} // the offset to commit when so many messages are settled
		for step := 0; step < 60 || len(pending) > 0; step++ {
			if step < 60 && (len(pending) == 0 || random.IntN(3) == 0) {
				records := make([]*kgo.Record, 1+random.IntN(4))
				for i := range records {
					records[i] = &kgo.Record{Offset: resume[len(resume)-1] + random.Int64N(3)}
					resume = append(resume, records[i].Offset+1)
				}
				d := p.add(records)
				for i := range records {
					pending = append(pending, waiting{d, i, len(resume) - 1 - len(records) + i})
				}
			} else {
				i := random.IntN(len(pending))
				p.settle(pending[i].delivery, pending[i].index, pending[i].index+1)
				pending = slices.Delete(pending, i, i+1)
			}
			want := resume[len(resume)-1]
			if len(pending) > 0 {
				want = resume[pending[0].serial]
			}
			if got := p.safeOffset().Offset; got != want {
				t.Fatalf("seed %d, step %d: offset %d, want %d", seed, step, got, want)
			}
		}
		if p.newest != nil {
			t.Fatalf("seed %d: a settled delivery is kept", seed)
		}
	}
}
