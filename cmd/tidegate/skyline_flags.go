package main

import (
	"os"
	"strconv"
	"time"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/coordinator"
	"github.com/tidegate/tidegate/sinks/skyline"
)

// skylineSettings are the flags that serve, skyline and coordinator share.
type skylineSettings struct {
	skyline.Options
	dimensions, window, upstream string
	from                         string
	tokenFile                    string
	link                         *coordinator.Link
	processor                    *skyline.Processor
}

func (s *skylineSettings) declareSpec(f *flagSet, name, prefix string) {
	s.Step = time.Second
	f.text(&s.dimensions, name, "keep the records that nothing beats on `'FIELD min, FIELD max'`")
	f.text(&s.window, "window", "look at the last `SPAN`: a time such as 60s, or a number of records")
	f.duration(&s.Step, "step", "move the window every `TIME`")
	f.text(&s.Key, prefix+"key", "a record replaces the last one with its value of `FIELD`")
	f.text(&s.By, prefix+"by", "keep a skyline for each value of `FIELD`")
}

func declareTime(f *flagSet, field, unit *string, lateness *time.Duration) {
	f.text(field, "time", "`FIELD` holds each record's time, as a date or Unix time")
	f.text(unit, "time-unit", "Unix times are in `UNIT`: s, ms, us or ns, or days for a spreadsheet's day numbers (default: s)")
	f.duration(lateness, "lateness", "keep a step or window open for `TIME` after a later one has begun")
}

const defaultIdle = 10 * time.Second

func declareOrder(f *flagSet, by *string, idle *time.Duration) {
	f.text(by, "time-by", "records are in order of time for each value of `FIELD`; windows wait for the slowest")
	f.duration(idle, "idle", "windows stop waiting for a source that has been silent for `TIME`")
}

func (s *skylineSettings) declareForServe(f *flagSet) {
	s.Protocol, s.from = skyline.BOCS, gateway.DefaultStream
	f.category = "Skyline"
	s.declareSpec(f, "skyline", "skyline-")
	f.text(&s.from, "skyline-from", "the skyline reads the stream `NAME`")
	f.text(&s.upstream, "upstream", "send the skyline's changes to `URL`: a coordinator's http://HOST:PORT, or nats://HOST:PORT/SUBJECT")
	f.path(&s.tokenFile, "upstream-token-file", "show the coordinator the token in `FILE`")
	f.text(&s.Site, "site", "this gateway's `NAME` at the coordinator (default: the host name)")
	f.text((*string)(&s.Protocol), "protocol", "`NAME` of what goes upstream: bocs; shared, which sends less; or bots or bods to compare")

	f.category = "Event time"
	declareTime(f, &s.TimeField, &s.TimeUnit, &s.Lateness)
	s.Idle = defaultIdle
	declareOrder(f, &s.TimeBy, &s.Idle)
	f.duration(&s.MaxSkew, "max-skew", "skip records dated more than `TIME` ahead of the clock (default: 1m, or half the skyline's window, from 2s to 1m)")
}

func (s *skylineSettings) parseSpec(flag string) (err error) {
	if s.dimensions == "" {
		return usagef("give the dimensions, as in --%s 'price min, rating max'", flag)
	}
	if s.Dimensions, err = skyline.ParseDimensions(s.dimensions); err != nil {
		return usagef("--%s: %v", flag, err)
	}
	if s.window == "" {
		return nil
	}
	if s.WindowRecords, err = strconv.Atoi(s.window); err != nil {
		s.WindowRecords = 0
		s.Window, _ = time.ParseDuration(s.window)
	}
	if s.Window <= 0 && s.WindowRecords <= 0 {
		return usagef("--window %s is neither a time such as 60s or 24h, nor a number of records above zero", s.window)
	}
	return nil
}

// checkFlags refuses those that would do nothing.
func (s *skylineSettings) checkFlags(c *cli.Context) error {
	switch {
	case s.dimensions == "":
		return needs(c, "skyline", "skyline-from", "skyline-key", "skyline-by", "window", "step", "upstream", "site", "protocol")
	case s.upstream == "":
		return needs(c, "upstream", "site", "protocol", "upstream-token-file")
	}
	return nil
}

// build makes the gateway's skyline, and its link if it has one.
func (s *skylineSettings) build(client clientSettings, log zerolog.Logger) (err error) {
	if err := s.parseSpec("skyline"); err != nil {
		return err
	}
	if s.window == "" {
		return usagef("--skyline needs --window: a time such as 60s, or a number of records")
	}
	if s.MaxSkew == 0 {
		s.MaxSkew = min(max(s.Window/2, 2*time.Second), time.Minute)
	}
	s.Warn = func(err error) {
		log.Warn().Str("lane", "skyline").Msg(err.Error() + "; /v1/stats counts all such records")
	}
	if err := s.buildLink(client, log); err != nil {
		return err
	}
	s.processor, err = asUsage(skyline.NewProcessor(s.Options))
	return err
}

func (s *skylineSettings) buildLink(client clientSettings, log zerolog.Logger) error {
	if s.upstream == "" {
		return nil
	}
	options, err := client.nats(log)
	if err != nil {
		return err
	}
	switch {
	case !hasScheme(s.upstream, natsSchemes):
		s.link, err = coordinator.NewLink(s.upstream, options.TLS, log)
	case s.Protocol == skyline.Shared:
		return usagef("--protocol shared needs the coordinator's replies, and a broker carries none; use bocs, or an http:// --upstream")
	case s.tokenFile != "":
		return usagef("--upstream-token-file is for a coordinator over HTTP; give a broker --nats-creds")
	default:
		s.link, err = coordinator.NewBrokerLink(s.upstream, options)
	}
	if err != nil {
		return usagef("--upstream: %v", err)
	}
	token, err := readToken(s.tokenFile)
	if err != nil {
		return usagef("--upstream-token-file: %v", err)
	}
	s.link.SetToken(token)
	if s.Site == "" {
		s.Site, err = os.Hostname()
	}
	return err
}

// needs refuses flags that would do nothing without the missing one.
func needs(c *cli.Context, missing string, dependents ...string) error {
	for _, name := range dependents {
		if c.IsSet(name) {
			return usagef("--%s needs --%s", name, missing)
		}
	}
	return nil
}
