package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/loadgen"
	"github.com/tidegate/tidegate/loadgen/trace"
)

type sendSettings struct {
	to, payload string
	headers     []string
	speed       float64
	load        loadSettings
	output      outputFormat
}

func sendCommand() *cli.Command {
	s := &sendSettings{to: "tcp://127.0.0.1:7071"}
	var f flagSet
	f.text(&s.to, "to", "send to `URL`: tcp://HOST:PORT or http(s)://HOST:PORT[/PATH]")
	f.list(&s.headers, "header", "add `'NAME: VALUE'` to each HTTP request")
	f.path(&s.payload, "payload", "send the JSON records of `FILE` in turn (default: the events of the trace, or made-up log records)")
	f.number(&s.speed, "speed", "replay a trace `N` times as fast")
	s.output.declare(&f)
	s.load.declare(&f)
	return &cli.Command{
		Name:  "send",
		Usage: "send a load by its schedule, whatever the replies",
		Description: `Examples:
  tidegate loadgen send --to tcp://127.0.0.1:7071 --shape square --low 10000 --high 60000
  tidegate loadgen send --to http://127.0.0.1:7070 --trace rates.csv --mean 5000 --for 1m --payload events.ndjson
  tidegate loadgen send --to http://127.0.0.1:7070 --trace events.ndjson --time ts --speed 60`,
		Flags:  f.flags,
		Action: s.send,
	}
}

func (s *sendSettings) sending(c *cli.Context) (sending loadgen.Sending, err error) {
	if c.IsSet("speed") && (s.speed == 0 || len(s.load.traces) == 0 || s.load.mean > 0 || s.load.length > 0) {
		return sending, usagef("--speed is a factor above 0 for a --trace, in place of --mean and --for")
	}
	s.load.trace.options.KeepEvents = s.payload == ""
	loads, err := s.load.loads(c)
	if err != nil {
		return sending, err
	}
	if len(loads) > 1 {
		return sending, usagef("send plays one load; give one --shape or one --trace")
	}
	sending = loadgen.Sending{To: s.to, Load: loads[0].Load, Payload: loadgen.Synthetic(uint64(s.load.seed))}
	if recorded, ok := sending.Load.(trace.Trace); ok && s.speed > 0 {
		sending.Load = recorded.Scaled(s.speed, 1/s.speed)
	}
	if events := s.load.trace.events; len(events) > 0 {
		sending.Payload = loadgen.InTurn(events)
	}
	if sending.Header, err = parseHeaders(s.headers); err == nil && s.payload != "" {
		sending.Payload, err = readFile(s.payload, loadgen.ReadPayload)
	}
	return sending, errors.Join(err, s.output.check())
}

func (s *sendSettings) send(c *cli.Context) error {
	sending, err := s.sending(c)
	if err != nil {
		return err
	}
	progress := newProgress(int64(sending.Load.Records())+1, "sending")
	sending.Progress = func(sent int) { _ = progress.Set(sent) }
	sent, sendErr := loadgen.Send(c.Context, sending)
	_ = progress.Finish()
	if errors.Is(sendErr, loadgen.ErrAddress) {
		return usagef("--to: %v", sendErr)
	}
	if sent.Seconds == 0 {
		return sendErr
	}

	header := []string{"offered", "sent", "failed", "seconds", "offered_rate", "achieved_rate", "max_lag_seconds", "bottleneck"}
	err = printRows(s.output, []loadgen.Sent{sent}, header, func(r loadgen.Sent) []string {
		return []string{fmt.Sprint(r.Offered), fmt.Sprint(r.Sent), fmt.Sprint(r.Failed), fixed(r.Seconds, 2),
			fixed(r.OfferedRate, 0), fixed(r.AchievedRate, 0), fixed(r.MaxLag, 3), r.Bottleneck}
	})
	switch sent.Bottleneck {
	case "sender":
		fmt.Fprintln(os.Stderr, "The load generator itself could not keep up, so this run says little about the receiver. Lower the rate, or run several.")
	case "receiver":
		fmt.Fprintln(os.Stderr, "The receiver held the load back.")
	}
	if sent.Failed > 0 {
		sendErr = fmt.Errorf("%d records were not taken; the first cause: %s", sent.Failed, sent.FirstError)
	}
	return errors.Join(sendErr, err)
}
