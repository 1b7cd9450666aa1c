package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
)

func paperCommand() *cli.Command {
	var seed int
	var output outputFormat
	var f flagSet
	f.count(&seed, "seed", "`N` picks the random rates")
	output.declare(&f)
	return &cli.Command{
		Name:  "paper",
		Usage: "repeat the three experiments of the RCSW paper, beside its figures",
		Description: `2,000 records meet a processor that needs 4.6 ms for each. As in the paper, p counts
every processed record; the last two columns count only those done within the deadline.`,
		Flags: f.flags,
		Action: func(*cli.Context) error {
			if err := output.check(); err != nil {
				return err
			}
			header := []string{"experiment", "load", "deadline_seconds", "p", "published_p", "seconds", "published_seconds", "on_time_p", "adaptive_on_time_p"}
			return printRows(output, loadgen.PaperExperiments(uint64(seed)), header, func(e loadgen.Experiment) []string {
				return []string{e.Name, e.Load, fmt.Sprint(e.DeadlineSeconds), fixed(e.P, 3), ifPublished(e.PublishedP),
					fixed(e.Seconds, 2), ifPublished(e.PublishedSeconds), fixed(e.OnTimeP, 3), fixed(e.AdaptiveP, 3)}
			})
		},
	}
}

func ifPublished(value float64) string {
	if value == 0 {
		return ""
	}
	return fmt.Sprint(value)
}
