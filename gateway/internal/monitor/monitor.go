// Package monitor reads the CPU and memory use of the process, and warns when either runs short.
package monitor

import (
	"cmp"
	"context"
	"math"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/stats"
)

const monitorInterval = time.Second

// Monitor holds the last reading.
type Monitor struct{ reading atomic.Pointer[stats.Usage] }

// Reading is zero for the first second.
func (m *Monitor) Reading() stats.Usage { return *cmp.Or(m.reading.Load(), new(stats.Usage)) }

// Run takes readings until ctx ends, and logs when a share passes warnAt.
func (m *Monitor) Run(ctx context.Context, budget *memory.Budget, warnAt float64, log zerolog.Logger) {
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	cpu := alarm{resource: "CPU", remedy: "give the gateway more cores, or less to do"}
	held := alarm{resource: "memory", remedy: "raise --max-memory"}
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
		cores := min(float64(runtime.GOMAXPROCS(0)), quotaCores(os.DirFS("/"))) // the runtime rounds a quota up, to two at least
		reading := stats.Usage{
			CPUShare:    min((spent-lastSpent).Seconds()/elapsed.Seconds()/cores, 1),
			MemoryShare: float64(budget.UsedBytes()) / float64(budget.Pool.LimitBytes()),
		}
		lastAt, lastSpent = lastAt.Add(elapsed), spent
		m.reading.Store(&reading)
		cpu.note(log, reading.CPUShare, warnAt)
		held.note(log, reading.MemoryShare, warnAt)
	}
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
