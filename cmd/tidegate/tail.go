package main

import (
	"net/url"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"
)

type tailSettings struct {
	server      serverClient
	from, where string
	onlyShed    bool
}

func tailCommand() *cli.Command {
	s := &tailSettings{server: serverClient{address: "http://" + defaultHTTPAddr}}
	var f flagSet
	f.text(&s.from, "from", "only the records of `STREAM` (default: all streams)")
	f.text(&s.where, "where", "only the records for which the SQL `CONDITION` holds")
	f.toggle(&s.onlyShed, "only-shed", "only the records that a lane sheds, once for each lane that does")
	s.server.declare(&f, "the gateway is at `URL`")
	return &cli.Command{
		Name:  "tail",
		Usage: "print the records that pass through a running gateway",
		Description: `It never slows the gateway: records that it cannot keep up with are left out, and counted on standard error.

Examples:
  tidegate tail --where "level = 'error'"
  tidegate tail --only-shed`,
		Flags:  f.flags,
		Action: s.run,
	}
}

func (s *tailSettings) run(c *cli.Context) error {
	if err := s.server.open(); err != nil {
		return err
	}
	query := url.Values{"from": {s.from}, "where": {s.where}}
	if s.onlyShed {
		query.Set("only-shed", "")
	}
	response, err := s.server.request(c.Context, "/v1/tail", query, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	out, missed := newLineBuffer(), missedCount{what: "records passed unseen, since they came too fast"}
	defer missed.tell()
	return readEvents(c.Context, response.Body, func(name string, data []byte) (err error) {
		switch name {
		case "":
			_, err = out.Write(data)
		case "missed":
			missed.add(data)
		case "warning":
			tell("%s", gjson.GetBytes(data, "warning").Str)
		}
		return err
	}, out.Flush)
}

// missedCount tells of a stream's gaps at most once a second.
type missedCount struct {
	what   string
	count  uint64
	toldAt time.Time
}

func (m *missedCount) add(event []byte) {
	if m.count += gjson.GetBytes(event, "missed").Uint(); time.Since(m.toldAt) >= time.Second {
		m.tell()
	}
}

func (m *missedCount) tell() {
	if m.count > 0 {
		tell("%s %s", commas(m.count), m.what)
		m.count, m.toldAt = 0, time.Now()
	}
}
