package natssink_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/natsconn/testdata/natstest"
	"github.com/tidegate/tidegate/sinks/natssink"
)

func start(tb testing.TB, url, key string) *natssink.Sink {
	tb.Helper()
	sink, err := natssink.New(url, natssink.Options{KeyField: key})
	natstest.Must(tb, err)
	natstest.Must(tb, sink.Start())
	tb.Cleanup(func() { _ = sink.Close() })
	return sink
}

func batchOf(seq, count int, record string) *ringbuf.Batch {
	return &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(strings.Repeat(record+"\n", count)), Count: count, Seq: uint64(seq)}}}
}

func streamOf(tb testing.TB, js jetstream.JetStream, subject string, wantMessages int) jetstream.Stream {
	tb.Helper()
	name, err := js.StreamNameBySubject(tb.Context(), subject)
	natstest.Must(tb, err)
	stream, err := js.Stream(tb.Context(), name)
	natstest.Must(tb, err)
	if got := stream.CachedInfo().State.Msgs; got != uint64(wantMessages) {
		tb.Fatalf("%d messages, want %d", got, wantMessages)
	}
	return stream
}

func TestRetriesAreDeduplicatedButOtherSinksAreNot(t *testing.T) {
	broker := natstest.New(t, "").Start()
	for range 2 {
		sink := start(t, broker.URL("s"), "")
		natstest.Eventually(t, sink.Ready)
		natstest.Must(t, sink.Process(t.Context(), batchOf(0, 3000, `{}`)))
		natstest.Must(t, sink.Process(t.Context(), batchOf(0, 5000, `{}`)))
	}
	streamOf(t, broker.Client(), "s", 10000)
}

func TestKeysBecomeOneToken(t *testing.T) {
	broker := natstest.New(t, "").Start()
	sink, js := start(t, broker.URL("s"), "k"), broker.Client()
	natstest.Eventually(t, sink.Ready)
	seq := 0
	for record, want := range map[string]string{
		`{"k":"eu-1"}`: "s.eu-1", `{"k":1.5}`: "s.1%2e5", `{"k":"* >\r\n%"}`: "s.%2a%20%3e%0d%0a%25",
		`{}`: "s.~", `{"k":null}`: "s.~", `{"k":""}`: "s.~",
		`{"k":"` + strings.Repeat("a", 1e6) + `"}`: "s.~cdc76e5c9914fb9281a1c7e284d73e67",
	} {
		seq++
		natstest.Must(t, sink.Process(t.Context(), batchOf(seq, 1, record)))
		message, err := streamOf(t, js, "s.*", seq).GetMsg(t.Context(), uint64(seq))
		natstest.Must(t, err)
		if message.Subject != want || string(message.Data) != record {
			t.Errorf("%.40s went to %s, want %s", record, message.Subject, want)
		}
	}
}

func TestALargeRecordCostsOnlyItself(t *testing.T) {
	broker := natstest.New(t, "max_payload: 2000").Start()
	js := broker.Client()
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "mine", Subjects: []string{"s"}, MaxMsgSize: 1000})
	natstest.Must(t, err)
	sink := start(t, broker.URL("s"), "")
	natstest.Eventually(t, sink.Ready)
	for i, size := range []int{1500, 1985, 3000} {
		small := batchOf(2*i, 1, `{}`)
		large := batchOf(2*i+1, 1, `{"a":"`+strings.Repeat("x", size)+`"}`)
		both := &ringbuf.Batch{Runs: []ringbuf.Run{small.Runs[0], large.Runs[0]}}
		if failed, _ := errors.AsType[sinks.Partial](sink.Process(t.Context(), both)); len(failed) != 1 || !errors.Is(failed[1], sinks.ErrTooLarge) {
			t.Fatal(size, failed)
		}
	}
	streamOf(t, js, "s", 3)
}

func TestADeniedUserIsAnOutageUntilTheLoginChanges(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, `authorization { users = [{user: old, password: a, permissions: {publish: {deny: s}}}, {user: new, password: b}] }`).Start()
	sink := start(t, "nats://old:a@"+broker.Addr+"/s", "")
	natstest.Eventually(t, sink.Ready)
	if err := sink.Process(t.Context(), batchOf(0, 2, `{}`)); !errors.Is(err, sinks.ErrDenied) {
		t.Fatal(err)
	}
	fresh, err := natssink.New("nats://new:b@"+broker.Addr+"/s", natssink.Options{})
	natstest.Must(t, err)
	sink.TakeCredentials(fresh)
	natstest.Eventually(t, func() error { return sink.Process(t.Context(), batchOf(0, 2, `{}`)) })
}

func TestBrokerComesAndGoes(t *testing.T) {
	broker := natstest.New(t, "")
	sink := start(t, broker.URL("s"), "")
	for round := range 2 {
		batch := batchOf(10*round, 10, `{}`)
		if err := sink.Process(t.Context(), batch); err == nil || errors.Is(err, sinks.ErrRefused) {
			t.Fatal("with no broker:", err)
		}
		broker.Start()
		natstest.Eventually(t, func() error { return sink.Process(t.Context(), batch) })
		js := broker.Client()
		name := streamOf(t, js, "s", 10).CachedInfo().Config.Name
		natstest.Must(t, js.DeleteStream(t.Context(), name)) // the next round makes it again
		js.Conn().Close()
		broker.Stop()
	}
}

func TestUnansweredCallEndsWithItsContext(t *testing.T) {
	broker := natstest.New(t, "").Start()
	_, err := broker.Client().CreateStream(t.Context(), jetstream.StreamConfig{Name: "mute", Subjects: []string{"s"}, NoAck: true})
	natstest.Must(t, err)
	sink := start(t, broker.URL("s"), "")
	natstest.Eventually(t, sink.Ready)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := sink.Process(ctx, batchOf(0, 3, `{}`)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}

// The bare client publishes asynchronously, with no message ids and no pause between batches.
func BenchmarkAgainstBareClient(b *testing.B) {
	const records, batchRecords = 100_000, 5000
	record := `{"pad":"` + strings.Repeat("x", 90) + `"}`
	broker := natstest.New(b, "").Start()
	sink, js := start(b, broker.URL("sink"), ""), broker.Client()
	natstest.Eventually(b, sink.Ready)
	_, err := js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "bare"})
	natstest.Must(b, err)
	var bare, ours time.Duration
	batch, data := batchOf(0, batchRecords, record), []byte(record)
	for b.Loop() {
		began := time.Now()
		for range records {
			if _, err := js.PublishAsync("bare", data); err != nil {
				b.Fatal(err)
			}
		}
		<-js.PublishAsyncComplete()
		bare += time.Since(began)
		began = time.Now()
		for range records / batchRecords {
			natstest.Must(b, sink.Process(b.Context(), batch))
			batch.Runs[0].Seq += batchRecords
		}
		ours += time.Since(began)
	}
	streamOf(b, js, "sink", b.N*records)
	streamOf(b, js, "bare", b.N*records)
	b.ReportMetric(float64(b.N*records)/ours.Seconds(), "records/s")
	b.ReportMetric(bare.Seconds()/ours.Seconds(), "of-bare")
}
