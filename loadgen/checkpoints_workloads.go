package loadgen

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/query"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// Workload is what a gateway is busy with while its checkpoints are timed.
type Workload string

// The workloads, after those of the paper on checkpoint prediction.
const (
	CPUHeavy     Workload = "cpu"       // a skyline of anti-correlated records
	MemoryHeavy  Workload = "memory"    // a GROUP BY whose groups pile up until each window ends
	NetworkHeavy Workload = "network"   // large records, passed on to an HTTP job
	Contended    Workload = "contended" // a GROUP BY of up to a million groups, beside rivals for cores, memory and disk
)

type workload struct {
	processor sinks.Processor
	payload   Payload
	peakRate  float64 // records a second
	contended bool
	finish    func() error // called once the gateway is closed; fails if the work was not done to the end
}

var workloads = map[Workload]func(seed uint64) (workload, error){
	CPUHeavy: skylineWorkload, NetworkHeavy: forwardingWorkload,
	MemoryHeavy: func(seed uint64) (workload, error) { return groupingWorkload(seed, "3s") },
	Contended: func(seed uint64) (workload, error) {
		work, err := groupingWorkload(seed, "30s")
		work.contended = true
		return work, err
	},
}

func skylineWorkload(seed uint64) (workload, error) {
	dimensions, err := skyline.ParseDimensions("x1 min, x2 min, x3 min, x4 min, x5 min, x6 min")
	if err != nil {
		return workload{}, err
	}
	processor, err := skyline.NewProcessor(skyline.Options{
		Spec: skyline.Spec{Dimensions: dimensions, Window: 2 * time.Second, Step: 100 * time.Millisecond},
	})
	if err != nil {
		return workload{}, err
	}
	points := SitesScenario{Data: AntiCorrelated, Spread: 0.05, Dimensions: len(dimensions), Rate: 1, Seed: seed}
	payload := func(dst []byte, seq int) []byte { return points.appendStep(dst, 0, seq) }
	return workload{processor: processor, payload: payload, peakRate: 20_000, finish: processor.CheckFields}, nil
}

func groupingWorkload(seed uint64, window string) (workload, error) {
	registry, err := queries.New(queries.Options{Engine: query.Options{MaxGroups: 1_000_000, MaxQueryBytes: checkpointMemoryBytes / 2}})
	if err != nil {
		return workload{}, err
	}
	sql := "SELECT customer, count(*) AS n, avg(ms) AS mean FROM events [RANGE " + window + "] GROUP BY customer HAVING n > 9"
	if _, err := registry.Add(queries.Definition{Name: "customers", SQL: sql}, nil); err != nil {
		return workload{}, err
	}
	random := rand.New(rand.NewPCG(seed, 2))
	payload := func(dst []byte, _ int) []byte {
		return fmt.Appendf(dst, `{"customer":"c%d","ms":%d}`+"\n", random.IntN(1_000_000), random.IntN(500))
	}
	check := func() error {
		if status, _ := registry.Status("customers"); status.State == queries.Stopped {
			return fmt.Errorf("the query was stopped: %s", status.Reason)
		}
		return nil
	}
	return workload{processor: registry, payload: payload, peakRate: 40_000, finish: check}, nil
}

func forwardingWorkload(uint64) (workload, error) {
	const recordBytes, jobTime = 8 << 10, 20 * time.Millisecond
	job := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the gateway hears of a broken request by itself
		sleep(r.Context(), jobTime)
	}))
	sink, err := httpsink.New(job.URL, httpsink.Options{})
	if err != nil {
		job.Close()
		return workload{}, err
	}
	body := strings.Repeat("x", recordBytes)
	payload := func(dst []byte, seq int) []byte { return fmt.Appendf(dst, `{"seq":%d,"body":"%s"}`+"\n", seq, body) }
	return workload{processor: sink, payload: payload, peakRate: 5000, finish: func() error { job.Close(); return nil }}, nil
}
