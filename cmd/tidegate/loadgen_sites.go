package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
)

// The default setting of the BOCS paper.
const (
	paperDimensions    = 6
	paperRate          = 300
	paperWindowSeconds = 1000
	// shortWindowSeconds keeps the anti-correlated series quick: its cost grows almost with the square of the window.
	shortWindowSeconds = 100
)

type sitesSettings struct {
	sites, steps, seed      int
	dimensions, rates, data string
	window                  time.Duration
	spread                  float64
}

func sitesCommand() *cli.Command {
	s := sitesSettings{sites: 5, steps: 30, spread: 0.05, data: "independent,anti-correlated"}
	var output outputFormat
	var report reportFiles
	var f flagSet
	f.count(&s.sites, "sites", "`N` sites send to one coordinator")
	f.text(&s.dimensions, "dimensions", "`LIST` of numbers of dimensions, such as 4,6")
	f.text(&s.rates, "rates", "`LIST` of records a second at each site, such as 100,300")
	f.duration(&s.window, "window", "the window's `TIME` for every row, in whole seconds")
	f.count(&s.steps, "steps", "measure `N` steps of a second, once the window is full")
	f.text(&s.data, "data", "`LIST` of kinds of data")
	f.number(&s.spread, "spread", "standard deviation `S` of an anti-correlated record's mean round 0.5")
	f.count(&s.seed, "seed", "`N` picks the random records")
	output.declare(&f)
	report.declare(&f)
	return &cli.Command{
		Name:  "sites",
		Usage: "repeat the experiment of the BOCS paper: what share of their records sites send",
		Description: `Runs 4 to 8 dimensions at 300 records/s, and 100 to 400 records/s at 6 dimensions; with
--dimensions or --rates, every pair of those instead. The window is 1000s, but 100s for the
anti-correlated series, which is followed by the paper's default setting at 1000s.
The times are those of BOCS, for each record that came to a site.`,
		Flags: f.flags,
		Action: func(c *cli.Context) error {
			scenarios, err := s.scenarios()
			if err := cmp.Or(err, output.check(), report.check()); err != nil {
				return err
			}
			results, err := runSitesScenarios(c, scenarios)
			if err != nil {
				return err
			}
			if err := printSites(output, results); err != nil {
				return err
			}
			return report.write(results)
		},
	}
}

func (s sitesSettings) scenarios() (all []loadgen.SitesScenario, err error) {
	if s.window%time.Second != 0 {
		return nil, usagef("--window is %v; give whole seconds", s.window)
	}
	pairs, err := s.pairs()
	if err != nil {
		return nil, err
	}
	for data := range strings.SplitSeq(strings.ToLower(s.data), ",") {
		scenario := loadgen.SitesScenario{Data: loadgen.Distribution(strings.TrimSpace(data)), Sites: s.sites, Steps: s.steps, Seed: uint64(s.seed)}
		add := func(dimensions, rate, windowSeconds int) {
			if scenario.Dimensions, scenario.Rate, scenario.WindowSeconds = dimensions, rate, windowSeconds; !slices.Contains(all, scenario) {
				all = append(all, scenario)
			}
		}
		windowSeconds, shortened := cmp.Or(int(s.window/time.Second), paperWindowSeconds), false
		if scenario.Data == loadgen.AntiCorrelated {
			if scenario.Spread, shortened = s.spread, s.window == 0 && s.dimensions == "" && s.rates == ""; shortened {
				windowSeconds = shortWindowSeconds
			}
		}
		for _, pair := range pairs {
			add(pair.dimensions, pair.rate, windowSeconds)
		}
		if shortened {
			add(paperDimensions, paperRate, paperWindowSeconds)
		}
	}
	for _, scenario := range all {
		if err := scenario.Validate(); err != nil {
			return nil, usagef("%v", err)
		}
	}
	return all, nil
}

type dimensionsAndRate struct{ dimensions, rate int }

func (s sitesSettings) pairs() (pairs []dimensionsAndRate, err error) {
	if s.dimensions == "" && s.rates == "" {
		return []dimensionsAndRate{{4, 300}, {5, 300}, {6, 300}, {7, 300}, {8, 300}, {6, 100}, {6, 200}, {6, 400}}, nil
	}
	dimensions, err := parseList("dimensions", cmp.Or(s.dimensions, strconv.Itoa(paperDimensions)), "4,6", strconv.Atoi)
	if err != nil {
		return nil, err
	}
	rates, err := parseList("rates", cmp.Or(s.rates, strconv.Itoa(paperRate)), "100,300", strconv.Atoi)
	for _, d := range dimensions {
		for _, rate := range rates {
			pairs = append(pairs, dimensionsAndRate{d, rate})
		}
	}
	return pairs, err
}

func runSitesScenarios(c *cli.Context, scenarios []loadgen.SitesScenario) (results loadgen.SitesSweep, err error) {
	var steps int64
	for _, scenario := range scenarios {
		steps += int64(scenario.TotalSteps())
	}
	progress := newProgress(steps, "running sites")
	for _, scenario := range scenarios {
		result, err := loadgen.RunSites(c.Context, scenario, func() { _ = progress.Add(1) }) // a bar that fails costs no result
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func printSites(output outputFormat, results loadgen.SitesSweep) error {
	header := []string{"data", "spread", "sites", "dimensions", "rate", "window_seconds", "steps", "bods", "bots", "bocs", "site_micros", "coordinator_micros",
		"shared", "shared_bytes", "shared_peak"}
	return printRows(output, results, header, func(r loadgen.SitesResult) []string {
		spread := ""
		if r.Data == loadgen.AntiCorrelated {
			spread = fmt.Sprint(r.Spread)
		}
		return []string{string(r.Data), spread, fmt.Sprint(r.Sites), fmt.Sprint(r.Dimensions), fmt.Sprint(r.Rate), fmt.Sprint(r.WindowSeconds),
			fmt.Sprint(r.Steps), fixed(r.BODS, 4), fixed(r.BOTS, 4), fixed(r.BOCS, 4), fixed(r.SiteMicros, 2), fixed(r.CoordinatorMicros, 2),
			fixed(r.Shared, 4), fixed(r.SharedBytes, 3), fixed(r.SharedPeak, 3)}
	})
}
