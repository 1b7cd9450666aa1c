package gateway

import (
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/sinks"
)

// Reload applies config's deadlines, shedding rules, tokens, certificates and credentials
// while the gateway runs, and ignores the rest. Lanes are matched by name. It reads the tables again; after an error, nothing else has changed.
func (g *Gateway) Reload(config Config) error {
	g.tables.Reload()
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
		g.queries.Retune(spec.From, next.tuning(spec))
	}
	specs := slices.Concat(next.Lanes, next.Queries.sinks(), feeding)
	for _, l := range g.allLanes() {
		spec, _ := findLane(specs, l.Name())
		l.Retune(next.tuning(spec))
	}
	g.TakeCredentials(config)
	for _, t := range g.targets {
		t.Retune()
	}
	return nil
}

func findLane(lanes []Lane, name string) (_ Lane, found bool) {
	if i := slices.IndexFunc(lanes, func(l Lane) bool { return l.Name == name }); i >= 0 {
		return lanes[i], true
	}
	return Lane{}, false
}

// TakeCredentials is the part of Reload that gives each [sinks.Credentialed] processor and source its counterpart in config.
func (g *Gateway) TakeCredentials(config Config) {
	c := &g.config
	handCredentials(c.RefusedTo, config.RefusedTo)
	handCredentials(c.LateTo, config.LateTo)
	handCredentials(c.Queries.Lane.ShedTo, config.Queries.Lane.ShedTo)
	known := slices.Concat(config.Lanes, config.Queries.sinks())
	for _, running := range slices.Concat(c.Lanes, c.Queries.sinks()) {
		fresh, _ := findLane(known, running.Name)
		handCredentials(running.Processor, fresh.Processor)
		handCredentials(running.ShedTo, fresh.ShedTo)
		handCredentials(running.RefusedTo, fresh.RefusedTo)
	}
	for _, running := range c.Sources {
		for _, fresh := range config.Sources {
			handCredentials(running.Source, fresh.Source)
		}
	}
}

func handCredentials[Part any](running, fresh Part) {
	to, takes := any(running).(sinks.Credentialed)
	if from, has := any(fresh).(sinks.Credentialed); takes && has {
		to.TakeCredentials(from)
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
			if from, found := findLane(known, lanes[n].Name); found {
				retune(&lanes[n], from)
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
