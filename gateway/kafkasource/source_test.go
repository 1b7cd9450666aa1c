package kafkasource

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

type intakeFunc func(ctx context.Context, messages []source.Message, settled func(from, to int)) error

func (f intakeFunc) Take(ctx context.Context, messages []source.Message, settled func(from, to int)) error {
	return f(ctx, messages, settled)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func waitFor(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for tick, limit := time.Tick(5*time.Millisecond), time.After(30*time.Second); !condition(); {
		select {
		case <-tick:
		case <-limit:
			t.Fatal("gave up waiting for", what)
		}
	}
}

func startCluster(t testing.TB, options ...kfake.Opt) (*kfake.Cluster, string) {
	cluster := must(kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...))
	t.Cleanup(cluster.Close)
	return cluster, cluster.ListenAddrs()[0]
}

func producer(t testing.TB, broker string) func(values ...string) {
	client := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.RoundRobinPartitioner())))
	t.Cleanup(client.Close)
	return func(values ...string) {
		records := make([]*kgo.Record, len(values))
		for i, value := range values {
			records[i] = kgo.StringRecord(value)
		}
		if err := client.ProduceSync(context.Background(), records...).FirstErr(); err != nil {
			t.Error(err)
		}
	}
}

func runSource(t *testing.T, broker string, intake intakeFunc) (source *Source, stop func()) {
	source = must(New("kafka://"+broker+"/t", Options{}))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { source.Run(ctx, intake) })
	stop = func() { cancel(); running.Wait(); _ = source.Close() }
	t.Cleanup(stop)
	return source, stop
}

func startGateway(config gateway.Config, broker, group string, processor sinks.Func) *gateway.Gateway {
	config.Lanes = []gateway.Lane{{Name: "test", Processor: processor}}
	config.Sources = []gateway.NamedSource{{Name: "kafka", Source: must(New("kafka://"+broker+"/t", Options{Group: group}))}}
	return must(gateway.Start(config))
}

func committed(cluster *kfake.Cluster) (sum int64) {
	if group := cluster.GroupInfo(defaultGroup); group != nil {
		for _, commit := range group.Commits["t"] {
			sum += commit.Offset
		}
	}
	return sum
}

func TestCommitStopsAtTheFirstUnsettledMessage(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.SeedTopics(1, "t"))
	producer(t, broker)("a", "b", "held", "c", "d")
	var seen atomic.Int64
	_, stop := runSource(t, broker, func(_ context.Context, messages []source.Message, settled func(int, int)) error {
		for i := len(messages) - 1; i >= 0; i-- {
			if string(messages[i].Data) != "held" {
				settled(i, i+1)
			}
			seen.Add(1)
		}
		return nil
	})
	waitFor(t, "a commit", func() bool { return seen.Load() == 5 && committed(cluster) > 0 })
	stop()
	if got := committed(cluster); got != 2 {
		t.Errorf("committed %d", got)
	}
}

func TestRebalanceUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.NumBrokers(3), kfake.SeedTopics(6, "t"))
	produce := producer(t, broker)
	load, endLoad := context.WithTimeout(t.Context(), time.Minute)
	var producing sync.WaitGroup
	defer producing.Wait()
	defer endLoad()
	produced := 0
	producing.Go(func() {
		for load.Err() == nil {
			values := make([]string, 60)
			for i := range values {
				values[i] = strconv.Itoa(produced)
				produced++
			}
			produce(values...)
		}
	})

	var done sync.Map
	var first, second atomic.Int64
	settle := func(count *atomic.Int64, message source.Message) {
		done.Store(string(message.Data), true)
		count.Add(1)
	}
	// The first member leaves holes, and then pauses for good.
	_, stopFirst := runSource(t, broker, func(ctx context.Context, messages []source.Message, settled func(int, int)) error {
		if first.Load() >= 1000 {
			<-ctx.Done()
			return ctx.Err()
		}
		for i, message := range messages {
			if first.Load() < 500 || i%3 != 0 {
				settle(&first, message)
				settled(i, i+1)
			}
		}
		return nil
	})
	waitFor(t, "the pause", func() bool { return first.Load() >= 1000 })
	runSource(t, broker, func(_ context.Context, messages []source.Message, settled func(int, int)) error {
		for _, message := range messages {
			settle(&second, message)
		}
		settled(0, len(messages))
		return nil
	})
	waitFor(t, "a rebalance past the paused member", func() bool { return second.Load() > 0 })
	stopFirst()
	endLoad()
	producing.Wait()
	waitFor(t, "all commits", func() bool { return committed(cluster) == int64(produced) })
	for i := range produced {
		if _, ok := done.Load(strconv.Itoa(i)); !ok {
			t.Fatalf("message %d of %d is lost", i, produced)
		}
	}
}

func TestBrokerAndTopicComeLateAndGo(t *testing.T) {
	t.Parallel()
	gone, broker := startCluster(t)
	gone.Close()
	var seen atomic.Int64
	source, stop := runSource(t, broker, func(_ context.Context, messages []source.Message, settled func(int, int)) error {
		settled(0, len(messages))
		seen.Add(int64(len(messages)))
		return nil
	})
	if _, err := source.conn.Session(t.Context()); err == nil || source.Ready() == nil {
		t.Fatal("ready without a broker")
	}
	cluster, _ := startCluster(t, kfake.Ports(int(netip.MustParseAddrPort(broker).Port())))
	waitFor(t, "word of the missing topic", func() bool { return errors.Is(source.Ready(), kerr.UnknownTopicOrPartition) })
	if err := cluster.CreateTopic("t", 1, nil); err != nil {
		t.Fatal(err)
	}
	producer(t, broker)("{}")
	waitFor(t, "the message", func() bool { return seen.Load() == 1 && source.Ready() == nil })
	cluster.Close()
	waitFor(t, "word of the loss", func() bool { return source.Ready() != nil })
	stop()
}

func TestMessageThatIsNoRecordBlocksNothing(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.SeedTopics(1, "t"))
	producer(t, broker)(`{"a":1}`, "\xff{", "", "{\"a\":2}\n{\"a\":3}")
	g := startGateway(gateway.Config{Overflow: gateway.OverflowReject}, broker, "", func(context.Context, *ringbuf.Batch) error { return nil })
	defer g.Close()
	waitFor(t, "all commits", func() bool { return committed(cluster) == 4 })
	if stats := g.Stats(); stats.Lanes[0].Processed != 3 || stats.Invalid == 0 {
		t.Errorf("%d processed, %d invalid", stats.Lanes[0].Processed, stats.Invalid)
	}
}

const turnRecords = 1_000_000

// BenchmarkAgainstBareClient reads one topic in turns: with a default client that only
// counts, and through a gateway with a null processor. Both times include joining a group.
func BenchmarkAgainstBareClient(b *testing.B) {
	_, broker := startCluster(b, kfake.SeedTopics(3, "t"))
	produce, values := producer(b, broker), make([]string, turnRecords/100)
	for i := range values {
		values[i] = fmt.Sprintf(`{"id":%d,"user":%q,"trace":%q,"level":"info"}`, i, rand.Text(), rand.Text())
	}
	for range 100 {
		produce(values...)
	}
	b.Run("within-deadline", func(b *testing.B) { takeTurns(b, broker, gateway.Config{Deadline: 5 * time.Minute}) })
	b.Run("backlog-with-reject", func(b *testing.B) { takeTurns(b, broker, gateway.Config{Overflow: gateway.OverflowReject}) })
}

func takeTurns(b *testing.B, broker string, config gateway.Config) {
	var bareTime, sourceTime time.Duration
	for b.Loop() {
		start := time.Now()
		bare := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics("t"), kgo.ConsumerGroup(rand.Text())))
		for count := 0; count < turnRecords; {
			count += bare.PollFetches(b.Context()).NumRecords()
		}
		bareTime += time.Since(start)
		bare.Close()

		start = time.Now()
		count, done := 0, make(chan struct{})
		g := startGateway(config, broker, rand.Text(), func(_ context.Context, batch *ringbuf.Batch) error {
			if count += batch.Len(); count == turnRecords {
				close(done)
			}
			return nil
		})
		<-done
		sourceTime += time.Since(start)
		_ = g.Close()
	}
	b.ReportMetric(float64(b.N*turnRecords)/sourceTime.Seconds(), "records/s")
	b.ReportMetric(bareTime.Seconds()/sourceTime.Seconds(), "of-bare")
}
