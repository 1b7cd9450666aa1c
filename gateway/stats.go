package gateway

import (
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/sinks/console"
)

// Stats reads the gateway's accounts.
func (g *Gateway) Stats() stats.Gateway {
	s := stats.Gateway{
		Connections: g.limit.Open(), MemoryBytes: g.budget.Pool.UsedBytes(), MaxMemoryBytes: g.config.MaxMemoryBytes,
		Queries: g.queries.Registry().Stats(), Usage: g.monitor.Reading(), LogLinesDropped: console.Log.Dropped(),
	}
	s.MaxConnections, _ = g.limit.Most()
	s.Sources = g.sourceStats()
	if g.ports.http != nil {
		s.RefusedRequests = g.ports.http.Refused()
	}
	for _, listener := range g.ports.udp {
		s.UDPDropped += listener.Dropped()
	}
	lanes := g.allLanes()
	stream.Hold(g.streams(), func(standings []stream.Standing) { // between commits, the lanes' ledgers agree with the streams'
		for i, at := range standings {
			s.Received, s.Invalid, s.Rejected = s.Received+at.Received, s.Invalid+at.Invalid, s.Rejected+at.Rejected
			s.Streams = append(s.Streams, stats.Stream{Name: g.targets[i].Name(), Received: at.Received, Invalid: at.Invalid, Rejected: at.Rejected})
		}
		for _, l := range lanes {
			s.Lanes = append(s.Lanes, l.Stats())
		}
	})
	for i, l := range lanes {
		s.Lanes[i].Skyline, s.Lanes[i].Watermark = l.SkylineStats(), l.WatermarkStats()
	}
	g.config.addArchiveCounts(s.Lanes)
	for i, t := range g.targets {
		if err := t.Stuck(); err != nil {
			s.Streams[i].Stuck = err.Error()
		}
	}
	if g.store != nil {
		s.Disk = g.store.Stats()
		for i := range s.Streams {
			s.Streams[i].JournalBytes = g.store.JournalBytes(i)
		}
	}
	return s
}

func (g *Gateway) sourceStats() (sources []stats.Source) {
	for i, named := range g.config.Sources {
		s := stats.Source{Name: named.Name, Stream: g.target(named.Stream).Name(), LagSeconds: g.ports.intakes[i].Lag().Seconds()}
		if backlog, ok := named.Source.(source.Backlogged); ok {
			s.LagMessages = backlog.Backlog()
		}
		sources = append(sources, s)
	}
	return sources
}

// activity moves while input comes.
func (g *Gateway) activity() (count uint64) {
	for _, t := range g.targets {
		at := t.Standing()
		count += at.Received + at.Invalid
	}
	return count
}

func (g *Gateway) logLedgers() {
	s := g.Stats()
	for _, l := range s.Lanes {
		g.config.Log.Info().Str("lane", l.Name).Uint64("received", l.Received).Uint64("processed", l.Processed).
			Uint64("late", l.Late).Interface("shed", l.Shed).Uint64("pending", l.Pending).
			Uint64("invalid", s.Invalid).Msg("final ledger")
	}
}
