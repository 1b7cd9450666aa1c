package coordinator

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/skyline"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

type logText struct {
	mu   sync.Mutex
	text string
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text += string(p)
	return len(p), nil
}

func (l *logText) has(part string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text, part)
}

func TestABrokerThatComesLateLosesItsStreamAndGoes(t *testing.T) {
	reserved := must(net.Listen("tcp", "127.0.0.1:0"))
	_ = reserved.Close()
	url := "nats://" + reserved.Addr().String() + "/sky"
	startBroker := func() *server.Server {
		broker := must(server.NewServer(&server.Options{
			Host: "127.0.0.1", Port: reserved.Addr().(*net.TCPAddr).Port, JetStream: true, StoreDir: t.TempDir(), MaxPayload: 4096, NoSigs: true,
		}))
		broker.Start()
		t.Cleanup(broker.Shutdown)
		return broker
	}
	spec := skyline.Spec{Dimensions: must(skyline.ParseDimensions("x min")), Window: 24 * time.Hour, Step: time.Hour}
	var log logText
	startHub := func() *Coordinator {
		hub := must(Start(Config{HTTPAddr: "127.0.0.1:0", Source: url, Spec: spec, Log: zerolog.New(&log)}))
		t.Cleanup(func() { _ = hub.Close() })
		return hub
	}
	large := fmt.Sprintf(`{"t":0,"x":1,"pad":%q}`, strings.Repeat("é", 10_000))
	startSite := func(name string, spec skyline.Spec) (*Link, func()) {
		site, link := must(skyline.NewProcessor(skyline.Options{Spec: spec, TimeField: "t", Site: name})), must(NewBrokerLink(url, natsconn.Options{}))
		finish := link.Forward(site)
		lines := []byte(large + "\n" + `{"t":3600,"x":2}` + "\n")
		if err := site.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: lines, Count: 2, Weight: 1}}}); err != nil {
			t.Fatal(err)
		}
		return link, func() { _ = site.Close(); finish() }
	}
	hasSkyline := func(hub *Coordinator) func() bool {
		return func() bool {
			state := hub.merger.Current()
			return hub.source.ready() == nil && state.Exact && len(state.Records) == 1 && string(state.Records[0]) == large
		}
	}

	hub := startHub()
	link, stopSite := startSite("east", spec)
	if hub.source.ready() == nil || link.Ready() == nil {
		t.Error("ready without a broker")
	}
	broker := startBroker()
	eventually(t, "a record over the broker's limit arrives", hasSkyline(hub))

	broker.Shutdown()
	eventually(t, "both miss the broker", func() bool { return hub.source.ready() != nil && link.Ready() != nil })
	broker = startBroker()
	eventually(t, "a new coordinator rebuilds from an emptied broker", hasSkyline(startHub()))
	eventually(t, "the old one reads the new stream", hasSkyline(hub))

	other := spec
	other.Window = 2 * time.Hour
	_, stopOdd := startSite("odd", other)
	eventually(t, "both specs are logged", func() bool { return log.has("--window 2h") && log.has("--window 24h") })
	stopOdd()
	broker.Shutdown()
	stopSite()
}
