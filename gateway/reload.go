package gateway

import (
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/access"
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
	g.queries.Retune(config.tuning(config.Queries.Lane))
	specs := config.allLanes()
	for _, l := range g.allLanes() {
		if i := slices.IndexFunc(specs, func(spec Lane) bool { return spec.Name == l.Name() }); i >= 0 {
			l.Retune(config.tuning(specs[i]))
		}
	}
	g.target.Retune()
	return nil
}
