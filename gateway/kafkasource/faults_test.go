package kafkasource

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/ringbuf"
)

func TestATopicThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.SeedTopics(1, "t"))
	producer(t, broker)("old", "old")
	var fresh atomic.Int64
	runSource(t, broker, func(_ context.Context, messages []source.Message, settled func(int, int)) error {
		for _, m := range messages {
			if string(m.Data) == "new" {
				fresh.Add(1)
			}
		}
		settled(0, len(messages))
		return nil
	})
	waitFor(t, "a commit", func() bool { return committed(cluster) == 2 })
	if err := errors.Join(cluster.DeleteTopic("t"), cluster.CreateTopic("t", 1, nil)); err != nil {
		t.Fatal(err)
	}
	producer(t, broker)("new", "new", "new")
	waitFor(t, "the new topic's messages", func() bool { return fresh.Load() == 3 && committed(cluster) == 3 })
}

func TestACompressedBacklogIsUnpackedAPieceAtATime(t *testing.T) {
	t.Parallel()
	const batches, batchBytes, maxBytes = 40, 200_000, 1 << 20
	_, broker := startCluster(t, kfake.SeedTopics(1, "t"))
	client := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic("t"), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.ZstdCompression())))
	defer client.Close()
	for range batches {
		must(client.ProduceSync(t.Context(), kgo.StringRecord(strings.Repeat("x", batchBytes))).First())
	}
	s, seen := must(New("kafka://"+broker+"/t", Options{MaxBytes: maxBytes})), 0
	defer s.Close()
	ctx, done := context.WithCancel(t.Context())
	defer done()
	s.Run(ctx, intakeFunc(func(_ context.Context, messages []source.Message, _ func(int, int)) error {
		if len(messages)*batchBytes > maxBytes {
			t.Errorf("%d bytes at once", len(messages)*batchBytes)
		}
		if seen += len(messages); seen >= batches {
			done()
		}
		return nil
	}))
}

func TestLagCountsWhatTheGroupHasNotCommitted(t *testing.T) {
	t.Parallel()
	_, broker := startCluster(t, kfake.SeedTopics(2, "t"))
	producer(t, broker)(slices.Repeat([]string{"{}"}, 7)...)
	back := make(chan struct{})
	g := startGateway(gateway.Config{Overflow: gateway.OverflowReject}, broker, "", func(ctx context.Context, _ *ringbuf.Batch) error {
		select {
		case <-back:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	defer g.Close()
	waitFor(t, "the lag", func() bool { s := g.Stats().Sources[0]; return s.LagMessages == 7 && s.LagSeconds > 0 })
	close(back)
	waitFor(t, "no lag", func() bool { s := g.Stats().Sources[0]; return s.LagMessages == 0 && s.LagSeconds == 0 })
}
