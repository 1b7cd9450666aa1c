package main

import (
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/coordinator"
)

// rereadPause spaces the readings of credentials while a job denies access.
const rereadPause = 250 * time.Millisecond

// reloader reads the settings of a running gateway again.
type reloader struct {
	running *cli.Context
	gateway *gateway.Gateway
	link    *coordinator.Link // nil without --upstream
	log     zerolog.Logger
	denials chan struct{}
	mu      sync.Mutex // from a reading to its use, so that an older one never wins
}

func (r *reloader) reread(use func(fresh *serveSettings, config gateway.Config) error) (given description, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fresh := newServeSettings()
	err = reparse(r.running, fresh.command(), func(c *cli.Context) (err error) {
		var config gateway.Config
		if config, given, err = fresh.load(c, r.log); err != nil {
			return err
		}
		return use(fresh, config)
	})
	return given, err
}

func (r *reloader) reload() (description, error) {
	return r.reread(func(fresh *serveSettings, config gateway.Config) error {
		err := r.gateway.Reload(config)
		if err == nil && r.link != nil && fresh.skyline.link != nil {
			r.link.TakeCredentials(fresh.skyline.link)
		}
		return err
	})
}

func (r *reloader) denied() {
	select {
	case r.denials <- struct{}{}:
	default:
	}
}

// followDenials applies the credentials, and nothing else, whenever a job has turned them down.
func (r *reloader) followDenials() {
	complaints := r.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	for {
		select {
		case <-r.running.Done():
			return
		case <-r.denials:
		}
		if _, err := r.reread(func(_ *serveSettings, config gateway.Config) error {
			r.gateway.TakeCredentials(config)
			return nil
		}); err != nil {
			complaints.Warn().Err(err).Msg("a job denies access, and the credentials could not be read again")
		}
		time.Sleep(rereadPause)
	}
}
