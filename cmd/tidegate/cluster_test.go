package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const clusterWindowHours = 3

type offer struct {
	ID   int `json:"id"`
	T    int `json:"t"`
	X, Y int
}

func startBrokerCluster(t *testing.T) (nodes []*natsserver.Server) {
	var ports []int
	var routes []string
	var reserved []net.Listener
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		reserved, ports, routes = append(reserved, listener), append(ports, listener.Addr().(*net.TCPAddr).Port), append(routes, "nats://"+listener.Addr().String())
	}
	for _, listener := range reserved {
		_ = listener.Close()
	}
	for i, port := range ports {
		node, err := natsserver.NewServer(&natsserver.Options{
			ServerName: fmt.Sprint("node", i), Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
			Cluster: natsserver.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: natsserver.RoutesFromStr(strings.Join(routes, ",")),
		})
		if err != nil {
			t.Fatal(err)
		}
		node.Start()
		t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
		nodes = append(nodes, node)
	}
	eventually(t, "the cluster has formed", func() bool {
		return slices.ContainsFunc(nodes, func(node *natsserver.Server) bool { return len(node.JetStreamClusterPeers()) == len(nodes) })
	})
	return nodes
}

// offerLoad publishes offers, dated in whatever hour the test has reached, so that no clock moves the window.
type offerLoad struct {
	hour, acknowledged atomic.Int64
	stop               func() // returns once the last offer is acknowledged
}

func startOffers(t *testing.T, urls string) *offerLoad {
	conn, err := nats.Connect(urls, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Second))
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the offers have a stream", func() bool {
		_, err := js.CreateStream(context.Background(), jetstream.StreamConfig{Name: "offers", Subjects: []string{"offers"}, Replicas: 3})
		return err == nil
	})
	load, random := new(offerLoad), rand.New(rand.NewPCG(1, 2))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for pace := time.Tick(2 * time.Millisecond); ctx.Err() == nil; <-pace {
			x := random.IntN(10_000)
			text, _ := json.Marshal(offer{int(load.acknowledged.Load()), int(load.hour.Load()) * 3600, x, 10_000 - x + random.IntN(500)})
			for ; t.Context().Err() == nil; <-pace {
				if _, err := js.Publish(context.Background(), "offers", text); err == nil {
					load.acknowledged.Add(1)
					break
				}
			}
		}
	})
	load.stop = func() { cancel(); running.Wait() }
	t.Cleanup(load.stop)
	return load
}

func processedOffers(files []string) map[int]offer {
	all := map[int]offer{}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			if o := (offer{}); json.Unmarshal([]byte(line), &o) == nil && o.ID >= 0 { // the last line may be half written
				all[o.ID] = o
			}
		}
	}
	return all
}

func bestOffers(all map[int]offer, fromSeconds int) (ids []int) {
	window := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(o offer) bool { return o.T < fromSeconds })
	for _, o := range window {
		if !slices.ContainsFunc(window, func(b offer) bool { return b.X <= o.X && b.Y <= o.Y && (b.X < o.X || b.Y < o.Y) }) {
			ids = append(ids, o.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (s *server) waitUntilReady(t *testing.T) {
	t.Helper()
	eventually(t, s.HTTP+" is ready", func() bool {
		status, _ := s.request(t, "GET", "/readyz", "")
		return status == http.StatusOK
	})
}

func TestAClusterLosesABrokerAGatewayAndACoordinator(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs three brokers and six programs")
	}
	nodes := startBrokerCluster(t)
	load := startOffers(t, nodes[0].ClientURL())
	spec := []string{"--skyline", "X min, Y min", "--window", fmt.Sprint(clusterWindowHours, "h"), "--step", "1h"}
	var everyone, gateways []*server
	t.Cleanup(func() {
		for _, s := range everyone {
			if t.Failed() {
				t.Logf("%v\n%s", s.cmd.Args[1:], &s.log)
			}
		}
	})
	coordinate := func(node *natsserver.Server) *server {
		hub := launch(t, exec.Command(program, append([]string{"coordinator", "--http", "127.0.0.1:0", "--source", node.ClientURL() + "/sky"}, spec...)...))
		everyone = append(everyone, hub)
		return hub
	}
	var files []string
	for i, node := range nodes {
		files = append(files, filepath.Join(t.TempDir(), "offers.ndjson"))
		gateways = append(gateways, serve(t, append([]string{
			"--source", node.ClientURL() + "/offers", "--group", "all", "--overflow", "reject", "--sink", "file:" + files[i],
			"--time", "t", "--upstream", node.ClientURL() + "/sky", "--site", fmt.Sprint("site", i),
		}, spec...)...))
	}
	everyone = append(everyone, gateways...)
	hubs := []*server{coordinate(nodes[0]), coordinate(nodes[1])}
	for _, s := range everyone {
		s.waitUntilReady(t)
	}
	runAnHour := func() {
		t.Helper()
		load.hour.Add(1)
		enough := int(load.acknowledged.Load()) + 200
		eventually(t, "offers flow", func() bool { return len(processedOffers(files)) >= enough })
	}

	runAnHour()
	nodes[0].Shutdown()
	runAnHour()
	gateways[1].waitUntilReady(t) // a site whose farewell is lost counts as silent, and nothing is exact after that
	gateways[1].stop(t)
	gateways = slices.Delete(gateways, 1, 2)
	runAnHour()
	hubs[1].stop(t)
	hubs[1] = coordinate(nodes[2])
	for range clusterWindowHours {
		runAnHour()
	}
	load.stop()

	eventually(t, "every offer is processed", func() bool { return len(processedOffers(files)) == int(load.acknowledged.Load()) })
	end := int(load.hour.Load()+1) * 3600
	for _, g := range gateways {
		eventually(t, "nothing is pending", func() bool {
			lanes := g.stats(t).Lanes
			return lanes[0].Pending+lanes[1].Pending == 0
		})
		g.post(t, fmt.Sprintf(`{"id":-1,"t":%d,"X":0,"Y":0}`, end)) // closes the last hour
	}
	want := bestOffers(processedOffers(files), end-clusterWindowHours*3600)
	for i, hub := range hubs {
		hub.waitUntilReady(t)
		var state struct {
			End     int
			Exact   bool
			Records []offer
		}
		eventually(t, "the last hour is exact", func() bool {
			_, answer := hub.request(t, "GET", "/v1/skyline", "")
			return json.Unmarshal([]byte(answer), &state) == nil && state.End == end && state.Exact
		})
		got := map[int]bool{} // an offer that the broker delivers twice is there twice
		for _, o := range state.Records {
			got[o.ID] = true
		}
		if ids := slices.Sorted(maps.Keys(got)); !slices.Equal(ids, want) || len(want) < 2 {
			t.Errorf("coordinator %d has %v, want %v", i, ids, want)
		}
	}
}
