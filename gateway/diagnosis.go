package gateway

import (
	"context"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/stats"
)

// Diagnosis says what has gone wrong and what would help, as of up to a second ago.
func (g *Gateway) Diagnosis() stats.Diagnosis { return g.doctor.Diagnosis() }

// openDoctor follows recovery, whose counts are no news.
func (g *Gateway) openDoctor() error {
	g.doctor = diagnosis.NewDoctor(g.reading(), g.config.Log, g.budget.Pool.Reserve)
	return nil
}

// reading takes the signs after the counts, so that they explain all that those show.
func (g *Gateway) reading() diagnosis.Reading {
	r := diagnosis.Reading{Gateway: g.Stats(), At: time.Unix(0, int64(g.clock.Now())), LaneSigns: map[string]diagnosis.LaneSigns{}}
	for _, l := range g.allLanes() {
		r.LaneSigns[l.Name()] = l.TakeSigns()
	}
	for _, t := range g.targets {
		r.StreamSigns = append(r.StreamSigns, t.TakeSigns())
	}
	for _, source := range g.ports.intakes {
		r.SourceSigns = append(r.SourceSigns, source.TakeSigns())
	}
	if g.ports.http != nil {
		r.TurnedAway = g.ports.http.TakeTurnedAway()
	}
	return r
}

// diagnose takes a reading at each whole second, and a last one when ctx ends.
func (g *Gateway) diagnose(ctx context.Context) {
	for last := false; !last; {
		last = clock.WaitFor(ctx.Done(), diagnosis.Interval-g.clock.Now()%diagnosis.Interval)
		g.doctor.Observe(g.reading(), last)
	}
}
