package main

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/sinks"
)

// reloadable are the flags that SIGHUP applies.
var reloadable = []string{
	"deadline", "max-age", "priority", "fair-by", "shed", "max-keys", "log-level",
	"token-file", "tls-cert", "tls-key", "tls-client-ca", "allow-host", "upstream-token-file",
	"sink-header", "ca-file", "client-cert", "client-key", "nats-creds",
}

// addressFlags can hold credentials, which SIGHUP applies too.
var addressFlags = []string{"sink", "query-sink", "shed-to", "refused-to", "source", "upstream"}

// withoutLogins takes a value, or a quoted list of them.
func withoutLogins(values string) string {
	parts := strings.Split(values, `"`)
	for i, part := range parts {
		if !strings.Contains(part, "exec:") {
			parts[i] = sinks.WithoutCredentials(part)
		}
	}
	return strings.Join(parts, `"`)
}

// hangups starts to catch SIGHUP. It comes before the listeners, so that no signal can find the process unprepared.
func hangups() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	return signals
}

// setting names a flag, or a key of one item in the configuration file.
type setting struct{ item, name string }

// description is settings as they were given, before anything is worked out from them. Values may hold secrets.
type description map[setting]string

func (d description) add(item string, f *flagSet, names []string) description {
	for _, name := range names {
		d[setting{item, name}] = f.getters[name]()
		if slices.Contains(addressFlags, name) {
			d[setting{item, name}] = withoutLogins(d[setting{item, name}])
		}
	}
	return d
}

func describeFlags(f *flagSet) description {
	return description{}.add("", f, slices.Collect(maps.Keys(f.getters)))
}

// changes lists what differs in fresh, among the settings that a reload applies or among the others.
func (d description) changes(fresh description, applied bool) (changed []setting) {
	all := maps.Clone(d)
	maps.Copy(all, fresh)
	for key := range all {
		if d[key] != fresh[key] && slices.Contains(reloadable, key.name) == applied {
			changed = append(changed, key)
		}
	}
	slices.SortFunc(changed, func(a, b setting) int { return cmp.Or(cmp.Compare(a.item, b.item), cmp.Compare(a.name, b.name)) })
	return changed
}

func (s setting) describe(line *zerolog.Event) {
	line.Str("setting", s.name)
	if s.item != "" {
		line.Str("of", s.item)
	}
}

// reloadUntilDone calls reload at each hangup until ctx ends. That applies what it can, and describes what it has read.
func reloadUntilDone(ctx context.Context, hangups <-chan os.Signal, log zerolog.Logger, program stats.Program, started description, reload func() (description, error)) {
	notifyManager(daemon.SdNotifyReady)
	defer notifyManager(daemon.SdNotifyStopping)
	for last := started; ; {
		select {
		case <-ctx.Done():
			return
		case <-hangups:
		}
		fresh, err := reload()
		if err != nil {
			program.FailedReloads.Add(1)
			log.Error().Err(err).Msg("nothing was reloaded; the old settings stay")
			continue
		}
		var level logLevel
		_ = level.Set(fresh[setting{name: "log-level"}])                // it has been parsed before
		zerolog.SetGlobalLevel(min(level.Level, zerolog.GlobalLevel())) // so that a reload does not hide its own lines
		logReload(log, started, last, fresh)
		level.apply()
		last = fresh
	}
}

func logReload(log zerolog.Logger, started, last, fresh description) {
	applied, ignored := last.changes(fresh, true), started.changes(fresh, false)
	for _, key := range applied {
		line := log.Info().Func(key.describe)
		if key.name != "sink-header" { // which may hold a secret
			line = line.Str("from", last[key]).Str("to", fresh[key])
		}
		line.Msg("setting changed")
	}
	for _, key := range ignored {
		log.Warn().Func(key.describe).Msg("this change needs a restart")
	}
	if len(ignored) > 0 {
		log.Warn().Int("changed", len(applied)).Int("ignored", len(ignored)).Msg("settings reloaded in part")
	} else {
		log.Info().Int("changed", len(applied)).Msg("settings reloaded")
	}
}

// reparse reads the command line, the environment and --config again into a fresh command, and runs action on the result.
func reparse(running *cli.Context, fresh *cli.Command, action cli.ActionFunc) error {
	fresh.Action = action
	return newApp(fresh).RunContext(running.Context, os.Args)
}
