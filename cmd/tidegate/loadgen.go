package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
)

const (
	defaultMeanRate   = 20_000
	defaultLoadLength = 12 * time.Second
	maxShapePeriods   = 100_000
)

func loadgenCommand() *cli.Command {
	return &cli.Command{
		Name:        "loadgen",
		Usage:       "make load, and find out what capacity and deadline it needs",
		Subcommands: []*cli.Command{planCommand(), sendCommand(), sweepCommand(), nexmarkCommand(), paperCommand(), sitesCommand(), scaleCommand(), checkpointsCommand()},
	}
}

// loadSettings choose the loads of a command.
type loadSettings struct {
	shapes, traces []string
	low, high      float64
	mean           float64
	period, length time.Duration
	seed           int
	trace          traceSettings
}

type namedLoad struct {
	name string
	loadgen.Load
}

func (s *loadSettings) declare(f *flagSet) {
	s.period = 4 * time.Second
	f.category = "Load"
	f.list(&s.shapes, "shape", "play a built-in `SHAPE`: "+s.shapeNames()+" (default: sine, unless there is a trace)")
	f.list(&s.traces, "trace", "play the load in `FILE`: a log of events, counts or rates")
	f.number(&s.mean, "mean", "scale the load to a mean of `RATE` records per second (default: a trace's own, 20000 for a shape)")
	f.duration(&s.length, "for", "squeeze or stretch the load to `TIME` (default: a trace's own, 12s for a shape)")
	f.number(&s.low, "low", "a shape's lowest `RATE`, or where a ramp starts (default: a ninth of the highest)")
	f.number(&s.high, "high", "a shape's highest `RATE`, or where a ramp ends")
	f.duration(&s.period, "period", "a shape repeats, or draws a new random rate, every `TIME`")
	f.count(&s.seed, "seed", "`N` picks the random rates and records")
	s.trace.declare(f)
}

func (s *loadSettings) builtIn() map[string]func(loadgen.Wave) loadgen.Steps {
	return map[string]func(loadgen.Wave) loadgen.Steps{
		"constant": loadgen.Wave.Constant, "sine": loadgen.Wave.Sine, "square": loadgen.Wave.Square, "ramp": loadgen.Wave.Ramp,
		"spikes": loadgen.Wave.Spikes, "flushes": loadgen.Wave.Flushes,
		"random": func(w loadgen.Wave) loadgen.Steps { return w.Random(uint64(s.seed)) },
	}
}

func (s *loadSettings) shapeNames() string {
	return strings.Join(slices.Sorted(maps.Keys(s.builtIn())), ", ")
}

func (s *loadSettings) loads(c *cli.Context) (loads []namedLoad, err error) {
	shapes := s.shapes
	if len(shapes)+len(s.traces) == 0 {
		shapes = []string{"sine"}
	}
	for _, name := range shapes {
		steps, err := s.shape(c, strings.ToLower(name))
		if err != nil {
			return nil, err
		}
		loads = append(loads, namedLoad{name, steps})
	}
	for _, path := range s.traces {
		load, err := s.trace.read(path)
		if err != nil {
			return nil, err
		}
		loads = append(loads, namedLoad{filepath.Base(path), scaled(load, s.mean, s.length)})
	}
	for i := range loads {
		if slices.ContainsFunc(loads[:i], func(l namedLoad) bool { return l.name == loads[i].name }) {
			loads[i].name += fmt.Sprint("-", i+1)
		}
	}
	return loads, nil
}

func (s *loadSettings) shape(c *cli.Context, name string) (loadgen.Steps, error) {
	wave := loadgen.Wave{Low: s.low, High: s.high, Period: s.period, Length: cmp.Or(s.length, defaultLoadLength)}
	mean := s.mean
	switch {
	case s.builtIn()[name] == nil:
		return nil, usagef("no shape %q; there are %s", name, s.shapeNames())
	case wave.Length/wave.Period > maxShapePeriods:
		return nil, usagef("--for is over %d times --period; lengthen the period", maxShapePeriods)
	case c.IsSet("low") && !c.IsSet("high"):
		return nil, usagef("--low needs --high; for a single rate, use --shape constant --mean RATE")
	case !c.IsSet("high"):
		wave.Low, wave.High, mean = 1, 9, cmp.Or(mean, defaultMeanRate)
	case !c.IsSet("low"):
		wave.Low = wave.High / 9
	}
	return s.builtIn()[name](wave).Scaled(mean, 0), nil
}

func readFile[T any](path string, read func(io.Reader) (T, error)) (value T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	if value, err = read(file); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, err
}
