package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/sinks/console"
)

const (
	watchInterval = time.Second
	shownFindings = 10
	clearScreen   = "\x1b[H\x1b[2J"
)

type statusSettings struct {
	server      serverClient
	watch, json bool
}

func statusCommand() *cli.Command {
	s := &statusSettings{server: serverClient{address: "http://" + defaultHTTPAddr}}
	var f flagSet
	f.toggle(&s.watch, "watch", "show it anew each second, until Ctrl-C")
	f.toggle(&s.json, "json", "print the answer of /v1/diagnosis")
	s.server.declare(&f, "the gateway or coordinator is at `URL`")
	return &cli.Command{
		Name:  "status",
		Usage: "say how a running gateway fares, what went wrong and what would help",
		Description: `The exit status is 1 while a finding of the severity error is open, or if there is no answer, and else 0.

Example:
  tidegate status --server http://127.0.0.1:7070 --watch`,
		Flags:  f.flags,
		Action: s.run,
	}
}

func (s *statusSettings) run(c *cli.Context) error {
	if err := s.server.open(); err != nil {
		return err
	}
	if s.watch {
		return s.follow(c.Context)
	}
	text, failing, err := s.read(c.Context)
	if err == nil {
		_, err = standardOutput().Write(text)
	}
	if err == nil && failing {
		return errors.New("an error is open")
	}
	return err
}

// follow outlasts a restart of the server.
func (s *statusSettings) follow(ctx context.Context) error {
	for ticks := time.Tick(watchInterval); ; {
		text, _, err := s.read(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && s.json:
			tell("%v", err)
		case err != nil:
			text = []byte(console.Visible(err.Error()) + "\n")
		}
		if !s.json && isTerminal(os.Stdout) {
			fmt.Print(clearScreen)
		} else if !s.json {
			text = append(text, '\n')
		}
		if _, err := standardOutput().Write(text); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}

func (s *statusSettings) read(ctx context.Context) (text []byte, failing bool, err error) {
	d, err := s.diagnosis(ctx)
	if err != nil {
		return nil, false, err
	}
	if s.json {
		text, err = json.Marshal(d)
		return append(text, '\n'), d.Failing(), err
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%s\nUp for %v.\n", oneLine(d.Summary.State+d.Summary.Detail), d.At.Sub(d.Started).Round(time.Second))
	if len(d.Lanes) > 0 {
		writeLanes(&out, d.Lanes)
	}
	writeFindings(&out, d.Findings)
	return out.Bytes(), d.Failing(), nil
}

func (s *statusSettings) diagnosis(ctx context.Context) (d stats.Diagnosis, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	response, err := s.server.request(ctx, "/v1/diagnosis", nil, nil)
	if err != nil {
		return d, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&d); err != nil || d.Summary.State == "" {
		return d, fmt.Errorf("%s gave no diagnosis; is that a Tidegate?", hostOnly(s.server.address))
	}
	return d, nil
}

func oneLine(text string) string { return outputFormat{}.textCell(text) }

func writeLanes(out *bytes.Buffer, lanes []stats.Lane) {
	table := [][]string{strings.Fields("LANE FROM JOB IN/S OUT/S CAPACITY/S RECEIVED PROCESSED LATE SHED PENDING P")}
	for _, l := range lanes {
		table = append(table, []string{
			oneLine(cmp.Or(l.Label, l.Name)), oneLine(strings.Join(l.From, ",")), oneLine(string(l.Job)),
			commas(l.ArrivalRate), commas(l.ProcessingRate), commas(l.CapacityRate),
			commas(l.Received), commas(l.Processed), commas(l.Late), commas(l.Received - l.Processed - l.Pending), commas(l.Pending), fixed(l.P, 3),
		})
	}
	out.WriteByte('\n')
	_ = outputFormat{}.write(out, table) // a buffer cannot fail
}

func writeFindings(out *bytes.Buffer, findings []stats.Finding) {
	for _, f := range findings[:min(len(findings), shownFindings)] {
		until := "now"
		if f.Ended != nil {
			until = f.Ended.Local().Format(time.TimeOnly)
		}
		fmt.Fprintf(out, "\n%s %s, from %s to %s\n  %s\n", oneLine(string(f.Severity)), oneLine(f.Code), f.Began.Local().Format(time.DateTime), until, oneLine(f.Text))
	}
	if more := len(findings) - shownFindings; more > 0 {
		fmt.Fprintf(out, "\n%d more findings; --json lists all.\n", more)
	}
}
