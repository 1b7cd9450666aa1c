package gateway

import (
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/prom"
	"github.com/tidegate/tidegate/gateway/queries"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// queryHost is the gateway's registry, and the lane that feeds it.
type queryHost struct {
	registry     *queries.Registry
	keepsHistory bool

	// These are under the commit lock.
	lane   *lane // nil until it is needed
	config Config
}

// QueryLane is the lane for a registry: it sheds by sampling where the other settings allow, so that totals stay true.
func (c Config) QueryLane(registry *queries.Registry) Lane {
	spec := Lane{Name: "queries", Processor: registry, Shed: ShedSample}
	if c.Overflow == OverflowReject || c.Overflow == OverflowSpool || c.Policy == ratecontrol.Paper {
		spec.Shed = ShedOldest
	}
	for slices.ContainsFunc(c.Lanes, func(other Lane) bool { return other.Name == spec.Name }) {
		spec.Name += "+"
	}
	return spec
}

// hostQueries finds the first lane with a registry, or else keeps the given or a new one ready for the first query.
func (g *Gateway) hostQueries(registry *queries.Registry) (err error) {
	for i, l := range g.lanes {
		if own, ok := l.processor.(*queries.Registry); ok {
			g.queries = queryHost{registry: own, lane: l, keepsHistory: g.config.Lanes[i].History > 0}
			return nil
		}
	}
	if registry == nil {
		options := queries.Options{KeptBytes: g.config.MaxMemoryBytes / 8, Log: g.config.Log}
		options.Engine.TimeField, options.Engine.TimeUnit = g.config.TimeField, g.config.TimeUnit
		if registry, err = queries.New(options); err != nil {
			return err
		}
	}
	registry.UseMemory(&memory.Account{Budget: g.budget, Quota: g.stateQuota})
	g.queries = queryHost{registry: registry, config: g.config}
	return nil
}

func (g *Gateway) addQuery(definition queries.Definition) (status queries.Status, err error) {
	host := &g.queries
	if host.keepsHistory { // then the lane has been there from the start
		host.lane.withHistory(func(history *ringbuf.Batch) { status, err = host.registry.Add(definition, history) })
		return status, err
	}
	if status, err = host.registry.Add(definition, nil); err == nil && !g.startQueryLane() {
		host.registry.Remove(status.Name)
		err = queries.ErrClosed
	}
	return status, err
}

// startQueryLane reports whether the lane runs.
func (g *Gateway) startQueryLane() bool {
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	if g.sealed || g.queries.lane != nil {
		return !g.sealed
	}
	spec, config := g.lateQueryLane()
	l := g.newLane(spec, config)
	g.lanes, g.queries.lane = append(g.lanes, l), l
	g.budget.Add(l)
	if g.store != nil {
		g.store.attach(l)
	}
	l.setNextSeq(g.lanes[0].nextSeq())
	l.calls.Go(func() { g.tick(l, g.queries.registry) })
	return true
}

func (g *Gateway) lateQueryLane() (Lane, Config) {
	config := g.queries.config
	config.Lanes = append(slices.Clone(config.Lanes), config.QueryLane(g.queries.registry))
	config = config.withDefaults()
	return config.Lanes[len(config.Lanes)-1], config
}

// retuneLateQueryLane reloads the one lane that no Config lists. It is called with the commit lock held.
func (g *Gateway) retuneLateQueryLane(fresh Config) {
	config := &g.queries.config
	if config.Lanes == nil {
		return
	}
	config.Deadline = fresh.Deadline
	if g.queries.lane != nil {
		g.queries.lane.retune(g.lateQueryLane())
	}
}

// currentLanes is for those who do not hold the commit lock.
func (g *Gateway) currentLanes() []*lane {
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	return g.lanes
}

func (g *Gateway) writeQueryMetrics(ctx *fasthttp.RequestCtx) {
	page, s := prom.Page{Out: ctx}, g.queries.registry.Stats()
	page.Family("queries", "Queries in each state.")
	page.Value("queries", float64(s.Running), "state", string(queries.Running))
	page.Value("queries", float64(s.Finished), "state", string(queries.Finished))
	page.Value("queries", float64(s.Stopped), "state", string(queries.Stopped))
	page.Single("query_rows", "Rows that the listed queries have given.", float64(s.Rows))
	page.Single("query_state_bytes", "Memory of the queries' state.", float64(s.StateBytes))
	page.Single("query_kept_bytes", "Memory of the queries' kept results.", float64(s.KeptBytes))
	page.Single("query_undated_total", "Records whose time could not be read.", float64(s.Undated))
	page.Single("query_skewed_total", "Records dated ahead of the clock.", float64(s.Skewed))
	page.Single("query_expired_total", "Records that came after their window had closed.", float64(s.Expired))
	page.Family("query_sink_rows", "Rows of the listed queries, by how they fared with their sinks.")
	page.Value("query_sink_rows", float64(s.Sinks.Sent), "outcome", "sent")
	page.Value("query_sink_rows", float64(s.Sinks.Refused), "outcome", "refused")
	page.Value("query_sink_rows", float64(s.Sinks.Missed), "outcome", "missed")
	page.Value("query_sink_rows", float64(s.Sinks.Pending), "outcome", "pending")
}
