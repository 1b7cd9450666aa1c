// Package coordinator serves the skyline of many gateways together, and links a gateway to it.
//
// Invariants:
//
//   - A coordinator stores nothing: after a restart, the sites send it
//     snapshots, or it reads them from the NATS stream that they publish to.
//   - A site that lags or is silent holds a step up for at most Config.SiteTimeout,
//     and the skyline then says that it is not exact.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/natsconn"
	"github.com/tidegate/tidegate/sinks/skyline"
)

const (
	// DefaultSiteTimeout is the SiteTimeout of a [Config] that has none.
	DefaultSiteTimeout = 5 * time.Second

	tickInterval = 50 * time.Millisecond
	stopGrace    = 2 * time.Second
)

// Config sets up a coordinator.
type Config struct {
	HTTPAddr       string
	Listeners      []net.Listener // see [gateway.Config]
	Access         gateway.Access
	Spec           skyline.Spec
	SiteTimeout    time.Duration // how long a step waits for a site that lags or is silent
	ExpectedSites  []string      // nothing is exact until these have been heard of
	MaxMemoryBytes int           // a gateway's default if 0
	Program        stats.Program
	Log            zerolog.Logger

	Source string           // nats://HOST:PORT/SUBJECT, if sites publish there
	Broker natsconn.Options // for Source
}

// Coordinator is a running coordinator.
type Coordinator struct {
	merger     *skyline.Merger
	doctor     *diagnosis.SiteDoctor
	program    stats.Program
	source     *source // nil without one
	guard      *access.Guard
	http       *web.Server
	started    time.Time
	intake     *memory.Quota
	budget     *memory.Budget
	refusalLog zerolog.Logger
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// Validate reports what [Start] would refuse.
func (c Config) Validate() error {
	_, specErr := skyline.NewMerger(c.Spec, 0, 0)
	_, accessErr := access.Load(access.Files(c.Access))
	_, sourceErr := c.target()
	return errors.Join(specErr, accessErr, sourceErr)
}

func (c Config) target() (*natsconn.Target, error) {
	if c.Source == "" {
		return nil, nil
	}
	c.Broker.Log = c.Log
	target, err := natsconn.Parse(c.Source, c.Broker)
	if err != nil {
		return nil, fmt.Errorf("--source: %w", err)
	}
	return target, nil
}

// Start opens the listener.
func Start(config Config) (c *Coordinator, err error) {
	config.Log = web.OrStandardError(config.Log)
	defaults := gateway.Defaults()
	memoryBytes := cmp.Or(config.MaxMemoryBytes, defaults.MaxMemoryBytes)
	c = &Coordinator{
		doctor: diagnosis.NewSiteDoctor(time.Now(), config.Log), program: config.Program,
		started: time.Now(), refusalLog: web.Occasional(config.Log),
		intake: memory.NewQuota(memoryBytes / 4), budget: &memory.Budget{Pool: ringbuf.NewPool(memoryBytes)},
	}
	if c.merger, err = skyline.NewMerger(config.Spec, cmp.Or(config.SiteTimeout, DefaultSiteTimeout), 0); err != nil {
		return nil, err
	}
	if c.guard, err = access.NewGuard(access.Files(config.Access)); err != nil {
		return nil, err
	}
	c.merger.Expect(config.ExpectedSites...)
	c.merger.UseMemory(&memory.Account{Budget: c.budget, Quota: memory.NewQuota(memoryBytes / 2)})
	if c.source, err = c.newSource(config); err != nil {
		return nil, err
	}
	listener, err := conns.Open(config.HTTPAddr, config.Listeners)
	if err != nil {
		c.source.close()
		return nil, fmt.Errorf("%w; give another address with --http", err)
	}
	limit := conns.NewLimit(defaults.MaxConnections, conns.ShareFiles(conns.MaxFiles(), 0, 0), c.budget, c.refusalLog)
	c.http = web.New(web.Options{
		Listener: listener, Routes: c.routes(), Limit: limit, Budget: c.budget, Guard: c.guard, RequestTimeout: defaults.RequestTimeout, Log: config.Log,
	})
	c.http.Start()
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	c.running.Go(func() { c.tick(ctx) })
	if c.source != nil {
		c.running.Go(func() { c.source.run(ctx) })
	}
	config.Log.Info().Str("http", c.HTTPAddr()).Stringer("skyline", config.Spec).Msg("coordinator started")
	return c, nil
}

// HTTPAddr is the address of the listener.
func (c *Coordinator) HTTPAddr() string { return c.http.Addr() }

// Reload reads tokens and certificates again. After an error, the old ones stay.
func (c *Coordinator) Reload(files gateway.Access) error { return c.guard.Reload(access.Files(files)) }

func (c *Coordinator) now() time.Duration { return time.Since(c.started) }

func (c *Coordinator) tick(ctx context.Context) {
	ticker, readings := time.NewTicker(tickInterval), time.NewTicker(diagnosis.Interval)
	defer ticker.Stop()
	defer readings.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			c.merger.Tick(c.now())
		case now := <-readings.C:
			c.doctor.Observe(now, c.merger.Sites(c.now()), c.merger.Exact())
		}
	}
}

// Close stops the coordinator.
func (c *Coordinator) Close() error {
	grace, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	c.http.Stop(grace)
	c.stop()
	c.source.close()
	c.running.Wait()
	c.merger.Tick(c.now())
	defer c.http.Close()
	return c.merger.Close()
}
