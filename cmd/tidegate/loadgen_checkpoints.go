package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
)

func checkpointsCommand() *cli.Command {
	scenario, workloads := loadgen.CheckpointScenario{Checkpoints: 150}, "cpu,memory,network"
	var seed int
	var output outputFormat
	var f flagSet
	f.count(&scenario.Checkpoints, "checkpoints", "take `N` checkpoints in each run")
	f.text(&workloads, "workloads", "`LIST` of runs")
	f.path(&scenario.DataDir, "data-dir", "write to a temporary folder inside `DIR`, to measure its disk")
	f.count(&seed, "seed", "`N` picks the random rates and records")
	output.declare(&f)
	return &cli.Command{
		Name:  "checkpoints",
		Usage: "time real checkpoints under load, and score four ways to predict how long they take",
		Description: `Each model learns from the first 80% of a run and is scored on the rest.
Accuracy is the mean of 1 - |error| / actual. The default runs take about a minute in all.`,
		Flags: f.flags,
		Action: func(c *cli.Context) error {
			if err := output.check(); err != nil {
				return err
			}
			var scenarios []loadgen.CheckpointScenario
			for name := range strings.SplitSeq(strings.ToLower(workloads), ",") {
				scenario.Workload, scenario.Seed = loadgen.Workload(strings.TrimSpace(name)), uint64(seed)
				if err := scenario.Validate(); err != nil {
					return usagef("%v", err)
				}
				scenarios = append(scenarios, scenario)
			}
			progress := newProgress(int64(len(scenarios)*scenario.Checkpoints), "taking checkpoints")
			var scores []loadgen.CheckpointScore
			for _, scenario := range scenarios {
				more, err := loadgen.RunCheckpoints(c.Context, scenario, func() { _ = progress.Add(1) }) // a bar that fails costs no result
				if err != nil {
					return err
				}
				scores = append(scores, more...)
			}
			return printCheckpointScores(output, scores)
		},
	}
}

func printCheckpointScores(output outputFormat, scores []loadgen.CheckpointScore) error {
	header := []string{"workload", "model", "unseen", "mean_ms", "mae_ms", "rmse_ms", "median_error_ms", "accuracy", "published_accuracy"}
	return printRows(output, scores, header, func(s loadgen.CheckpointScore) []string {
		return []string{string(s.Workload), s.Model, fmt.Sprint(s.Unseen), fixed(s.MeanMillis, 2), fixed(s.MAEMillis, 2),
			fixed(s.RMSEMillis, 2), fixed(s.MedianErrorMillis, 2), fixed(s.Accuracy, 3), ifPublished(s.PublishedAccuracy)}
	})
}
