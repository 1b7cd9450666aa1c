package clickhouse

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/httpsink"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

// table is what the server has said of one.
type table struct {
	columns    []column // that can be written
	quoted     []string // their names
	fields     *store.Fields
	takesToken bool // the server can tell a retry by one
}

type column struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	DefaultType string `json:"default_type"`

	key      []byte
	nullable bool
	convert  converter
}

func (s *Sink) describe(ctx context.Context) (*table, error) {
	ask := func(sql string) ([]byte, error) {
		text, err := s.ask(ctx, httpsink.Request{Query: url.Values{"query": {sql}}})
		if err != nil && !errors.Is(err, sinks.ErrUnavailable) && !errors.Is(err, sinks.ErrBusy) { // no record is the cause, and none was sent
			err = fmt.Errorf("%w: reading the table's columns: %s", sinks.ErrUnavailable, err.Error())
		}
		return text, err
	}
	lines, err := ask("DESCRIBE TABLE " + s.name + " FORMAT JSONEachRow")
	if err != nil {
		return nil, err
	}
	t := new(table)
	var names []string
	for line := range bytes.Lines(lines) {
		var c column
		if json.Unmarshal(line, &c) == nil && c.Name != "" && c.DefaultType != "MATERIALIZED" && c.DefaultType != "ALIAS" {
			c.key, c.convert = append(gjson.AppendJSONString(nil, c.Name), ':'), converterOf(c.Type)
			c.nullable = strings.HasPrefix(strings.TrimPrefix(c.Type, "LowCardinality("), "Nullable(")
			t.columns, t.quoted, names = append(t.columns, c), append(t.quoted, quoteName(c.Name)), append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%w: the server does not answer like ClickHouse: check the port, which must be that of HTTP", sinks.ErrUnavailable)
	}
	setting, err := ask("SELECT name FROM system.settings WHERE name = 'insert_deduplication_token'")
	t.fields, t.takesToken = store.NewFields(names, &s.unknown), len(setting) > 0
	return t, err
}

// appendRow is a [store.RowWriter].
func (t *table) appendRow(row []byte, values []field.Value, lacking []byte) (_ []byte, err error) {
	row = append(row, '{')
	for i := range t.columns {
		c, value := &t.columns[i], values[i]
		if lacking[i] = 0; value.IsNull() && (!c.nullable || value == nil) {
			if c.DefaultType != "" {
				lacking[i] = 1
			}
			continue
		}
		if len(row) > 1 {
			row = append(row, ',')
		}
		if row, err = c.convert(append(row, c.key...), value); err != nil {
			return row, store.BadValue(c.Name, value, fmt.Errorf("(%.60s) %w", c.Type, err))
		}
	}
	return append(row, '}', '\n'), nil
}
