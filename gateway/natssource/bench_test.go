package natssource

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/natsconn/testdata/natstest"
)

// Both read one backlog, until the broker has all their acknowledgements.
func BenchmarkAgainstBareClient(b *testing.B) {
	const records = 100_000
	broker := natstest.New(b, "").Start()
	js := broker.Client()
	stream, err := js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "s"})
	natstest.Must(b, err)
	record := []byte(`{"pad":"` + strings.Repeat("x", 90) + `"}`)
	for range records {
		_, err := js.PublishAsync("s", record)
		natstest.Must(b, err)
	}
	<-js.PublishAsyncComplete()
	finish := func(began time.Time, allSeen <-chan struct{}) time.Duration {
		<-allSeen
		awaitConsumer(b, js, drained)
		defer func() { natstest.Must(b, stream.DeleteConsumer(b.Context(), "tidegate")) }()
		return time.Since(began)
	}
	var bare, ours time.Duration
	for b.Loop() {
		began := time.Now()
		count, allSeen := countTo(records)
		consumer, err := stream.CreateConsumer(b.Context(), jetstream.ConsumerConfig{Durable: "tidegate", MaxAckPending: -1})
		natstest.Must(b, err)
		consuming, err := consumer.Consume(func(message jetstream.Msg) { _ = message.Ack(); count(1) }, jetstream.PullMaxMessages(4096))
		natstest.Must(b, err)
		bare += finish(began, allSeen)
		consuming.Stop()

		began = time.Now()
		countOurs, allSeen := countTo(records)
		source, err := New(broker.URL("s"), Options{})
		natstest.Must(b, err)
		null := sinks.Func(func(_ context.Context, batch *ringbuf.Batch) error { countOurs(batch.Len()); return nil })
		g, err := gateway.Start(gateway.Config{
			Overflow: gateway.OverflowReject,
			Sources:  []gateway.NamedSource{{Name: "nats", Source: source}},
			Lanes:    []gateway.Lane{{Name: "null", Processor: null}},
		})
		natstest.Must(b, err)
		ours += finish(began, allSeen)
		natstest.Must(b, g.Close())
	}
	b.ReportMetric(float64(b.N*records)/ours.Seconds(), "records/s")
	b.ReportMetric(bare.Seconds()/ours.Seconds(), "of-bare")
}

func countTo(total int) (count func(int), reached <-chan struct{}) {
	done := make(chan struct{})
	return func(n int) {
		if total -= n; total <= 0 && total+n > 0 {
			close(done)
		}
	}, done
}
