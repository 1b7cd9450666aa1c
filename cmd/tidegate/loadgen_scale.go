package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
)

func scaleCommand() *cli.Command {
	s := loadgen.SitesScenario{Dimensions: 4, Rate: 50, Steps: 30}
	sites, data, window, spread, seed := "10,100,1000", string(loadgen.Independent), 30*time.Second, 0.05, 0
	var output outputFormat
	var f flagSet
	f.text(&sites, "sites", "`LIST` of numbers of sites")
	f.count(&s.Dimensions, "dimensions", "the skyline has `N` dimensions")
	f.count(&s.Rate, "rates", "`N` records a second at each site")
	f.duration(&window, "window", "the window's `TIME`, in whole seconds")
	f.count(&s.Steps, "steps", "measure `N` steps of a second, once the window is full")
	f.text(&data, "data", "`KIND` of data: independent or anti-correlated")
	f.number(&spread, "spread", "standard deviation `S` of an anti-correlated record's mean round 0.5")
	f.count(&seed, "seed", "`N` picks the random records")
	output.declare(&f)
	return &cli.Command{
		Name:  "scale",
		Usage: "simulate many sites, and give their coordinator's CPU, memory and inbound bytes",
		Flags: f.flags,
		Action: func(c *cli.Context) error {
			counts, err := parseList("sites", sites, "10,100", strconv.Atoi)
			if err := cmp.Or(err, output.check()); err != nil {
				return err
			}
			if window%time.Second != 0 {
				return usagef("--window is %v; give whole seconds", window)
			}
			s.Data, s.WindowSeconds, s.Seed = loadgen.Distribution(strings.ToLower(data)), int(window/time.Second), uint64(seed)
			if s.Data == loadgen.AntiCorrelated {
				s.Spread = spread
			}
			return runScale(c, s, counts, output)
		},
	}
}

func runScale(c *cli.Context, s loadgen.SitesScenario, counts []int, output outputFormat) error {
	for _, s.Sites = range counts {
		if err := s.Validate(); err != nil {
			return usagef("%v", err)
		}
	}
	progress := newProgress(int64(len(counts)*(s.WindowSeconds+s.Steps)), "running sites")
	var results []loadgen.ScaleResult
	for _, s.Sites = range counts {
		result, err := loadgen.RunScale(c.Context, s, func() { _ = progress.Add(1) }) // a bar that fails costs no result
		if err != nil {
			return err
		}
		results = append(results, result)
	}
	header := []string{"sites", "cores", "heap_bytes", "inbound_bytes_per_second", "sent_per_second", "skyline_records"}
	return printRows(output, results, header, func(r loadgen.ScaleResult) []string {
		return []string{fmt.Sprint(r.Sites), fixed(r.Cores, 4), fmt.Sprint(r.HeapBytes), fixed(r.InboundBytesPerSecond, 0), fixed(r.SentPerSecond, 0), fmt.Sprint(r.SkylineRecords)}
	})
}
