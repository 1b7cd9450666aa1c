package gateway

import (
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/sinks"
)

// Reload applies config's deadlines, shedding rules, tokens, certificates and sinks' credentials
// while the gateway runs, and ignores the rest. Lanes are matched by name. After an error, nothing has changed.
func (g *Gateway) Reload(config Config) error {
	fresh := config.withDefaults()
	next := g.config.retuned(fresh)
	if err := next.Validate(); err != nil {
		return err
	}
	if err := g.guard.Reload(access.Files(next.Access)); err != nil {
		return err
	}
	feeding, _ := next.queryLanes()
	for _, spec := range feeding {
		g.queries.Retune(spec.From[0], next.tuning(spec))
	}
	specs := slices.Concat(next.Lanes, next.Queries.sinks(), feeding)
	for _, l := range g.allLanes() {
		l.Retune(next.tuning(specs[slices.IndexFunc(specs, func(spec Lane) bool { return spec.Name == l.Name() })]))
	}
	g.config.takeCredentials(fresh)
	for _, t := range g.targets {
		t.Retune()
	}
	return nil
}

func (c Config) takeCredentials(fresh Config) {
	known := slices.Concat(fresh.Lanes, fresh.Queries.sinks())
	for _, running := range slices.Concat(c.Lanes, c.Queries.sinks()) {
		i := slices.IndexFunc(known, func(l Lane) bool { return l.Name == running.Name })
		if processor, ok := running.Processor.(sinks.Credentialed); ok && i >= 0 {
			processor.TakeCredentials(known[i].Processor)
		}
	}
}

// retuned is the running config with those settings of fresh that can change. They must suit the rest as it is.
func (c Config) retuned(fresh Config) Config {
	retune := func(l *Lane, from Lane) {
		l.Deadline, l.MaxAge, l.Priorities, l.FairBy, l.Shed = from.Deadline, from.MaxAge, from.Priorities, from.FairBy, from.Shed
	}
	known := slices.Concat(fresh.Lanes, fresh.Queries.sinks())
	retuneAll := func(lanes []Lane) {
		for n := range lanes {
			if i := slices.IndexFunc(known, func(l Lane) bool { return l.Name == lanes[n].Name }); i >= 0 {
				retune(&lanes[n], known[i])
			}
		}
	}
	c = c.withDefaults() // for its copies of the lists
	c.Access, c.MaxKeys, c.MaxAge, c.Priorities, c.FairBy = fresh.Access, fresh.MaxKeys, 0, nil, ""
	retuneAll(c.Lanes)
	for _, q := range c.Queries.Initial {
		retuneAll(q.Sinks)
	}
	retune(&c.Queries.Lane, fresh.Queries.Lane)
	return c.withDefaults()
}
