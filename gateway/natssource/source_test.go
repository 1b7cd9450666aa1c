package natssource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks/natsconn/testdata/natstest"
)

type intakeFunc func(context.Context, []source.Message, func(from, to int)) error

func (f intakeFunc) Take(ctx context.Context, messages []source.Message, settled func(from, to int)) error {
	return f(ctx, messages, settled)
}

// tally is an intake that settles at once.
type tally struct {
	mu         sync.Mutex
	seen       map[string]bool
	deliveries int
}

func (c *tally) Take(_ context.Context, messages []source.Message, settled func(from, to int)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	for _, message := range messages {
		c.seen[string(message.Data)] = true
	}
	c.deliveries += len(messages)
	settled(0, len(messages))
	return nil
}

func (c *tally) await(t *testing.T, want int) (deliveries int) {
	t.Helper()
	natstest.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if deliveries = c.deliveries; len(c.seen) != want {
			return fmt.Errorf("%d different messages, want %d", len(c.seen), want)
		}
		return nil
	})
	return deliveries
}

func run(t *testing.T, url string, opts Options, intake source.Intake) (source *Source, stop func()) {
	t.Helper()
	source, err := New(url, opts)
	natstest.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { source.Run(ctx, intake) })
	stop = func() { cancel(); running.Wait(); natstest.Must(t, source.Close()) }
	t.Cleanup(stop)
	return source, stop
}

func publish(t *testing.T, js jetstream.JetStream, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		natstest.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := js.Publish(ctx, "s", fmt.Appendf(nil, `{"n":%d}`, n), jetstream.WithMsgID(strconv.Itoa(n)))
			return err
		})
	}
}

func awaitConsumer(tb testing.TB, js jetstream.JetStream, check func(*jetstream.ConsumerInfo) bool) (info *jetstream.ConsumerInfo) {
	tb.Helper()
	natstest.Eventually(tb, func() error {
		ctx, cancel := context.WithTimeout(tb.Context(), time.Second)
		defer cancel()
		name, err := js.StreamNameBySubject(ctx, "s")
		if err != nil {
			return err
		}
		consumer, err := js.Consumer(ctx, name, "tidegate")
		if err != nil {
			return err
		}
		if info = consumer.CachedInfo(); !check(info) {
			return fmt.Errorf("consumer: %+v", info)
		}
		return nil
	})
	return info
}

func drained(info *jetstream.ConsumerInfo) bool {
	return info.NumPending == 0 && info.NumAckPending == 0
}

func TestAGroupSplitsTheStreamAndAnotherGetsItAll(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, "").Start()
	var shared, other tally
	run(t, broker.URL("s"), Options{}, &shared)
	run(t, broker.URL("s"), Options{}, &shared)
	js := broker.Client()
	awaitConsumer(t, js, func(info *jetstream.ConsumerInfo) bool { return info.NumWaiting == 2 })
	publish(t, js, 0, 500)
	run(t, broker.URL("s"), Options{Group: "other"}, &other)
	awaitConsumer(t, js, drained)
	if a, b := shared.await(t, 500), other.await(t, 500); a != 500 || b != 500 {
		t.Fatal(a, b, "deliveries")
	}
}

func TestAPausedSourceStopsFetchingAndKeepsItsMessages(t *testing.T) {
	t.Parallel()
	const ackWait = time.Second
	broker := natstest.New(t, "max_payload: 1024").Start()
	var all tally
	resume, paused := context.WithCancel(t.Context())
	defer paused()
	opts := Options{ackWait: ackWait, MaxBytes: 1}
	run(t, broker.URL("s"), opts, intakeFunc(func(ctx context.Context, messages []source.Message, settled func(from, to int)) error {
		<-resume.Done()
		return all.Take(ctx, messages, settled)
	}))
	js := broker.Client()
	answers, err := js.Conn().SubscribeSync("$JS.ACK.>")
	natstest.Must(t, err)
	publish(t, js, 0, 3000)
	first, err := answers.NextMsg(time.Minute)
	natstest.Must(t, err)
	for renewals := 0; renewals < 5; { // longer than ackWait
		next, err := answers.NextMsg(time.Minute)
		natstest.Must(t, err)
		if next.Subject == first.Subject {
			renewals++
		}
	}
	awaitConsumer(t, js, func(info *jetstream.ConsumerInfo) bool { return info.NumPending > 1000 && info.AckFloor.Stream == 0 })
	paused()
	awaitConsumer(t, js, drained)
	if deliveries := all.await(t, 3000); deliveries != 3000 {
		t.Fatal(deliveries, "deliveries")
	}
}

func TestCloseHandsBackWhatIsUnsettled(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, "").Start()
	began := time.Now().Add(-time.Second)
	opts := Options{ackWait: time.Hour}
	_, stop := run(t, broker.URL("s"), opts, intakeFunc(func(_ context.Context, messages []source.Message, settled func(from, to int)) error {
		for i, message := range messages {
			if message.Time.Before(began) {
				t.Error("the broker's time is", message.Time)
			}
			if len(message.Data) == len(`{"n":0}`) {
				settled(i, i+1)
			}
		}
		return nil
	}))
	js := broker.Client()
	publish(t, js, 0, 100)
	awaitConsumer(t, js, func(info *jetstream.ConsumerInfo) bool { return info.NumPending == 0 && info.NumAckPending == 90 })
	stop()
	var heir tally
	run(t, broker.URL("s"), opts, &heir)
	heir.await(t, 90)
	awaitConsumer(t, js, drained)
}

func TestAGroupOnAnotherSubjectIsRefused(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, "").Start()
	first, _ := run(t, broker.URL("a.*"), Options{}, new(tally))
	natstest.Eventually(t, first.Ready)
	second, _ := run(t, broker.URL("a.b"), Options{}, new(tally))
	natstest.Eventually(t, func() error {
		if err := second.Ready(); !strings.Contains(fmt.Sprint(err), "another --group") {
			return fmt.Errorf("ready: %w", err)
		}
		return nil
	})
}

func TestBrokerComesAndGoes(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, "")
	var all tally
	source, stop := run(t, broker.URL("s"), Options{ackWait: time.Second}, &all)
	for round := range 2 {
		broker.Start()
		js := broker.Client()
		publish(t, js, 50*round, 50*round+50)
		all.await(t, 50*round+50)
		natstest.Eventually(t, source.Ready)
		js.Conn().Close()
		broker.Stop()
		natstest.Eventually(t, func() error {
			if source.Ready() == nil {
				return errors.New("ready with no broker")
			}
			return nil
		})
	}
	stop()
}

func TestLossOfTheConsumersLeader(t *testing.T) {
	t.Parallel()
	nodes := natstest.Cluster(t)
	js := nodes[0].Client()
	natstest.Eventually(t, func() error { // a request made before the first election would wait out its timeout
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := js.AccountInfo(ctx)
		return err
	})
	var all tally
	run(t, "nats://"+nodes[0].Addr+","+nodes[1].Addr+","+nodes[2].Addr+"/s", Options{ackWait: time.Second}, &all)
	publish(t, js, 0, 100)
	info := awaitConsumer(t, js, func(info *jetstream.ConsumerInfo) bool { return info.Cluster != nil && info.Cluster.Leader != "" })
	if len(info.Cluster.Replicas) != 2 {
		t.Fatalf("%+v", info.Cluster)
	}
	leader := slices.IndexFunc(nodes, func(node *natstest.Server) bool { return node.Name == info.Cluster.Leader })
	nodes[leader].Stop()
	publish(t, nodes[(leader+1)%3].Client(), 100, 200)
	all.await(t, 200)
}
