package gateway

import (
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/screen"
)

// Reload applies config's deadlines, shedding rules, tokens and certificates
// while the gateway runs, and ignores the rest. Lanes are matched by name. After an error, nothing has changed.
func (g *Gateway) Reload(config Config) error {
	config.Overflow, config.DryRun = g.config.Overflow, g.config.DryRun // the rules must suit these as they are
	if err := config.Validate(); err != nil {
		return err
	}
	config = config.withDefaults()
	if err := g.guard.Reload(access.Files(config.Access)); err != nil {
		return err
	}
	g.commitMu.Lock()
	defer g.commitMu.Unlock()
	for _, l := range g.lanes {
		if i := slices.IndexFunc(config.Lanes, func(spec Lane) bool { return spec.Name == l.name }); i >= 0 {
			l.retune(config.Lanes[i], config)
		}
	}
	g.retuneLateQueryLane(config)
	g.setGrain()
	return nil
}

// retune is called with the commit lock held, or before the lane is in use.
func (l *lane) retune(spec Lane, config Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen, _ = screen.New(config.screenRules(spec)) // Validate has passed them
	l.countsKeys, l.samples = spec.FairBy != "", spec.Shed == ShedSample
	l.dispatcher.SetRules(config.shedRules(spec))
	l.deadline.Store(int64(spec.Deadline))
	now := l.clock.now()
	l.dispatcher.SetDeadline(now, spec.Deadline)
	l.pump(now)
}
