package loadgen

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	maxSimulatedSites = 1000
	maxSitesRecords   = 40e6
	maxSpread         = 0.5
)

// SitesScenario is one setting of the BOCS paper's experiment. A step is a second.
type SitesScenario struct {
	Data          Distribution `json:"data"`
	Spread        float64      `json:"spread,omitempty"` // standard deviation of an anti-correlated record's mean round 0.5
	Sites         int          `json:"sites"`
	Dimensions    int          `json:"dimensions"`
	Rate          int          `json:"rate"` // records a second at each site
	WindowSeconds int          `json:"window_seconds"`
	Steps         int          `json:"steps"` // measured, after the window has filled
	Seed          uint64       `json:"seed"`
}

// SitesResult is the share of the measured steps' records that each protocol sent, and what BOCS cost.
type SitesResult struct {
	SitesScenario
	BODS   float64 `json:"bods"`
	BOTS   float64 `json:"bots"`
	BOCS   float64 `json:"bocs"`
	Shared float64 `json:"shared"`
	// The shared protocol's bytes in both directions over those of BOCS: in all, and in each one's busiest step.
	SharedBytes float64 `json:"shared_bytes"`
	SharedPeak  float64 `json:"shared_peak"`
	// Both times are for each record that came to a site, sent or not, and include encoding or decoding the messages.
	SiteMicros        float64 `json:"site_micros"`
	CoordinatorMicros float64 `json:"coordinator_micros"`
}

// Validate says why the scenario cannot be run, if so.
func (s SitesScenario) Validate() error {
	switch {
	case s.Data != Independent && s.Data != AntiCorrelated:
		return fmt.Errorf("--data is %q; use %s or %s", s.Data, Independent, AntiCorrelated)
	case !(s.Spread >= 0 && s.Spread <= maxSpread):
		return fmt.Errorf("--spread is %v; it must be from 0 to %v", s.Spread, maxSpread)
	case s.Sites < 1 || s.Sites > maxSimulatedSites:
		return fmt.Errorf("--sites is %d; it must be from 1 to %d", s.Sites, maxSimulatedSites)
	case s.Dimensions < 1 || s.Dimensions > skyline.MaxDimensions:
		return fmt.Errorf("--dimensions has %d; each must be from 1 to %d", s.Dimensions, skyline.MaxDimensions)
	case s.Rate < 1 || s.WindowSeconds < 1 || s.Steps < 1:
		return errors.New("--rates, --window and --steps must be above zero")
	case float64(s.Sites)*float64(s.Rate)*(float64(s.WindowSeconds)+float64(s.Steps)) > maxSitesRecords:
		return fmt.Errorf("a setting has more than %v million records; lower --sites, --rates, --window or --steps", maxSitesRecords/1e6)
	}
	return nil
}

// TotalSteps is how often [RunSites] reports progress.
func (s SitesScenario) TotalSteps() int { return 2*s.WindowSeconds + 4*s.Steps }

// RunSites runs real sites and a real coordinator on virtual time, in one goroutine. It calls progress after each step.
func RunSites(ctx context.Context, s SitesScenario, progress func()) (SitesResult, error) {
	if err := s.Validate(); err != nil {
		return SitesResult{}, err
	}
	costs := map[skyline.Protocol]sitesCost{}
	for _, protocol := range []skyline.Protocol{skyline.BODS, skyline.BOTS, skyline.BOCS, skyline.Shared} {
		cost, err := s.measure(ctx, protocol, progress)
		if err != nil {
			return SitesResult{}, err
		}
		costs[protocol] = cost
	}
	records, bocs, shared := float64(s.Sites*s.Rate*s.Steps), costs[skyline.BOCS], costs[skyline.Shared]
	return SitesResult{
		SitesScenario: s,
		BODS:          float64(costs[skyline.BODS].sent) / records,
		BOTS:          float64(costs[skyline.BOTS].sent) / records,
		BOCS:          float64(bocs.sent) / records,
		Shared:        float64(shared.sent) / records,
		SharedBytes:   float64(shared.sentBytes+shared.replyBytes) / float64(bocs.sentBytes+bocs.replyBytes),
		SharedPeak:    float64(shared.peakBytes) / float64(bocs.peakBytes),

		SiteMicros:        1e6 * bocs.atSites.Seconds() / records,
		CoordinatorMicros: 1e6 * bocs.atCoordinator.Seconds() / records,
	}, nil
}

type sitesCost struct {
	sent, sentBytes        uint64
	replyBytes, peakBytes  uint64
	atSites, atCoordinator time.Duration
}

func (s SitesScenario) measure(ctx context.Context, protocol skyline.Protocol, progress func()) (sitesCost, error) {
	first, whole := s.WindowSeconds, protocol == skyline.BOCS || protocol == skyline.Shared
	if whole { // what the others send does not depend on earlier steps
		first = 0
	}
	network, err := newSiteNetwork(s, protocol, first)
	if err != nil {
		return sitesCost{}, err
	}
	for step := first; step < s.WindowSeconds+s.Steps; step++ {
		if step == s.WindowSeconds {
			network.cost = sitesCost{}
		}
		if err := errors.Join(ctx.Err(), network.runStep(ctx, step)); err != nil {
			return sitesCost{}, err
		}
		progress()
	}
	if state := network.merger.Current(); whole && (!state.Exact || state.End != float64(s.WindowSeconds+s.Steps)) {
		return sitesCost{}, errors.New("the coordinator did not end with the exact skyline, so the figures would mislead")
	}
	return network.cost, nil
}

// siteNetwork is sites that reach their coordinator by a function call.
type siteNetwork struct {
	scenario SitesScenario
	sites    []*skyline.Processor
	merger   *skyline.Merger
	lines    []byte
	cost     sitesCost
}

func newSiteNetwork(s SitesScenario, protocol skyline.Protocol, firstStep int) (*siteNetwork, error) {
	var wishes []string
	for d := range s.Dimensions {
		wishes = append(wishes, dimensionName(d)+" min")
	}
	dimensions, err := skyline.ParseDimensions(strings.Join(wishes, ","))
	if err != nil {
		return nil, err
	}
	spec := skyline.Spec{Dimensions: dimensions, Window: time.Duration(s.WindowSeconds) * time.Second}
	n := &siteNetwork{scenario: s, sites: make([]*skyline.Processor, s.Sites)}
	for i := range n.sites {
		if n.sites[i], err = skyline.NewProcessor(skyline.Options{Spec: spec, Site: strconv.Itoa(i), Protocol: protocol}); err != nil {
			return nil, err
		}
	}
	n.merger, err = skyline.NewMerger(spec, time.Second, time.Duration(firstStep)*time.Second)
	return n, err
}

func (n *siteNetwork) runStep(ctx context.Context, step int) error {
	now := time.Duration(step+1) * time.Second
	var receiving time.Duration
	bytesBefore := n.cost.sentBytes + n.cost.replyBytes
	upstream := func(_ context.Context, message []byte) ([]byte, error) {
		began := time.Now()
		reply, err := n.merger.Receive(now, message)
		receiving += time.Since(began)
		n.cost.sentBytes, n.cost.replyBytes = n.cost.sentBytes+uint64(len(message)), n.cost.replyBytes+uint64(len(reply))
		return reply, err
	}
	for i, site := range n.sites {
		n.lines = n.scenario.appendStep(n.lines[:0], i, step)
		batch := ringbuf.Batch{Runs: []ringbuf.Run{{Lines: n.lines, Count: n.scenario.Rate, Arrival: now - time.Second, Weight: 1}}}
		sentBefore, began := site.Stats().Sent, time.Now()
		if err := site.Process(ctx, &batch); err != nil {
			return err
		}
		site.Tick(now)
		if _, err := site.Flush(ctx, upstream); err != nil {
			return err
		}
		n.cost.atSites += time.Since(began)
		n.cost.sent += site.Stats().Sent - sentBefore
	}
	began := time.Now()
	n.merger.Tick(now)
	n.cost.atCoordinator += receiving + time.Since(began)
	n.cost.atSites -= receiving
	n.cost.peakBytes = max(n.cost.peakBytes, n.cost.sentBytes+n.cost.replyBytes-bytesBefore)
	return nil
}
