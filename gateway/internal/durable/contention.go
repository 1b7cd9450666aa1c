package durable

import (
	"hash/crc32"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/ratecontrol/checkpoint"
)

const (
	// A probe lasts this part of the last checkpoint, within bounds. A shorter one would fit in one turn on a busy core.
	probePart                   = 10
	shortestProbe, longestProbe = 5 * time.Millisecond, 100 * time.Millisecond
	shortestRound               = 25 * time.Microsecond // so that it ends even if the clock stands still
	probeBytes                  = 1 << 20
)

// taken is a checkpoint, and the journal's counts at its end.
type taken struct {
	checkpoint.Sample
	journal journal.Stats
}

// addContention sets the features that show what else competes for the machine.
func (last taken) addContention(f *checkpoint.Features, now journal.Stats) {
	f.ProbeSeconds = probeSeconds(last.Duration)
	f.SyncSeconds = (now.SyncTime - last.journal.SyncTime).Seconds() / float64(max(now.Syncs-last.journal.Syncs, 1))
	f.LastSecondsPerByte = last.Duration.Seconds() / max(last.Features.StateBytes, 1)
}

// probeSeconds is how long it takes to sum a megabyte while others compete for the cores, or 0 where checkpoints are too short to matter.
func probeSeconds(lastCheckpoint time.Duration) float64 {
	span := min(lastCheckpoint/probePart, longestProbe)
	if span < shortestProbe {
		return 0
	}
	block, began := make([]byte, probeBytes), time.Now()
	var rounds float64
	for ; time.Since(began) < span && rounds < float64(span/shortestRound); rounds++ {
		block[0] = byte(crc32.ChecksumIEEE(block))
	}
	return time.Since(began).Seconds() / max(rounds, 1)
}
