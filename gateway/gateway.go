package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

// maxIntakeGrace bounds how long senders may finish what they have begun when the gateway closes.
const maxIntakeGrace = 2 * time.Second

// Gateway is a running gateway.
type Gateway struct {
	config     Config
	clock      clock
	lanes      []*lane // grows under commitMu, when the first query comes
	queries    queryHost
	store      *store // nil without a data folder
	budget     *memory.Budget
	intake     *memory.Quota // for input that is not committed yet
	stateQuota *memory.Quota // for processors
	limit      *conns.Limit
	guard      *access.Guard
	http       *web.Server
	tcp        *tcpServer

	admissions sync.Pool
	invalid    atomic.Uint64
	rejected   atomic.Uint64
	invalidLog zerolog.Logger

	commitMu    sync.Mutex // gives all lanes the same order
	received    atomic.Uint64
	sealed      bool
	grain       time.Duration // of arrival times
	lastArrival time.Duration

	reading atomic.Pointer[MonitorStats]

	watched     watchList
	sources     sync.WaitGroup
	stopSources context.CancelFunc

	closing        atomic.Bool
	stopBackground context.CancelFunc
	close          func() error
}

// Start opens the listeners and starts the lanes.
func Start(config Config) (_ *Gateway, err error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config = config.withDefaults()
	g := &Gateway{config: config, clock: newClock(), invalidLog: web.Occasional(config.Log)}
	if g.guard, err = access.NewGuard(access.Files(config.Access)); err != nil {
		return nil, err
	}
	g.budget = &memory.Budget{Pool: ringbuf.NewPool(config.MaxMemoryBytes), KeepsRecords: config.Overflow == OverflowReject}
	g.intake = memory.NewQuota(intakeBytes(config))
	refusalLog := web.Occasional(config.Log)
	g.limit = &conns.Limit{MaxOpen: config.MaxConnections, Budget: g.budget, Refused: func(err error) {
		refusalLog.Warn().Msg(err.Error())
	}}
	g.admissions.New = func() any { return newAdmission(g) }
	g.close = sync.OnceValue(g.shutDown)
	g.stateQuota = memory.NewQuota(config.MaxMemoryBytes / 2)
	if !(&memory.Account{Budget: g.budget, Quota: g.stateQuota}).Reserve(config.BrokerBytes) {
		return nil, errors.New("the brokers' clients need over half of --max-memory; raise it")
	}
	for _, spec := range config.Lanes {
		l := g.newLane(spec, config)
		g.lanes = append(g.lanes, l)
		g.budget.Add(l)
		if user, ok := spec.Processor.(sinks.MemoryUser); ok {
			user.UseMemory(&memory.Account{Budget: g.budget, Quota: g.stateQuota})
		}
	}
	g.setGrain()
	if err := g.hostQueries(config.Queries); err != nil {
		return nil, err
	}
	configured := g.lanes // the journal or a query may add one
	if err := g.openStore(); err != nil {
		return nil, err
	}
	if err := g.listen(); err != nil {
		return nil, errors.Join(err, g.store.close())
	}
	g.startStore()
	g.startSources()

	var running context.Context
	running, g.stopBackground = context.WithCancel(context.Background())
	go g.monitor(running)
	for _, l := range configured {
		if l.history != nil {
			l.calls.Go(func() { g.tendHistory(l) })
		}
	}
	go g.budget.Sweep(running, func() uint64 { return g.received.Load() + g.invalid.Load() })
	for _, l := range configured {
		if ticker, ok := l.processor.(sinks.Ticker); ok {
			l.calls.Go(func() { g.tick(l, ticker) })
		}
	}
	config.Log.Info().Str("http", g.HTTPAddr()).Str("tcp", g.TCPAddr()).Stringer("deadline", config.Deadline).
		Str("policy", string(config.Policy)).Msg("gateway started")
	return g, nil
}

// intakeBytes has room for the largest request where the cap allows, and never takes more than 3/8 of it.
func intakeBytes(c Config) int {
	largest := c.MaxRequestBytes + c.MaxRequestBytes/8 + 3*c.MaxRecordBytes
	return min(max(c.MaxMemoryBytes/4, largest/3*4), c.MaxMemoryBytes/8*3)
}

func (g *Gateway) listen() (err error) {
	if addr := g.config.HTTPAddr; addr != "" {
		g.http, err = web.Listen(web.Options{
			Addr: addr, Routes: g.scopedRoutes(), Limit: g.limit, Guard: g.guard, RequestTimeout: g.config.RequestTimeout, Log: g.config.Log,
		})
		if err != nil {
			return fmt.Errorf("%w; give another address with --http", err)
		}
	}
	if addr := g.config.TCPAddr; addr != "" {
		if g.tcp, err = listenTCP(g, addr); err != nil {
			if g.http != nil {
				g.http.Stop(context.Background())
			}
			return fmt.Errorf("%w; give another address with --tcp, or --tcp off", err)
		}
	}
	if g.guard.Exposed(g.TCPAddr(), false) {
		g.config.Log.Warn().Str("tcp", g.TCPAddr()).Msg("anyone who can reach this address can send records; set --tls-client-ca, since TCP has no tokens")
	}
	if g.http != nil {
		g.http.Start()
	}
	return nil
}

// HTTPAddr is the address of the HTTP listener, or empty.
func (g *Gateway) HTTPAddr() string {
	if g.http == nil {
		return ""
	}
	return g.http.Addr()
}

// TCPAddr is the address of the TCP listener, or empty.
func (g *Gateway) TCPAddr() string {
	if g.tcp == nil {
		return ""
	}
	return g.tcp.listener.Addr().String()
}

// Close makes /readyz fail, ends intake after the shutdown delay, gives what is
// pending its chance within the deadline, and logs the final ledger. Stats still works afterwards.
func (g *Gateway) Close() error { return g.close() }

func (g *Gateway) shutDown() error {
	g.closing.Store(true)
	g.config.Log.Info().Stringer("delay", g.config.ShutdownDelay).Msg("shutting down")
	time.Sleep(g.config.ShutdownDelay)
	g.endIntake()

	failures := make([]error, len(g.lanes))
	var lanes sync.WaitGroup
	for _, l := range g.lanes {
		lanes.Go(l.drain)
	}
	lanes.Wait()
	g.takeLastCheckpoint()
	for i, l := range g.lanes {
		lanes.Go(func() { failures[i] = l.close() })
	}
	lanes.Wait()
	g.closeSources()
	failures = append(failures, g.store.close())
	g.stopBackground()
	if g.http != nil {
		g.http.Close()
	}

	stats := g.Stats()
	for _, lane := range stats.Lanes {
		g.config.Log.Info().Str("lane", lane.Name).Uint64("received", lane.Received).Uint64("processed", lane.Processed).
			Uint64("late", lane.Late).Interface("shed", lane.Shed).Uint64("pending", lane.Pending).
			Uint64("invalid", stats.Invalid).Msg("final ledger")
	}
	return errors.Join(failures...)
}

func (g *Gateway) endIntake() {
	grace, cancel := context.WithTimeout(context.Background(), maxIntakeGrace)
	defer cancel()
	g.stopSources()
	var listeners sync.WaitGroup
	listeners.Go(g.sources.Wait)
	if g.http != nil {
		listeners.Go(func() { g.http.Stop(grace) })
	}
	if g.tcp != nil {
		listeners.Go(func() { g.tcp.stop(grace) })
	}
	listeners.Wait()
	g.commitMu.Lock()
	g.sealed = true
	g.commitMu.Unlock()
	g.awaitAppends()
}
