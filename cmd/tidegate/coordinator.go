package main

import (
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway/coordinator"
)

func coordinatorCommand() *cli.Command {
	config := coordinator.Config{HTTPAddr: "127.0.0.1:7080", SiteTimeout: coordinator.DefaultSiteTimeout, MaxMemoryBytes: defaultMemoryBytes()}
	var settings skylineSettings
	var f flagSet
	f.text(&config.HTTPAddr, "http", "listen on `HOST:PORT`")
	settings.declareSpec(&f, "skyline")
	f.duration(&config.SiteTimeout, "site-timeout", "wait up to `TIME` for a site that lags or is silent")
	f.size(&config.MaxMemoryBytes, "max-memory", "cap the skyline, connections and messages together at `SIZE`")
	return &cli.Command{
		Name:  "coordinator",
		Usage: "merge the skylines of many gateways",
		Description: `Example:
  tidegate coordinator --http 127.0.0.1:7080 --skyline 'price min, days min' --window 60s
  tidegate serve --skyline 'price min, days min' --window 60s --upstream http://127.0.0.1:7080 --site east
  curl http://127.0.0.1:7080/v1/skyline`,
		Flags: f.flags,
		Action: func(c *cli.Context) error {
			if err := settings.parseSpec("skyline"); err != nil {
				return err
			}
			config.Spec, config.Log = settings.Spec, newLog()
			if err := config.Validate(); err != nil {
				return usageError{err}
			}
			limitHeap(config.MaxMemoryBytes)
			running, err := coordinator.Start(config)
			if err != nil {
				return err
			}
			<-c.Done()
			return running.Close()
		},
	}
}
