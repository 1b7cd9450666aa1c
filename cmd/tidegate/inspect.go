package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/stats"
)

type inspectSettings struct {
	export, drop string
	output       outputFormat
}

func inspectCommand() *cli.Command {
	var s inspectSettings
	var f flagSet
	f.text(&s.export, "export", "write the pending records of `LANE` to standard output, as NDJSON")
	f.text(&s.drop, "drop", "forget `LANE`, with its pending records and its state")
	s.output.declare(&f)
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show what a data folder holds for each lane, and export or drop one",
		ArgsUsage: "DIR",
		Description: `The gateway must not be running.

Examples:
  tidegate inspect /var/lib/tidegate
  tidegate inspect --export http://db:8123 /var/lib/tidegate > pending.ndjson
  tidegate inspect --drop http://db:8123 /var/lib/tidegate`,
		Flags:  f.flags,
		Action: s.inspect,
	}
}

func (s *inspectSettings) inspect(c *cli.Context) (err error) {
	switch {
	case c.NArg() != 1:
		return usagef("name one data folder, as in tidegate inspect /var/lib/tidegate")
	case s.export != "" && s.drop != "":
		return usagef("give --export first, and --drop once you have seen that the records are safe")
	}
	if err := s.output.check(); err != nil {
		return err
	}
	folder, err := gateway.Inspect(c.Args().First(), newLog())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	if s.export != "" {
		out := bufio.NewWriter(standardOutput())
		return errors.Join(folder.Export(s.export, out), out.Flush())
	}
	if s.drop != "" {
		if err := folder.Drop(s.drop); err != nil {
			return err
		}
	}
	return printRows(s.output, folder.Lanes(), []string{"name", "from", "processed", "shed", "pending", "state_bytes"}, func(l stats.StoredLane) []string {
		return []string{s.output.textCell(l.Name), strings.Join(l.From, " "), fmt.Sprint(l.Processed), fmt.Sprint(l.Shed), fmt.Sprint(l.Pending), fmt.Sprint(l.StateBytes)}
	})
}
