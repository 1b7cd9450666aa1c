package kafkasink

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/kafkaconn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startCluster(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	cluster := must(kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(3, "t"))...))
	t.Cleanup(cluster.Close)
	return cluster
}

func startSink(t testing.TB, url string, options Options) *Sink {
	sink := must(New("kafka://"+url, options))
	if err := sink.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.Close() })
	return sink
}

func batchOf(records ...string) *ringbuf.Batch {
	return &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(strings.Join(records, "\n") + "\n"), Count: len(records)}}}
}

func wantOutcome(t *testing.T, sink *Sink, want error, records ...string) {
	t.Helper()
	if err := sink.Process(t.Context(), batchOf(records...)); !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func storedCount(cluster *kfake.Cluster, topic string) (count int64) {
	for _, partition := range cluster.PartitionInfos(topic) {
		count += partition.HighWatermark
	}
	return count
}

func noise(chunks int) string {
	var text strings.Builder
	for range chunks {
		text.WriteString(rand.Text())
	}
	return `{"a":"` + text.String() + `"}`
}

// holdProduce leaves produce requests unanswered, and signals the first.
func holdProduce(cluster *kfake.Cluster) <-chan struct{} {
	arrived := make(chan struct{})
	signal := sync.OnceFunc(func() { close(arrived) })
	cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		signal()
		return nil, nil, true
	})
	return arrived
}

func TestOneMessageForEachRecord(t *testing.T) {
	t.Parallel()
	broker := startCluster(t).ListenAddrs()[0]
	want := map[string]string{`{"u":{"id":"a\"b"}}`: `a"b`, `{"u":{"id":7}}`: "7", `{"u":{"id":null}}`: "", `{}`: ""}
	var records []string
	for record := range want {
		records = append(records, record)
	}
	wantOutcome(t, startSink(t, broker+"/t", Options{KeyField: "u.id"}), nil, records...)

	reader := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics("t")))
	defer reader.Close()
	got := map[string]string{}
	for len(got) < len(want) {
		reader.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { got[string(r.Value)] = string(r.Key) })
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestTopicLimitCostsOnlyTheLargeRecord(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	if err := cluster.CreateTopic("small", 1, map[string]string{limitSetting: "2000"}); err != nil {
		t.Fatal(err)
	}
	sink := startSink(t, cluster.ListenAddrs()[0]+"/small", Options{})
	failed, _ := errors.AsType[sinks.Partial](sink.Process(t.Context(), batchOf("{}", noise(200), "{}")))
	if len(failed) != 1 || !errors.Is(failed[1], sinks.ErrTooLarge) {
		t.Errorf("got %v", failed)
	}
	wantOutcome(t, sink, nil, noise(70), noise(70), noise(70))
	if got := storedCount(cluster, "small"); got != 5 {
		t.Errorf("%d messages are stored", got)
	}
}

func TestWithheldLimitBlamesNoBystander(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	if err := cluster.CreateTopic("small", 1, map[string]string{limitSetting: "2000"}); err != nil {
		t.Fatal(err)
	}
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed})
	sink := startSink(t, cluster.ListenAddrs()[0]+"/small", Options{})
	wantOutcome(t, sink, nil, "{}")
	if sink.limit.bytes() != defaultLimitBytes {
		t.Fatal("the limit was not withheld")
	}
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { wantOutcome(t, sink, sinks.ErrTooLarge, noise(400)) })
		calls.Go(func() { wantOutcome(t, sink, nil, "{}") })
	}
	calls.Wait()
}

func TestRefusalsAndTheBuffer(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	sink := startSink(t, cluster.ListenAddrs()[0]+"/t", Options{MaxBytes: 1000})
	wantOutcome(t, sink, sinks.ErrTooLarge, noise(20), noise(20))
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord})
	wantOutcome(t, sink, sinks.ErrRefused, noise(20))
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed})
	wantOutcome(t, sink, sinks.ErrDenied, noise(20))
	wantOutcome(t, sink, nil, noise(20))
}

func TestOnePartitionsRefusalBlamesNoRecordYet(t *testing.T) {
	failed, _ := errors.AsType[sinks.Partial](outcome(sinks.Partial{}, sinks.Partial{1: kerr.InvalidRecord, 2: kerr.InvalidRecord}, 4))
	if len(failed) != 2 || errors.Is(failed[1], sinks.ErrRefused) || errors.Is(failed[1], sinks.ErrUnavailable) {
		t.Errorf("got %v", failed)
	}
}

func TestUnansweredCallEnds(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"context", "sink", "broker"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			cluster := startCluster(t)
			arrived := holdProduce(cluster)
			sink := startSink(t, cluster.ListenAddrs()[0]+"/t", Options{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			end := map[string]func(){"context": cancel, "sink": func() { _ = sink.Close() }, "broker": cluster.Close}[cause]
			go func() { <-arrived; end() }()
			batch := batchOf("{}")
			if err := sink.Process(ctx, batch); err == nil || errors.Is(err, sinks.ErrRefused) || errors.Is(err, sinks.ErrTooLarge) {
				t.Errorf("got %v, want an error to retry", err)
			}
			clear(batch.Runs[0].Lines) // for the race detector
		})
	}
}

func TestBrokerAbsentAtStart(t *testing.T) {
	t.Parallel()
	gone := startCluster(t)
	broker := gone.ListenAddrs()[0]
	gone.Close()
	var log bytes.Buffer
	sink := startSink(t, broker+"/t", Options{Options: kafkaconn.Options{Log: zerolog.New(&log)}})
	if err := sink.Process(t.Context(), batchOf("{}")); err == nil || errors.Is(err, sinks.ErrRefused) || sink.Ready() == nil {
		t.Fatalf("Process: %v; Ready: %v", err, sink.Ready())
	}
	cluster := startCluster(t, kfake.Ports(int(netip.MustParseAddrPort(broker).Port())))
	for tick := time.Tick(10 * time.Millisecond); sink.Ready() != nil; {
		<-tick
	}
	wantOutcome(t, sink, nil, "{}")
	_ = sink.Close()
	if storedCount(cluster, "t") != 1 || strings.Count(log.String(), "unavailable") != 1 || strings.Count(log.String(), "available again") != 1 {
		t.Errorf("%d stored; log: %s", storedCount(cluster, "t"), &log)
	}
}

// BenchmarkAgainstBareClient takes turns with a client that streams the same records under its default settings.
func BenchmarkAgainstBareClient(b *testing.B) {
	const callers, callsEach, batchRecords = 4, 50, 1000
	const turnRecords = callers * callsEach * batchRecords
	broker := startCluster(b, kfake.BlackholeProduce()).ListenAddrs()[0]
	records := make([]string, batchRecords)
	for i := range records {
		records[i] = noise(4)
	}
	batch, sink := batchOf(records...), startSink(b, broker+"/t", Options{})
	bare := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic("t")))
	defer bare.Close()
	check := func(_ *kgo.Record, err error) {
		if err != nil {
			b.Error(err)
		}
	}
	var bareTime, sinkTime time.Duration
	for b.Loop() {
		start := time.Now()
		for range callers * callsEach {
			for record := range batch.Records() {
				bare.Produce(context.Background(), &kgo.Record{Value: record.Data}, check)
			}
		}
		check(nil, bare.Flush(b.Context()))
		bareTime += time.Since(start)

		start = time.Now()
		var calls sync.WaitGroup
		for range callers {
			calls.Go(func() {
				for range callsEach {
					check(nil, sink.Process(b.Context(), batch))
				}
			})
		}
		calls.Wait()
		sinkTime += time.Since(start)
	}
	b.ReportMetric(float64(b.N*turnRecords)/sinkTime.Seconds(), "records/s")
	b.ReportMetric(bareTime.Seconds()/sinkTime.Seconds(), "of-bare")
}

func TestATopicThatIsMadeAgainIsWrittenTo(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	sink := startSink(t, cluster.ListenAddrs()[0]+"/t", Options{})
	wantOutcome(t, sink, nil, "{}")
	if err := errors.Join(cluster.DeleteTopic("t"), cluster.CreateTopic("t", 1, nil)); err != nil {
		t.Fatal(err)
	}
	for giveUp := time.Now().Add(30 * time.Second); sink.Process(t.Context(), batchOf("{}")) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("the sink never took a record again")
		}
	}
	if storedCount(cluster, "t") == 0 {
		t.Error("the new topic is empty")
	}
}
