package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"github.com/tidegate/tidegate/gateway/queries"
)

// runLive runs the query on a gateway, which removes it when the connection ends.
func (s *fileQuery) runLive(c *cli.Context) error {
	if c.NArg() > 1 {
		return usagef("with --server, the query reads the gateway's streams and no file")
	}
	for _, flag := range s.fileFlags {
		if c.IsSet(flag) {
			return usagef("--%s is for files; with --server, the gateway's own settings apply", flag)
		}
	}
	if err := s.server.open(); err != nil {
		return err
	}
	body, _ := json.Marshal(map[string]string{"sql": c.Args().First()}) // a string cannot fail
	response, err := s.server.request(c.Context, "/v1/queries", nil, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if s.query.Explains() {
		var answer struct{ Plan string }
		err := json.NewDecoder(response.Body).Decode(&answer)
		_, _ = fmt.Fprint(standardOutput(), answer.Plan)
		return err
	}
	rows, missed := newRowPrinter(s.output, s.query.Columns()), missedCount{what: "rows were missed, since they came faster than they were read"}
	defer missed.tell()
	err = readEvents(c.Context, response.Body, func(name string, data []byte) error {
		switch name {
		case "":
			rows.Rows(data, 1)
		case "query":
			go s.tellOfProblems(c.Context, gjson.GetBytes(data, "name").Str)
		case "missed":
			missed.add(data)
		case "end":
			if gjson.GetBytes(data, "state").Str == string(queries.Finished) {
				return errStopped
			}
			return errors.New("the query was stopped: " + gjson.GetBytes(data, "reason").Str)
		}
		return nil
	}, func() error {
		rows.flushIfLive(true)
		return rows.err
	})
	return cmp.Or(err, rows.finish())
}

// tellOfProblems follows a live query's status, for a misspelt field and values of the wrong type.
func (s *fileQuery) tellOfProblems(ctx context.Context, name string) {
	for range time.Tick(time.Second) {
		response, err := s.server.request(ctx, "/v1/queries/"+name, nil, nil)
		if err != nil {
			return // the stream of rows reports it
		}
		var status queries.Status
		_ = json.NewDecoder(response.Body).Decode(&status) // likewise
		_ = response.Body.Close()
		if status.Unseen != "" {
			s.tellOnce("%s", status.Unseen)
		}
		for _, warning := range status.Warnings {
			s.tellOnce("the field %q is not %s in some records", warning.Field, warning.Expected)
		}
	}
}
