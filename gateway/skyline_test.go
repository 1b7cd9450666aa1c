package gateway

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// rationed is a skyline that refuses what is over its allowance.
type rationed struct {
	*skyline.Processor
	allowance atomic.Int64
}

func (r *rationed) Process(ctx context.Context, batch *ringbuf.Batch) error {
	if r.allowance.Add(-int64(batch.Len())) < 0 {
		return sinks.ErrRefused
	}
	return r.Processor.Process(ctx, batch)
}

func TestASkylineThatCanTakeAThirdOfTheLoadStaysExact(t *testing.T) {
	const rounds, perRound = 6, 600
	dimensions, _ := skyline.ParseDimensions("a min, b min, c min, d min")
	processor, err := skyline.NewProcessor(skyline.Options{Spec: skyline.Spec{Dimensions: dimensions, Window: time.Hour, Step: 20 * time.Millisecond}})
	if err != nil {
		t.Fatal(err)
	}
	job := &rationed{Processor: processor}
	g := start(t, Config{Lanes: lanesOf(job), Deadline: time.Minute})

	random, points := rand.New(rand.NewPCG(1, 1)), map[string][4]int{}
	for round := range uint64(rounds) {
		var lines strings.Builder
		for range perRound {
			p := [4]int{random.IntN(1e6), random.IntN(1e6), random.IntN(1e6), random.IntN(1e6)}
			record := fmt.Sprintf(`{"a":%d,"b":%d,"c":%d,"d":%d}`, p[0], p[1], p[2], p[3])
			points[record] = p
			lines.WriteString(record + "\n")
		}
		job.allowance.Store(perRound / 3)
		ingest(t, g, lines.String())
		waitProcessed(t, g, (round+1)*perRound)
	}
	_ = g.Close()

	var want, got []string
	all := slices.Collect(maps.Values(points))
	for record, p := range points {
		if !slices.ContainsFunc(all, func(q [4]int) bool { return q != p && q[0] <= p[0] && q[1] <= p[1] && q[2] <= p[2] && q[3] <= p[3] }) {
			want = append(want, record)
		}
	}
	state := processor.Current()
	for _, record := range state.Records {
		got = append(got, string(record))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !state.Exact || !slices.Equal(got, want) {
		t.Errorf("%d records, exact %t; want %d", len(got), state.Exact, len(want))
	}
}
