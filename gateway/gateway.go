package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/diagnosis"
	"github.com/tidegate/tidegate/gateway/internal/durable"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/monitor"
	"github.com/tidegate/tidegate/gateway/internal/queryhost"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/console"
)

// Parts of the memory cap: for the state of processors, and for the results of queries within that.
const statePart, resultsPart = 2, 8

var (
	// ErrRejected is wrapped by the error for input that [OverflowReject] refuses.
	ErrRejected = stream.ErrRejected
	// ErrClosed is the error for input that comes once Close has ended intake.
	ErrClosed = stream.ErrClosed
	// ErrTooLarge is wrapped by the error for input that no retry can get in.
	ErrTooLarge = stream.ErrTooLarge
)

// Gateway is a running gateway.
type Gateway struct {
	config Config
	clock  clock.Clock
	budget *memory.Budget
	state  *memory.Account // of processors
	files  conns.Files
	limit  *conns.Limit
	guard  *access.Guard
	intake *intake.Intake

	targets []*intake.Target // those of Config.Streams
	sinks   []*lane.Lane     // those of Config.Lanes
	queries *queryhost.Host
	tables  *queryhost.Tables
	refused refusedOutlets
	store   *durable.Store // nil without a data folder
	ports   ports
	monitor monitor.Monitor
	doctor  *diagnosis.Doctor

	closing        atomic.Bool
	stopBackground context.CancelFunc
	diagnosing     sync.WaitGroup
	close          func() error
}

// Start opens the listeners and starts the lanes.
func Start(config Config) (_ *Gateway, err error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	g, err := newGateway(config.withDefaults())
	if err != nil {
		return nil, err
	}
	for _, step := range []func() error{g.openStore, g.openLanes, g.expectSources, g.recover, g.openDoctor, g.listen} {
		if err := step(); err != nil {
			return nil, errors.Join(err, g.closeStore())
		}
	}
	g.run()
	config.Log.Info().Str("http", g.HTTPAddr()).Str("tcp", g.TCPAddr()).Func(g.logNamedPorts).Stringer("deadline", g.config.Deadline).
		Str("policy", string(g.config.Policy)).Msg("gateway started")
	return g, nil
}

// newGateway sets up what all parts share.
func newGateway(c Config) (_ *Gateway, err error) {
	g := &Gateway{config: c, clock: clock.New()}
	g.close = sync.OnceValue(g.shutDown)
	g.budget = &memory.Budget{Pool: ringbuf.NewPool(c.MaxMemoryBytes)}
	g.budget.KeepsRecords = len(c.Queries.sinks()) > 0 ||
		slices.ContainsFunc(append(c.startingLanes(), c.Queries.Lane), func(l Lane) bool { return l.Overflow == OverflowReject })
	g.state = &memory.Account{Budget: g.budget, Quota: memory.NewQuota(c.MaxMemoryBytes / statePart)}
	if !g.state.Reserve(c.BrokerBytes) {
		return nil, errors.New("the brokers' clients need over half of --max-memory; raise it")
	}
	g.files = conns.ShareFiles(cmp.Or(c.maxFiles, conns.MaxFiles()), len(c.Lanes)+len(c.Queries.sinks()), ratecontrol.MaxCalls)
	g.limit = conns.NewLimit(c.MaxConnections, g.files, g.budget, web.Occasional(c.Log))
	fields, _ := intake.ParseFields(c.Fields) // Validate has passed them
	keepsInvalid := c.RefusedTo != nil || slices.ContainsFunc(c.Lanes, func(l Lane) bool { return l.RefusedTo != nil })
	g.intake = intake.New(intake.Config{
		MaxRecordBytes: c.MaxRecordBytes, MaxRequestBytes: c.MaxRequestBytes, MaxDepth: c.MaxDepth,
		RequestTimeout: c.RequestTimeout, Fields: fields, KeepsInvalid: keepsInvalid, Budget: g.budget, Log: c.Log,
	})
	g.guard, err = access.NewGuard(access.Files(c.Access), c.streamNames()...)
	return g, err
}

func (g *Gateway) run() {
	var running context.Context
	running, g.stopBackground = context.WithCancel(context.Background())
	go g.monitor.Run(running, g.budget, g.config.WarnAt, g.config.Log)
	go g.budget.Sweep(running, g.activity)
	go g.tables.Watch(running)
	for _, t := range g.targets {
		t.Start()
	}
	for _, l := range g.sinks {
		l.Start()
	}
	g.queries.Start()
	if g.store != nil {
		g.store.Start()
	}
	g.openPorts()
	g.diagnosing.Go(func() { g.diagnose(running) })
}

// Ingest takes the JSON records in r as one request: after an error, none of them was taken.
func (g *Gateway) Ingest(r io.Reader) (stats.Receipt, error) { return g.IngestTo(DefaultStream, r) }

// IngestTo is Ingest for a named stream.
func (g *Gateway) IngestTo(stream string, r io.Reader) (stats.Receipt, error) {
	i, err := g.config.streamIndex(stream)
	if err != nil {
		return stats.Receipt{}, err
	}
	return g.intake.Admit(g.targets[i], intake.PlainBody(r), nil)
}

// Close makes /readyz fail, ends intake after the shutdown delay, gives what is
// pending its chance within the deadline, and logs the final ledger. Stats still works afterwards.
func (g *Gateway) Close() error { return g.close() }

func (g *Gateway) shutDown() error {
	g.closing.Store(true)
	g.config.Log.Info().Stringer("delay", g.config.ShutdownDelay).Msg("shutting down")
	time.Sleep(g.config.ShutdownDelay)
	g.stopIntake()
	g.drainInOrder()
	if g.store != nil { // rows that the sinks take after the last checkpoint would come again
		g.queries.Drain()
		g.store.Stop()
	}
	err := inParallel(g.streamLanes(), (*lane.Lane).Close)
	if g.store == nil { // the queries have only now given their last rows
		g.queries.Drain()
	}
	err = errors.Join(err, g.queries.Close(), g.refused.close())
	g.closeSources()
	err = errors.Join(err, g.closeStore())
	g.stopBackground()
	g.diagnosing.Wait()
	if g.ports.http != nil {
		g.ports.http.Close()
	}
	g.logLedgers()
	console.Log.Flush()
	return err
}

func inParallel(lanes []*lane.Lane, step func(*lane.Lane) error) error {
	failures := make([]error, len(lanes))
	var running sync.WaitGroup
	for i, l := range lanes {
		running.Go(func() { failures[i] = step(l) })
	}
	running.Wait()
	return errors.Join(failures...)
}
