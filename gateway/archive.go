package gateway

import (
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
)

// An archive has no use for a short deadline, and compresses large batches better.
const leastArchiveDeadline, archiveGather = 10 * time.Second, time.Second

// takeArchives turns each stream's archive into a lane.
func (c Config) takeArchives() (lanes []Lane) {
	for i, s := range c.Streams {
		if s.Archive != nil {
			lanes = append(lanes, Lane{
				Name: c.streamLaneName("archive", s), From: []string{s.Name}, Processor: s.Archive, archives: true,
				Deadline: max(c.Deadline, leastArchiveDeadline), Gather: archiveGather, Policy: ratecontrol.Adaptive, Shed: ShedOldest,
			})
			c.Streams[i].Archive = nil
		}
	}
	return lanes
}

// streamLaneName is for a lane that the gateway gives a stream.
func (c Config) streamLaneName(kind string, s Stream) string {
	name := strings.TrimSuffix(kind+"/"+s.Name, "/"+DefaultStream)
	for slices.ContainsFunc(c.Lanes, func(other Lane) bool { return other.Name == name }) {
		name += "+"
	}
	return name
}

// addArchiveCounts sums each archive's ledger up beside its stream's history, or in its own lane if there is none.
func (c Config) addArchiveCounts(lanes []stats.Lane) {
	for i, spec := range c.Lanes {
		if !spec.archives {
			continue
		}
		own := &lanes[i]
		counts := &stats.Queue{Written: own.Processed, Dropped: own.Received - own.Processed - own.Pending, Pending: own.Pending, LastError: own.LastError}
		if beside := slices.IndexFunc(lanes, func(l stats.Lane) bool { return l.History != nil && slices.Equal(l.From, own.From) }); beside >= 0 {
			lanes[beside].History.Archive = counts
		} else {
			own.History = &stats.History{Archive: counts}
		}
	}
}
