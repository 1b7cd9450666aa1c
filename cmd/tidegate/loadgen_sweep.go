package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tidegate/tidegate/loadgen"
	"github.com/tidegate/tidegate/ratecontrol"
)

type sweepSettings struct {
	capacity, deadlines, policies string
	scenario                      loadgen.Scenario
	forecasts                     string
	shed, overflow                string
	live                          bool
	targetP                       float64
	load                          loadSettings
	output                        outputFormat
	reports                       reportFiles
}

func sweepCommand() *cli.Command {
	s := &sweepSettings{capacity: "20000", deadlines: "50ms,100ms,250ms,500ms,1s,2s", policies: "adaptive,paper,drop-oldest,expire,codel,optimum"}
	s.scenario.Job.Workers = 1
	var f flagSet
	f.text(&s.deadlines, "deadlines", "try each deadline in `LIST`")
	f.text(&s.policies, "policies", "compare the policies in `LIST`")
	f.text(&s.forecasts, "forecast", "run adaptive with each forecast in `LIST` (off, last, on), and show its memory too")
	f.count(&s.scenario.RingRecords, "ring-size", "give drop-oldest `N` records (default: the best size for the middle deadline)")
	f.toggle(&s.live, "live", "run adaptive and paper in real time, with a gateway and a job on loopback")
	f.number(&s.targetP, "target-p", "find the smallest deadline that reaches `P`, up to the largest of --deadlines, or else the capacity")
	s.output.declare(&f)
	s.reports.declare(&f)
	s.load.declare(&f)
	s.shed, s.overflow, s.scenario.Rules.ImportantShare = "oldest", "shed", 0.02
	f.category = "Rules for adaptive"
	f.toggle(&s.scenario.Rules.Priority, "priority", "shed the important records last")
	f.toggle(&s.scenario.Rules.Fair, "fair", "share fairly between the small sender of the important records and a large one")
	f.number(&s.scenario.Rules.ImportantShare, "important", "this `SHARE` of the records is important")
	f.text(&s.shed, "shed", "`WHICH` records go: oldest or sample")
	f.text(&s.overflow, "overflow", "`WHAT` to do with the excess: shed or reject")
	f.category = "Job"
	f.text(&s.capacity, "capacity", "the job does `RATE` records per second; a list holds each for an equal part of the run")
	declareJob(&f, &s.scenario.Job)
	return &cli.Command{
		Name:  "sweep",
		Usage: "show the share P that is processed within T, for each deadline T",
		Description: `Examples:
  tidegate loadgen sweep --trace rates.csv --capacity 20000 --deadlines 50ms,500ms,1s --report sweep.html
  tidegate loadgen sweep --trace rates.csv --capacity 20000 --target-p 0.99`,
		Flags:  f.flags,
		Action: s.sweep,
	}
}

func declareJob(f *flagSet, job *loadgen.Job) {
	f.count(&job.Workers, "workers", "`N` workers share that capacity")
	f.duration(&job.PerRequest, "per-request", "each request costs the job `TIME` besides its records")
	f.duration(&job.Latency, "latency", "the round trip to the job takes `TIME`")
	f.count(&job.Partitions, "partitions", "a request's records go to `N` partitions in turn")
	f.duration(&job.PerPartition, "per-partition", "each partition that a request touches costs `TIME`")
	f.number(&job.Jitter, "jitter", "a request's work varies by a log-normal factor with this `SIGMA`")
	f.number(&job.Crowding, "crowding", "each open request beyond the workers adds this `SHARE` to the work")
	f.duration(&job.PauseEvery, "pause-every", "the job stands still once in each `TIME`")
	f.duration(&job.PauseFor, "pause-for", "it stands still for `TIME`")
	f.toggle(&job.Atomic, "atomic", "a record is done only when its whole request is, as in a store")
	f.number(&job.RequestRate, "request-rate", "beyond `RATE` requests a second, the job answers 429 and asks for a second's pause")
	f.count(&job.MaxCalls, "max-calls", "beyond `N` open requests, the job answers 503")
	f.size(&job.MaxBodyBytes, "max-body", "beyond `SIZE` in a request, the job answers 413; a simulated record has 100 bytes")
}

// scenarios are in order of load, deadline, policy and forecast.
func (s *sweepSettings) scenarios(c *cli.Context) (all []loadgen.Scenario, err error) {
	if s.shed != "oldest" && s.shed != "sample" || s.overflow != "shed" && s.overflow != "reject" {
		return nil, usagef("--shed is oldest or sample, and --overflow is shed or reject")
	}
	base := s.scenario
	base.Job.Seed = uint64(s.load.seed)
	base.Rules.Sample, base.Rules.Reject = s.shed == "sample", s.overflow == "reject"
	deadlines, deadlinesErr := parseList("deadlines", s.deadlines, "50ms,500ms,1s", time.ParseDuration)
	policies, _ := parseList("policies", s.policies, "", func(name string) (loadgen.Policy, error) { return loadgen.Policy(name), nil })
	forecasts, _ := parseList("forecast", s.forecasts, "", func(name string) (ratecontrol.Forecast, error) { return ratecontrol.Forecast(name), nil })
	base.Job.Capacity, err = parseList("capacity", s.capacity, "20000", parseNumber)
	if err = errors.Join(err, deadlinesErr, s.output.check(), s.reports.check()); err != nil {
		return nil, err
	}
	slices.Sort(deadlines)
	deadlines = slices.Compact(deadlines)
	if base.Deadline = deadlines[len(deadlines)/2]; base.RingRecords == 0 {
		base.RingRecords = base.HandSizedRing()
	}
	loads, err := s.load.loads(c)
	for _, load := range loads {
		for _, deadline := range deadlines {
			for i, policy := range policies {
				for j, forecast := range forecasts {
					base.Name, base.Load, base.Deadline, base.Policy, base.Forecast = load.name, load.Load, deadline, policy, forecast
					if err := base.Validate(); err != nil {
						return nil, usageError{err}
					}
					if slices.Index(policies, policy) == i && slices.Index(forecasts, forecast) == j && (j == 0 || policy == loadgen.Adaptive) {
						all = append(all, base)
					}
				}
			}
		}
	}
	return all, err
}

func (s *sweepSettings) sweep(c *cli.Context) error {
	if s.targetP > 1 || c.IsSet("target-p") && s.targetP == 0 {
		return usagef("--target-p is a share above 0 and up to 1, such as 0.99")
	}
	if s.live && s.forecasts != "" {
		return usagef("--forecast can only be simulated; leave out --live")
	}
	if s.targetP > 0 && strings.Contains(s.forecasts, ",") {
		return usagef("--target-p searches with one forecast; give --forecast a single name")
	}
	scenarios, err := s.scenarios(c)
	if err != nil {
		return err
	}
	for i, scenario := range scenarios {
		if scenario.Coarse() && (i == 0 || scenarios[i-1].Name != scenario.Name) {
			tell("%s: %s", scenario.Name, loadgen.CoarseWarning(scenario.Load))
		}
	}
	sweep := loadgen.Sweep{Job: scenarios[0].Job}
	if sweep.Results, err = s.run(c.Context, scenarios); err != nil {
		return err
	}
	if sweep.Advice, err = s.advise(scenarios); err != nil {
		return err
	}
	if err := s.reports.write(sweep); err != nil {
		return err
	}
	if s.targetP > 0 {
		return s.printAdvice(sweep.Advice)
	}
	return s.print(sweep.Results, scenarios[0].Rules.Any())
}

func (s *sweepSettings) print(results []loadgen.Result, withRules bool) error {
	header := []string{"load", "policy", "deadline_seconds", "p", "offered", "on_time", "late", "shed", "live"}
	if withRules {
		header = append(header, "important_p", "weight_ratio", "rejected")
	}
	if s.forecasts != "" {
		header = append(header, "forecast", "peak_bytes", "mean_bytes", "allocations", "unready_allocations")
	}
	coarse := slices.ContainsFunc(results, func(r loadgen.Result) bool { return r.RandomP != nil })
	if coarse {
		header = append(header, "p_random")
	}
	if slices.ContainsFunc(results, func(r loadgen.Result) bool { return r.Estimated }) {
		tell("the busy time is long, so some results are estimated from a sample of it")
	}
	return printRows(s.output, results, header, func(r loadgen.Result) []string {
		cells := []string{s.output.textCell(r.Load), string(r.Policy), fmt.Sprint(r.DeadlineSeconds), fixed(r.P, 4),
			fmt.Sprint(r.Offered), fmt.Sprint(r.OnTime), fmt.Sprint(r.Late), fmt.Sprint(r.Shed), fmt.Sprint(r.Live)}
		if r.ImportantP != nil {
			cells = append(cells, fixed(*r.ImportantP, 4), fixed(r.WeightRatio, 4), fmt.Sprint(r.Rejected))
		}
		if f := r.ForecastResult; f != nil {
			cells = append(cells, string(f.Forecast), fmt.Sprint(f.PeakBytes), fmt.Sprint(f.MeanBytes), fmt.Sprint(f.Allocations), fmt.Sprint(f.Unready))
		}
		cells = append(cells, make([]string, len(header)-len(cells))...)
		if coarse {
			cells[len(cells)-1] = fixed(*cmp.Or(r.RandomP, &r.P), 4)
		}
		return cells
	})
}

func (s *sweepSettings) run(ctx context.Context, scenarios []loadgen.Scenario) ([]loadgen.Result, error) {
	if s.targetP > 0 && len(s.reports.paths) == 0 {
		return nil, nil
	}
	if load := scenarios[0].Load; s.live && load.Length() > time.Minute {
		tell("each live run takes %v", load.Length())
	}
	results, progress := make([]loadgen.Result, len(scenarios)), newProgress(int64(len(scenarios)), "running")
	defer progress.Close()
	var runs errgroup.Group
	if runs.SetLimit(runtime.GOMAXPROCS(0)); s.live {
		runs.SetLimit(1) // a live run needs the machine to itself
	}
	for i, scenario := range scenarios {
		runs.Go(func() (err error) {
			switch {
			case ctx.Err() != nil:
			case s.live && scenario.Policy.RunsLive():
				results[i], err = loadgen.Live(ctx, scenario, loadgen.LiveOptions{})
			default:
				results[i], err = loadgen.Simulate(scenario)
			}
			if scenario.Coarse() && err == nil && ctx.Err() == nil {
				var random loadgen.Result
				scenario.RandomArrivals = true
				random, err = loadgen.Simulate(scenario)
				results[i].RandomP = &random.P
			}
			_ = progress.Add(1)
			return err
		})
	}
	return results, errors.Join(runs.Wait(), context.Cause(ctx))
}

func (s *sweepSettings) advise(scenarios []loadgen.Scenario) (all []loadgen.Advice, err error) {
	for i, scenario := range scenarios {
		if s.targetP == 0 || i+1 < len(scenarios) && scenarios[i+1].Name == scenario.Name {
			continue // the last of each load has its largest deadline
		}
		scenario.Policy = loadgen.Adaptive
		advice, err := loadgen.Advise(scenario, s.targetP)
		if err != nil {
			return nil, err
		}
		all = append(all, advice)
	}
	return all, nil
}

func (s *sweepSettings) printAdvice(all []loadgen.Advice) error {
	if s.output.json || s.output.csv {
		return printRows(s.output, all, []string{"load", "target_p", "reached", "deadline_seconds", "capacity", "p"}, func(a loadgen.Advice) []string {
			return []string{s.output.textCell(a.Load), fmt.Sprint(a.TargetP), fmt.Sprint(a.Reached), fmt.Sprint(a.DeadlineSeconds), fixed(a.Capacity, 0), fixed(a.P, 4)}
		})
	}
	for _, a := range all {
		fmt.Printf("%s: %v\n", s.output.textCell(a.Load), a)
	}
	return nil
}
