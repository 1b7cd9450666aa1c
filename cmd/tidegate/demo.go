package main

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
)

const (
	demoCapacity = 20_000
	maxDemoTime  = 24 * time.Hour
)

func demoCommand() *cli.Command {
	wave := loadgen.Wave{Low: 2000, High: 34_000, Period: 6 * time.Second, Length: 20 * time.Second}
	deadline := 500 * time.Millisecond
	var f flagSet
	f.duration(&wave.Length, "for", "stop after `TIME`; Ctrl-C stops sooner")
	f.duration(&deadline, "deadline", "process each record within `T`, or shed it")
	return &cli.Command{
		Name:        "demo",
		Usage:       "watch a gateway protect a slow job from an oscillating load",
		Description: "Example:\n  tidegate demo --for 10s --deadline 2s",
		Flags:       f.flags,
		Action:      func(c *cli.Context) error { return runDemo(c, wave, deadline) },
	}
}

func runDemo(c *cli.Context, wave loadgen.Wave, deadline time.Duration) error {
	if wave.Length > maxDemoTime {
		return usagef("--for can be at most %v", maxDemoTime)
	}
	scenario := loadgen.Scenario{
		Name: "sine", Load: wave.Sine(), Job: loadgen.Job{Capacity: []float64{demoCapacity}}, Deadline: deadline, Policy: loadgen.Adaptive,
	}
	if err := scenario.Validate(); err != nil {
		return usageError{err}
	}
	fmt.Fprintf(os.Stderr, "The load swings between %s and %s records/s; the job does %s; T is %v.\n\n",
		commas(wave.Low), commas(wave.High), commas(demoCapacity), deadline)
	view := &demoView{out: os.Stderr, redraws: isTerminal(os.Stderr), topRate: wave.High, deadline: deadline}
	result, err := loadgen.Live(c.Context, scenario, view.show)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s records arrived: %s were processed within %v, %s late, and %s shed. P = %.3f.\n",
		commas(result.Offered), commas(result.OnTime), deadline, commas(result.Late), commas(result.Shed), result.P)
	fmt.Println("To see what other deadlines would do: tidegate loadgen sweep")
	return nil
}

func commas[T int | uint64 | float64](number T) string { return humanize.Comma(int64(number)) }
