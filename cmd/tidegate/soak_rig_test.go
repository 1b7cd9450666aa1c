package main

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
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
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	soakToken   = "soak-token"
	soakJobRate = 3500 // records a second: over the load's mean, and under its peaks
)

var soakSkyline = []string{"--skyline", "ms min, size max", "--window", "30s"}

// soakRig is what the gateways of BenchmarkSoak share.
type soakRig struct {
	b                 *testing.B
	identity, tokens  string
	secure            *tls.Config
	natsURL, kafkaURL string
	streams           jetstream.JetStream
	topics            *kgo.Client
	coordinator       *soakProcess
}

func (r *soakRig) check(err error) {
	r.b.Helper()
	if err != nil {
		r.b.Fatal(err)
	}
}

func newSoakRig(b *testing.B) *soakRig {
	r := &soakRig{b: b, identity: newIdentity(b), tokens: writeFile(b, "tokens", soakToken)}
	r.secure = tlsOf(b, clientSettings{caFile: r.identity})

	broker, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, JetStream: true, StoreDir: b.TempDir(), NoSigs: true})
	r.check(err)
	broker.Start()
	b.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	eventually(b, "NATS listens", broker.JetStreamEnabled)
	conn, err := nats.Connect("", nats.InProcessServer(broker))
	r.check(err)
	b.Cleanup(conn.Close)
	r.streams, err = jetstream.New(conn)
	r.check(err)
	_, err = r.streams.CreateStream(b.Context(), jetstream.StreamConfig{Name: "soak", Subjects: []string{"in.*", "out"}, MaxAge: time.Minute})
	r.check(err)

	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "out", "shed", "spool", "reject"))
	r.check(err)
	b.Cleanup(cluster.Close)
	r.topics, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ProducerLinger(0))
	r.check(err)
	b.Cleanup(r.topics.Close)

	r.natsURL, r.kafkaURL = broker.ClientURL(), "kafka://"+cluster.ListenAddrs()[0]
	r.coordinator = new(r.launch("coordinator", "coordinator"))
	return r
}

// soakProcess is a gateway or the coordinator.
type soakProcess struct {
	*soakRig
	*server
	name   string
	client *http.Client
}

func (r *soakRig) launch(name string, args ...string) soakProcess {
	access := []string{"--http", "127.0.0.1:0", "--token-file", r.tokens, "--tls-cert", r.identity, "--tls-key", r.identity}
	running := launch(r.b, exec.Command(program, slices.Concat(args, soakSkyline, access)...))
	return soakProcess{r, running, name, &http.Client{Transport: &http.Transport{TLSClientConfig: r.secure, MaxIdleConnsPerHost: 4}}}
}

// open returns nil after a failure.
func (p *soakProcess) open(method, path, body string, header http.Header) *http.Response {
	request, _ := http.NewRequestWithContext(p.b.Context(), method, "https://"+p.HTTP+path, strings.NewReader(body))
	request.Header = header
	request.Header.Set("Authorization", "Bearer "+soakToken)
	response, err := p.client.Do(request)
	if err != nil {
		p.b.Error(err)
	}
	return response
}

// call fails the run on any refusal but a request to slow down.
func (p *soakProcess) call(method, path, body string) (taken bool, answer string) {
	header := http.Header{}
	if strings.HasPrefix(body, "{") {
		header.Set("Content-Type", "application/json")
	}
	response := p.open(method, path, body, header)
	if response == nil {
		return false, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if taken = response.StatusCode < 300; !taken && response.Header.Get("Retry-After") == "" {
		p.b.Errorf("%s: %s %s: %s: %s", p.name, method, path, response.Status, text)
	}
	return taken, string(text)
}

// soakSite is a gateway with its job, named after its --overflow.
type soakSite struct {
	soakProcess
	job  *soakJob
	sent uint64
}

func (r *soakRig) site(overflow string, more ...string) *soakSite {
	job, dir := new(soakJob), r.b.TempDir()
	endpoint := httptest.NewServer(job)
	r.b.Cleanup(endpoint.Close)
	args := []string{
		"serve", "--tcp", "127.0.0.1:0", "--deadline", "500ms", "--overflow", overflow, "--data-dir", filepath.Join(dir, "data"),
		"--sink", endpoint.URL, "--sink-gzip", "--sink", "file:" + os.DevNull, "--sink", "exec:cat", "--exec-ack",
		"--sink", "mean:ms", "--ring-step", "1000", "--sink", r.natsURL + "/out", "--sink", r.kafkaURL + "/out",
		"--source", r.natsURL + "/in." + overflow, "--source", r.kafkaURL + "/" + overflow, "--group", overflow,
		"--priority", "level=error", "--fair-by", "tenant", "--shed-to", "file:" + filepath.Join(dir, "shed.ndjson"),
		"--time", "ts", "--max-age", "1h", "--upstream", "https://" + r.coordinator.HTTP, "--site", overflow,
		"--ca-file", r.identity, "--upstream-token-file", r.tokens,
		"--query", "tenants=SELECT tenant, count(*) AS n, median(ms) AS ms FROM events [RANGE 30s SLIDE 1s] GROUP BY tenant",
		"--query", "slow=SELECT * FROM events WHERE ms > 10", "--query-sink", "slow=null",
		"--history", "20s", "--archive", filepath.Join(dir, "archive"),
	}
	return &soakSite{soakProcess: r.launch(overflow, append(args, more...)...), job: job}
}

// soakJob does soakJobRate records a second, and is down for two seconds of each minute.
type soakJob struct {
	busy    sync.Mutex
	records atomic.Uint64
}

func (j *soakJob) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	unpacked, err := gzip.NewReader(r.Body)
	if err != nil || time.Now().Second() < 2 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	body, _ := io.ReadAll(unpacked)
	records := bytes.Count(body, []byte("\n"))
	j.busy.Lock()
	defer j.busy.Unlock()
	time.Sleep(time.Duration(records) * time.Second / soakJobRate)
	j.records.Add(uint64(records))
}
