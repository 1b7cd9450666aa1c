package gateway

import (
	"context"
	"math"
	"runtime"
	"time"

	"github.com/rs/zerolog"
)

const monitorInterval = time.Second

// MonitorStats is the monitor's last reading.
type MonitorStats struct {
	CPUShare    float64 `json:"cpu_share"`    // of the cores that the process may use
	MemoryShare float64 `json:"memory_share"` // of the cap, without free segments
}

// monitor reads CPU and memory use until ctx ends.
func (g *Gateway) monitor(ctx context.Context) {
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	cpu := alarm{resource: "CPU", remedy: "give the gateway more cores, or less to do"}
	memory := alarm{resource: "memory", remedy: "raise --max-memory"}
	for lastAt, lastSpent := time.Now(), processCPUTime(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		elapsed, spent := time.Since(lastAt), processCPUTime()
		if elapsed < monitorInterval/2 { // ticks bunch up after a pause, and so short a time says nothing
			continue
		}
		reading := MonitorStats{
			CPUShare:    min((spent-lastSpent).Seconds()/elapsed.Seconds()/float64(runtime.GOMAXPROCS(0)), 1),
			MemoryShare: float64(g.usedBytes()) / float64(g.config.MaxMemoryBytes),
		}
		lastAt, lastSpent = lastAt.Add(elapsed), spent
		g.reading.Store(&reading)
		cpu.note(g.config.Log, reading.CPUShare, g.config.WarnAt)
		memory.note(g.config.Log, reading.MemoryShare, g.config.WarnAt)
	}
}

// usedBytes is the memory in real use: free segments, in the pool or in a ring, do not count.
func (g *Gateway) usedBytes() int {
	lanes := g.currentLanes()
	used := g.budget.Pool.LimitBytes() - g.budget.Pool.AvailableBytes()
	for _, l := range lanes {
		l.mu.Lock()
		used -= l.dispatcher.SpareBytes() - l.dispatcher.HistoryBytes()
		l.mu.Unlock()
	}
	return max(used, 0)
}

// alarm logs once when a share passes its threshold, and once when it is back.
type alarm struct {
	resource, remedy string
	raised           bool
}

func (a *alarm) note(log zerolog.Logger, share, warnAt float64) {
	const backAt = 0.85 // of warnAt, so that a share which hovers there does not fill the log
	rounded := math.Round(share*100) / 100
	switch {
	case !a.raised && share > warnAt:
		a.raised = true
		log.Warn().Float64("share", rounded).Msgf("%s use is over --warn-at; if it lasts, %s", a.resource, a.remedy)
	case a.raised && share < backAt*warnAt:
		a.raised = false
		log.Info().Float64("share", rounded).Msgf("%s use is back under --warn-at", a.resource)
	}
}
