package loadgen

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/tidegate/tidegate/sinks/skyline"
)

// idleTicks is how often in a step a coordinator looks for something to close, besides the time that it finds it.
const idleTicks = 19

// ScaleResult is what a number of sites cost their coordinator, apart from the transport.
type ScaleResult struct {
	SitesScenario
	Cores                 float64 `json:"cores"` // seconds of merging for each second of records
	HeapBytes             int64   `json:"heap_bytes"`
	InboundBytesPerSecond float64 `json:"inbound_bytes_per_second"`
	SentPerSecond         float64 `json:"sent_per_second"` // records
	SkylineRecords        int     `json:"skyline_records"`
}

// RunScale is [RunSites] for BOCS alone, seen from the coordinator. It calls progress after each step.
// It measures the heap, so nothing else may run in the process.
func RunScale(ctx context.Context, s SitesScenario, progress func()) (ScaleResult, error) {
	if err := s.Validate(); err != nil {
		return ScaleResult{}, err
	}
	network, err := newSiteNetwork(s, skyline.BOCS, 0)
	if err != nil {
		return ScaleResult{}, err
	}
	for step := range s.WindowSeconds + s.Steps {
		if step == s.WindowSeconds {
			network.cost = sitesCost{}
		}
		if err := errors.Join(ctx.Err(), network.runStep(ctx, step)); err != nil {
			return ScaleResult{}, err
		}
		began := time.Now()
		for range idleTicks {
			network.merger.Tick(time.Duration(step+1) * time.Second)
		}
		network.cost.atCoordinator += time.Since(began)
		progress()
	}
	state, cost, seconds := network.merger.Current(), network.cost, float64(s.Steps)
	if !state.Exact || state.End != float64(s.WindowSeconds+s.Steps) {
		return ScaleResult{}, errors.New("the coordinator did not end with the exact skyline, so the figures would mislead")
	}
	result := ScaleResult{
		SitesScenario: s, Cores: cost.atCoordinator.Seconds() / seconds, SkylineRecords: len(state.Records),
		InboundBytesPerSecond: float64(cost.sentBytes) / seconds, SentPerSecond: float64(cost.sent) / seconds,
	}
	merger := network.merger
	*network = siteNetwork{}
	withMerger := liveHeapBytes()
	runtime.KeepAlive(merger)
	result.HeapBytes = withMerger - liveHeapBytes()
	return result, nil
}

func liveHeapBytes() int64 {
	runtime.GC()
	runtime.GC() // pools take two rounds to empty
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
