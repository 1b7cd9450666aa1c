package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
)

var soakTime = flag.Duration("soak", 15*time.Minute, "how long BenchmarkSoak runs")

var soakGauges = []struct {
	name, metric string
	unit         float64
}{{"MiB", "process_resident_memory_bytes", 1 << 20}, {"goroutines", "tidegate_goroutines", 1}, {"descriptors", "process_open_fds", 1}}

// BenchmarkSoak runs a coordinator and a gateway for each --overflow, with every other feature on, under an oscillating
// load. It fails on any fault in a ledger, and reports each gauge's mean in the last fifth over that in the second.
func BenchmarkSoak(b *testing.B) {
	rig := newSoakRig(b)
	sites := []*soakSite{rig.site("shed", "--shed", "sample"), rig.site("spool"), rig.site("reject")}
	var running sync.WaitGroup
	end := time.Now().Add(*soakTime)
	for _, site := range sites {
		running.Go(func() { site.load(end) })
		running.Go(func() { site.operate(end) })
	}

	watched := []*soakProcess{&sites[0].soakProcess, &sites[1].soakProcess, &sites[2].soakProcess, rig.coordinator}
	samples := map[string][]float64{}
	for ; time.Now().Before(end); time.Sleep(time.Second) {
		for _, site := range sites {
			site.checkedStats()
		}
		for _, process := range watched {
			_, page := process.call("GET", "/metrics", "")
			for _, gauge := range soakGauges {
				key := process.name + "-" + gauge.name
				samples[key] = append(samples[key], metricValue(b, page, gauge.metric)/gauge.unit)
			}
		}
	}
	running.Wait()
	for _, site := range sites {
		site.checkTotals()
	}

	b.ReportMetric(0, "ns/op")
	for _, process := range watched {
		for _, gauge := range soakGauges {
			key := process.name + "-" + gauge.name
			means := meansOfFifths(samples[key])
			fmt.Printf("%-24s by fifths %.1f, at most %.0f\n", key, means, slices.Max(samples[key]))
			b.ReportMetric(means[4]/means[1], key+"-growth")
		}
	}
}

func metricValue(b *testing.B, page, name string) (value float64) {
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		b.Fatalf("no metric %s: %v", name, err)
	}
	return value
}

func meansOfFifths(samples []float64) (means [5]float64) {
	for i := range means {
		part := samples[i*len(samples)/5 : (i+1)*len(samples)/5]
		for _, sample := range part {
			means[i] += sample / float64(len(part))
		}
	}
	return means
}

func (s *soakSite) checkedStats() (stats stats.Gateway) {
	_, answer := s.call("GET", "/v1/stats", "")
	if err := json.Unmarshal([]byte(answer), &stats); err != nil {
		s.b.Fatal(err)
	}
	for _, lane := range stats.Lanes {
		accounted := lane.Processed + lane.Pending
		for _, records := range lane.Shed {
			accounted += records
		}
		readsStream := len(lane.From) > 0 // a query's sink gets rows instead
		if accounted != lane.Received || readsStream && lane.Received != stats.Received {
			s.b.Errorf("%s: of %d received, the ledger says %+v", s.name, stats.Received, lane)
		}
	}
	return stats
}

// checkTotals holds the ledger against what the senders and the job have counted themselves.
func (s *soakSite) checkTotals() {
	var last stats.Gateway
	eventually(s.b, s.name+" has received and settled all", func() bool {
		last = s.checkedStats()
		return last.Received >= s.sent && !slices.ContainsFunc(last.Lanes, func(lane stats.Lane) bool { return lane.Pending > 0 })
	})
	job := last.Lanes[0]
	fmt.Printf("%-6s sent %d, received %d, rejected %d; the job got %d, processed %d, late %d, shed %v\n",
		s.name, s.sent, last.Received, last.Rejected, s.job.records.Load(), job.Processed, job.Late, job.Shed)
	if last.Received != s.sent || job.Processed != s.job.records.Load() || s.name != "shed" && job.Processed != s.sent {
		s.b.Errorf("%s: the ledger differs from the outside counts", s.name)
	}
	s.stop(s.b)
}
