package main

import (
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway/coordinator"
)

type coordinatorSettings struct {
	coordinator.Config
	skyline  skylineSettings
	client   clientSettings
	flags    flagSet
	logLevel logLevel
}

func coordinatorCommand() *cli.Command { return new(coordinatorSettings).command() }

func (s *coordinatorSettings) command() *cli.Command {
	s.HTTPAddr, s.SiteTimeout, s.MaxMemoryBytes = "127.0.0.1:7080", coordinator.DefaultSiteTimeout, defaultMemoryBytes()
	f := &s.flags
	f.text(&s.HTTPAddr, "http", "listen on `HOST:PORT`")
	f.text(&s.Source, "source", "also read what sites publish to `URL`: nats://HOST:PORT/SUBJECT")
	s.skyline.declareSpec(f, "skyline", "skyline-")
	f.list(&s.ExpectedSites, "expect-site", "nothing is exact until the site `NAME` has been heard of")
	f.duration(&s.SiteTimeout, "site-timeout", "wait up to `TIME` for a site that lags or is silent")
	f.size(&s.MaxMemoryBytes, "max-memory", "cap the skyline, connections and messages together at `SIZE`")
	s.logLevel.declare(f)
	declareAccess(f, &s.Access)
	s.client.declare(f)
	return &cli.Command{
		Name:  "coordinator",
		Usage: "merge the skylines of many gateways",
		Description: `Example:
  tidegate coordinator --http 127.0.0.1:7080 --skyline 'price min, days min' --window 60s
  tidegate serve --skyline 'price min, days min' --window 60s --upstream http://127.0.0.1:7080 --site east
  curl http://127.0.0.1:7080/v1/skyline`,
		Flags:  f.flags,
		Action: s.run,
	}
}

func (s *coordinatorSettings) run(c *cli.Context) error {
	given := describeFlags(&s.flags)
	if err := s.skyline.parseSpec("skyline"); err != nil {
		return err
	}
	s.logLevel.apply()
	s.Spec, s.Log, s.Program = s.skyline.Spec, newLog(), thisProgram()
	secure, err := s.client.tls()
	if err != nil {
		return err
	}
	s.Broker.TLS, s.Broker.CredentialsFile = secure, s.client.natsCreds
	if err := s.Validate(); err != nil {
		return usageError{err}
	}
	if s.Listeners, err = useActivatedSockets(port{name: "http", addr: &s.HTTPAddr}); err != nil {
		return err
	}
	limitHeap(s.MaxMemoryBytes)
	signals := hangups()
	running, err := coordinator.Start(s.Config)
	if err != nil {
		return err
	}
	reloadUntilDone(c.Context, signals, s.Log, s.Program, given, func() (description, error) {
		fresh := new(coordinatorSettings)
		err := reparse(c, fresh.command(), func(*cli.Context) error { return running.Reload(fresh.Access) })
		return describeFlags(&fresh.flags), err
	})
	return running.Close()
}
