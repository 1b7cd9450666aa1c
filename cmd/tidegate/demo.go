package main

import (
	"fmt"
	"net"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/loadgen"
)

const (
	demoCapacity = 20_000
	maxDemoTime  = 12 * time.Hour
)

func demoCommand() *cli.Command {
	wave := loadgen.Wave{Low: 2000, High: 34_000, Period: 6 * time.Second, Length: time.Minute}
	deadline, address := 500*time.Millisecond, defaultHTTPAddr
	var f flagSet
	f.duration(&wave.Length, "for", "stop after `TIME`; Ctrl-C stops sooner")
	f.duration(&deadline, "deadline", "process each record within `T`, or shed it")
	f.text(&address, "http", "serve the dashboard and the other routes on `HOST:PORT`, or off")
	return &cli.Command{
		Name:        "demo",
		Usage:       "watch a gateway protect a slow job from an oscillating load",
		Description: "Example:\n  tidegate demo --for 10s --deadline 2s",
		Flags:       f.flags,
		Action:      func(c *cli.Context) error { return runDemo(c, wave, deadline, address) },
	}
}

func runDemo(c *cli.Context, wave loadgen.Wave, deadline time.Duration, address string) error {
	if wave.Length > maxDemoTime {
		return usagef("--for can be at most %v", maxDemoTime)
	}
	scenario := loadgen.Scenario{
		Name: "sine", Load: wave.Sine(), Job: loadgen.Job{Capacity: []float64{demoCapacity}}, Deadline: deadline, Policy: loadgen.Adaptive,
	}
	if err := scenario.Validate(); err != nil {
		return usageError{err}
	}
	skyline, err := offerSkyline()
	if err != nil {
		return err
	}
	if !c.IsSet("http") && !isFree(address) {
		address = "127.0.0.1:0" // a gateway of the user's may have the usual port
	}
	view := &demoView{out: os.Stderr, redraws: isTerminal(os.Stderr), topRate: wave.High, deadline: deadline}
	result, err := loadgen.Live(c.Context, scenario, loadgen.LiveOptions{
		HTTPAddr: unlessOff(address), Watch: view.show, Payload: offers(), Lanes: []gateway.Lane{skyline},
		Started: func(address string) {
			if address != "" {
				fmt.Fprintf(os.Stderr, "Dashboard: http://%s/\n", address)
			}
			fmt.Fprintf(os.Stderr, "The load swings between %s and %s records/s; the job does %s; T is %v.\nIt runs for %v (--for), or until Ctrl-C.\n\n",
				commas(wave.Low), commas(wave.High), commas(demoCapacity), deadline, wave.Length)
		},
	})
	if err != nil {
		return err
	}
	fmt.Printf("\n%s records arrived: %s were processed within %v, %s late, and %s shed. P = %.3f.\n",
		commas(result.Offered), commas(result.OnTime), deadline, commas(result.Late), commas(result.Shed), result.P)
	fmt.Println("To see what other deadlines would do: tidegate loadgen sweep")
	return nil
}

func isFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

func commas[T int | uint64 | float64](number T) string { return humanize.Comma(int64(number)) }
