package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/loadgen"
	"github.com/tidegate/tidegate/loadgen/trace"
)

const (
	// A job is measured with at most this many times the load's peak, but always with enough to show its costs.
	measuringHeadroom, leastMeasuringLimit = 4, 200
	payloadSampleRecords                   = 1000
)

type planSettings struct {
	question              loadgen.Question
	capacities, deadlines string
	growth                float64
	seed                  int
	job                   sinkSettings
	payload               string
	trace                 traceSettings
	output                outputFormat
	reports               reportFiles
}

func planCommand() *cli.Command {
	s := &planSettings{growth: 1, question: loadgen.Question{TargetP: 0.99, Deadline: gateway.Defaults().Deadline}}
	var f flagSet
	f.duration(&s.question.Deadline, "deadline", "records are to be processed within `T`")
	f.number(&s.question.TargetP, "target-p", "the `SHARE` of the records that is to be processed within the deadline")
	f.number(&s.growth, "growth", "plan for `N` times the traffic")
	f.text(&s.capacities, "capacities", "the table has the records per second in `LIST` (default: chosen to fit the load)")
	f.text(&s.deadlines, "deadlines", "the table has the deadlines in `LIST`; the middle one stands in for --deadline (default: chosen to fit the load)")
	f.count(&s.seed, "seed", "`N` picks the random arrivals")
	s.output.declare(&f)
	s.reports.declare(&f)
	f.category = "A real job"
	f.text(&s.job.address, "job", "first measure the job at `URL`, or exec:COMMAND, by sending it real requests")
	f.path(&s.payload, "payload", "the records of `FILE` are what the job is sent, and give the size of a record (default: 100 bytes)")
	f.list(&s.job.headers, "header", "add `'NAME: VALUE'` to each request")
	f.text(&s.job.http.Format, "sink-format", "requests have the `FORM` ndjson, array, single or influx (default: ndjson)")
	f.toggle(&s.job.exec.Ack, "exec-ack", "the program confirms each record with a line on its standard output")
	s.trace.declare(&f)
	return &cli.Command{
		Name:      "plan",
		Usage:     "say what capacity a recorded load needs",
		ArgsUsage: "FILE…",
		Description: `Examples:
  tidegate loadgen plan access.log access.log.1.gz --deadline 2s --report plan.html
  tidegate loadgen plan events.ndjson --time ts --growth 2
  tidegate loadgen plan counts.csv --per 1m --job http://127.0.0.1:8080/score --payload sample.ndjson`,
		Flags:  f.flags,
		Action: s.plan,
	}
}

func (s *planSettings) check(c *cli.Context) (err error) {
	q := &s.question
	switch {
	case c.NArg() == 0:
		return usagef("name a log, or a file of counts or rates; - is standard input")
	case q.TargetP <= 0 || q.TargetP > 1:
		return usagef("--target-p is a share above 0 and up to 1, such as 0.99")
	case s.growth <= 0:
		return usagef("--growth is a factor above 0, such as 2")
	case s.job.address != "" && !hasScheme(s.job.address, []string{"http", "https", "exec"}):
		return usagef("--job is an http(s) URL or exec:COMMAND")
	case s.job.address != "" && s.payload == "":
		return usagef("--job needs --payload, a file of records that the job may really be sent")
	}
	if s.capacities != "" {
		if q.Capacities, err = parseList("capacities", s.capacities, "100,200,400", parseNumber); err != nil {
			return err
		} else if slices.Contains(q.Capacities, 0) {
			return usagef("--capacities must be above 0")
		}
	}
	if s.deadlines != "" {
		if q.Deadlines, err = parseList("deadlines", s.deadlines, "500ms,2s,10s", time.ParseDuration); err != nil {
			return err
		} else if !c.IsSet("deadline") {
			q.Deadline = slices.Sorted(slices.Values(q.Deadlines))[len(q.Deadlines)/2]
		}
	}
	return errors.Join(s.output.check(), s.reports.check())
}

func (s *planSettings) plan(c *cli.Context) (err error) {
	if err := s.check(c); err != nil {
		return err
	}
	q := s.question
	q.Seed, q.RecordBytes = uint64(s.seed), 100
	var payload loadgen.Payload
	if s.payload != "" {
		if payload, err = readFile(s.payload, loadgen.ReadPayload); err != nil {
			return err
		}
		q.RecordBytes = meanBytes(payload)
	}
	if q.Load, err = s.trace.read(c.Args().Slice()...); err != nil {
		return err
	}
	q.Load = q.Load.Scaled(s.growth, 1)
	if s.job.address != "" {
		if q.Job, err = s.measure(c.Context, payload, q.Load.Summary().PeakRate); err != nil {
			return fmt.Errorf("--job: %w", err)
		}
	}
	const steps = 100
	progress := newProgress(steps, "planning")
	q.Progress = func(done, all int) { _ = progress.Set(steps * done / all) }
	plan, err := loadgen.MakePlan(c.Context, q)
	if _ = progress.Close(); err != nil {
		return err
	}
	if s.growth != 1 {
		plan.Assumptions = append(plan.Assumptions, fmt.Sprintf("The traffic is %v times that of the files, and its bursts grow in proportion.", s.growth))
	}
	return cmp.Or(s.print(plan), s.reports.write(plan))
}

func meanBytes(payload loadgen.Payload) (size int) {
	var record []byte
	for seq := range payloadSampleRecords {
		record = payload(record[:0], seq)
		size += len(record)
	}
	return size / payloadSampleRecords
}

func (s *planSettings) measure(ctx context.Context, payload loadgen.Payload, peakRate float64) (*loadgen.Measured, error) {
	config := gateway.Defaults()
	config.Log = zerolog.Nop()
	job, err := s.job.processor(&config)
	if err != nil {
		return nil, err
	}
	config.Lanes = []gateway.Lane{{Name: "job", Processor: job}}
	if err := startProcessors(config); err != nil {
		return nil, err
	}
	limit := max(measuringHeadroom*peakRate, leastMeasuringLimit)
	tell("sending real requests to %s for about %v, with up to %s records a second from %s", laneName(s.job.address), loadgen.MeasuringTime, trace.Amount(limit), s.payload)
	return loadgen.Measure(ctx, job, payload, s.question.Deadline, limit)
}

func (s *planSettings) print(plan loadgen.Plan) error {
	switch {
	case s.output.json:
		return json.NewEncoder(os.Stdout).Encode(plan)
	case s.output.csv:
		return printRows(s.output, plan.Table, []string{"capacity", "deadline_seconds", "p", "p_random", "memory_bytes"}, func(c loadgen.Cell) []string {
			return []string{fixed(c.Capacity, -1), fixed(c.DeadlineSeconds, -1), fixed(c.P, 4), fixed(c.RandomP, 4), fmt.Sprint(c.MemoryBytes)}
		})
	}
	fmt.Println(plan.Answer.Sentence)
	if plan.Job != nil {
		fmt.Println(plan.Job.Sentence)
	}
	table := [][]string{{"records/s"}}
	for i, row := range plan.Rows() {
		cells := []string{trace.Amount(row[0].Capacity)}
		for _, cell := range row {
			if i == 0 {
				table[0] = append(table[0], "T = "+trace.Span(cell.DeadlineSeconds))
			}
			cells = append(cells, fmt.Sprintf("%s (%s)", cell.Range(), cell.Memory()))
		}
		table = append(table, cells)
	}
	fmt.Print("\nP, the share processed within T, and the memory that it takes:\n")
	if err := s.output.write(os.Stdout, table); err != nil {
		return err
	}
	_, err := fmt.Printf("\n%s\n", strings.Join(plan.Assumptions, "\n"))
	return err
}
