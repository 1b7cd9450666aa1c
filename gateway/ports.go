package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/access"
	"github.com/tidegate/tidegate/gateway/internal/api"
	"github.com/tidegate/tidegate/gateway/internal/conns"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/internal/skyroutes"
	"github.com/tidegate/tidegate/gateway/internal/web"
	"github.com/tidegate/tidegate/gateway/source"
	"github.com/tidegate/tidegate/sinks"
)

// maxIntakeGrace bounds how long senders may finish what they have begun when the gateway closes.
const maxIntakeGrace = 2 * time.Second

// ports are the ways in.
type ports struct {
	http        *web.Server
	tcp         []*intake.Listener
	udp         []*intake.Datagrams
	intakes     []*intake.SourceIntake // those of Config.Sources
	sources     sync.WaitGroup
	stopSources context.CancelFunc
}

// expectSources comes before recovery, so that windows wait for the brokers from the first record on.
func (g *Gateway) expectSources() error {
	for i, s := range g.config.Sources {
		var unread func() ([]int32, bool)
		if backlogged, ok := s.Source.(source.Backlogged); ok {
			unread = backlogged.Unread
		}
		to := g.target(s.Stream)
		to.AddBroker(s.Name, i, unread)
		g.ports.intakes = append(g.ports.intakes, g.intake.ForSource(s.Name, i, to))
	}
	return nil
}

// listen takes the addresses. Nothing is served before openPorts.
func (g *Gateway) listen() error {
	c, p := &g.config, &g.ports
	if c.HTTPAddr != "" {
		socket, err := conns.Open(c.HTTPAddr, c.Listeners)
		if err != nil {
			return fmt.Errorf("%w; give another address with --http", err)
		}
		p.http = web.New(web.Options{
			Listener: socket, Routes: g.routes(), Limit: g.limit, Budget: g.budget, Guard: g.guard, RequestTimeout: c.RequestTimeout, Log: c.Log,
		})
	}
	for i, s := range c.Streams {
		for _, addr := range s.TCPAddrs {
			socket, err := conns.Open(addr, c.Listeners)
			if err != nil {
				p.stopListeners(context.Background())
				return fmt.Errorf("%w; give another address with --tcp, or --tcp off", err)
			}
			door := &access.Door{Guard: g.guard, Stream: s.Name, Anonymous: slices.Contains(s.AnonymousAddrs, addr)}
			listener := g.intake.Listen(socket, g.targets[i], g.limit, door)
			p.tcp = append(p.tcp, listener)
			if g.guard.Exposed(listener.Addr(), door.Anonymous) {
				c.Log.Warn().Str("tcp", listener.Addr()).Msg("anyone who can reach this address can send records; guard it with --token-file or --tls-client-ca")
			}
		}
		for _, addr := range s.UDPAddrs {
			listener, err := g.intake.ListenUDP(addr, g.targets[i])
			if err != nil {
				p.stopListeners(context.Background())
				return fmt.Errorf("%w; give another address with --udp", err)
			}
			p.udp = append(p.udp, listener)
		}
	}
	if most, cause := g.limit.Most(); most < c.MaxConnections {
		c.Log.Info().Int("max_connections", most).Msgf("fewer connections than --max-connections are sure to fit; for more, raise %s", cause)
	}
	return nil
}

// clientBytes is the memory of connections and readers.
func (g *Gateway) clientBytes() int {
	if g.ports.http == nil {
		return g.limit.Bytes()
	}
	return g.limit.Bytes() + g.ports.http.ReadersBytes()
}

func (g *Gateway) routes() map[string]web.Route {
	parts := api.Parts{
		Intake: g.intake, Targets: g.targets, Guard: g.guard, Queries: g.queries, Lanes: g.allLanes, Stats: g.Stats, Ready: g.ready,
		Doctor: g.doctor, Program: g.config.Program, RequestTimeout: g.config.RequestTimeout, Log: g.config.Log,
	}
	for _, spec := range slices.Backward(g.config.Lanes) {
		if skyline, ok := spec.Processor.(skyroutes.Source); ok {
			parts.Skyline = skyline
		}
	}
	return api.Routes(parts)
}

func (g *Gateway) openPorts() {
	p := &g.ports
	if p.http != nil {
		p.http.Start()
	}
	for _, listener := range p.tcp {
		listener.Start()
	}
	for _, listener := range p.udp {
		listener.Start()
	}
	var ctx context.Context
	ctx, p.stopSources = context.WithCancel(context.Background())
	for i, s := range g.config.Sources {
		p.sources.Go(func() { s.Source.Run(ctx, p.intakes[i]) })
	}
}

// HTTPAddr is the address of the HTTP listener, or empty.
func (g *Gateway) HTTPAddr() string {
	if g.ports.http == nil {
		return ""
	}
	return g.ports.http.Addr()
}

// TCPAddr is the address of the first TCP listener of the stream events, or empty.
func (g *Gateway) TCPAddr() string { return g.TCPAddrOf(DefaultStream) }

// TCPAddrOf is TCPAddr for a named stream.
func (g *Gateway) TCPAddrOf(stream string) string {
	for _, listener := range g.ports.tcp {
		if listener.Stream() == stream {
			return listener.Addr()
		}
	}
	return ""
}

// UDPAddrOf is the address of a stream's first UDP listener, or empty.
func (g *Gateway) UDPAddrOf(stream string) string {
	for _, listener := range g.ports.udp {
		if listener.Stream() == stream {
			return listener.Addr()
		}
	}
	return ""
}

func (g *Gateway) logNamedPorts(line *zerolog.Event) {
	for _, name := range g.config.streamNames() {
		if addr := g.UDPAddrOf(name); addr != "" {
			line.Str(strings.TrimSuffix("udp_"+name, "_"+DefaultStream), addr)
		}
	}
	for _, name := range g.config.streamNames()[1:] {
		if addr := g.TCPAddrOf(name); addr != "" {
			line.Str("tcp_"+name, addr)
		}
	}
}

// ready names each source and sink whose broker is away, and each stream that is stuck.
func (g *Gateway) ready() (err error) {
	if g.closing.Load() {
		return errors.New("shutting down")
	}
	note := func(name string, cause error) {
		if cause != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, cause))
		}
	}
	for _, s := range g.config.Sources {
		if source, ok := s.Source.(sinks.Connected); ok {
			note("source "+s.Name, source.Ready())
		}
	}
	for _, t := range g.targets {
		note("stream "+t.Name(), t.Stuck())
	}
	for _, l := range g.sinks {
		note("sink "+l.Name(), l.Ready())
	}
	for _, name := range slices.Sorted(maps.Keys(g.config.Brokers)) {
		note(name, g.config.Brokers[name].Ready())
	}
	return err
}

func (g *Gateway) stopIntake() {
	grace, cancel := context.WithTimeout(context.Background(), maxIntakeGrace)
	defer cancel()
	g.ports.stopSources()
	g.ports.stopListeners(grace)
	g.ports.sources.Wait()
}

func (p *ports) stopListeners(grace context.Context) {
	var stopping sync.WaitGroup
	if p.http != nil {
		stopping.Go(func() { p.http.Stop(grace) })
	}
	for _, listener := range p.tcp {
		stopping.Go(func() { listener.Stop(grace) })
	}
	for _, listener := range p.udp {
		stopping.Go(func() { listener.Stop(grace) })
	}
	stopping.Wait()
}

func (g *Gateway) closeSources() {
	for _, s := range g.config.Sources {
		if err := s.Source.Close(); err != nil {
			g.config.Log.Warn().Err(err).Str("source", s.Name).Msg("the last acknowledgements were not sent, so those messages will come again")
		}
	}
}
