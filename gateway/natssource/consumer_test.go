package natssource

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks/natsconn/testdata/natstest"
)

func makeStream(t *testing.T, js jetstream.JetStream, config jetstream.StreamConfig) jetstream.Stream {
	t.Helper()
	stream, err := js.CreateStream(t.Context(), config)
	natstest.Must(t, err)
	return stream
}

func wantRefusal(t *testing.T, s *Source, cause string) {
	t.Helper()
	natstest.Eventually(t, func() error {
		if err := s.Ready(); !strings.Contains(fmt.Sprint(err), cause) {
			return fmt.Errorf("no %q in: %w", cause, err)
		}
		return nil
	})
}

func TestAConsumerThatWouldLoseMessagesIsRefused(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, "").Start()
	stream := makeStream(t, broker.Client(), jetstream.StreamConfig{Name: "S", Subjects: []string{"s"}, Retention: jetstream.InterestPolicy})
	for setting, config := range map[string]jetstream.ConsumerConfig{
		"max_deliver": {MaxDeliver: 3}, "headers_only": {HeadersOnly: true}, "inactive_threshold": {InactiveThreshold: 1e12},
	} {
		config.Durable = setting
		_, err := stream.CreateConsumer(t.Context(), config)
		natstest.Must(t, err)
		s, _ := run(t, broker.URL("s"), Options{Group: setting}, new(tally))
		wantRefusal(t, s, "; change it")
	}
}

func TestASubjectThatComesToSpanTwoStreamsIsRefused(t *testing.T) {
	t.Parallel()
	broker := natstest.New(t, "").Start()
	makeStream(t, broker.Client(), jetstream.StreamConfig{Name: "EU", Subjects: []string{"orders.eu"}})
	s, _ := run(t, broker.URL("orders.*"), Options{}, new(tally))
	natstest.Eventually(t, s.Ready)
	makeStream(t, broker.Client(), jetstream.StreamConfig{Name: "US", Subjects: []string{"orders.us"}})
	wantRefusal(t, s, "the streams EU, US")
}

func TestAStreamThatIsFedFromElsewhereIsReadAndItsLagShown(t *testing.T) {
	t.Parallel()
	if os.Getenv("TIDEGATE_NATS_SERVER") != "" {
		t.Skip("nats-server 2.9 allows no filter on such a stream")
	}
	broker := natstest.New(t, "").Start()
	js := broker.Client()
	makeStream(t, js, jetstream.StreamConfig{Name: "ORIGIN", Subjects: []string{"s"}})
	publish(t, js, 0, 5)
	fed := makeStream(t, js, jetstream.StreamConfig{Name: "COPY", Sources: []*jetstream.StreamSource{{Name: "ORIGIN"}}})
	natstest.Eventually(t, func() error {
		_, err := fed.GetMsg(t.Context(), 5)
		return err
	})
	natstest.Must(t, js.DeleteStream(t.Context(), "ORIGIN"))
	s, _ := run(t, broker.URL("s"), Options{}, intakeFunc(func(_ context.Context, _ []source.Message, _ func(from, to int)) error { return nil }))
	natstest.Eventually(t, func() error {
		if messages, _ := s.held.load(); messages != 5 || s.Backlog() != 5 {
			return fmt.Errorf("%d read, and a backlog of %d", messages, s.Backlog())
		}
		return nil
	})
}
