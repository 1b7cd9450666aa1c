package postgres

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

var (
	copyEscaper  = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// rows are those that lack the same columns with defaults, in COPY's text form. A default applies only to a column that a COPY does not name.
type rows struct {
	lacking string // a byte for each column
	text    []byte
}

func (t *table) convert(batch *ringbuf.Batch) (copies []*rows, failed sinks.Partial) {
	values, lacking, byLacking := make([]gjson.Result, len(t.columns)), make([]byte, len(t.columns)), map[string]*rows{}
	failed, index := sinks.Partial{}, -1
	var row []byte
	for record := range batch.Records() {
		index++
		err := t.fields.Find(record.Data, values)
		if t.whole >= 0 {
			values[t.whole], err = store.Parse(record.Data), nil
		}
		if err == nil {
			row, err = t.appendRow(row[:0], values, lacking)
		}
		if err != nil {
			failed[index] = err
			continue
		}
		r := byLacking[string(lacking)]
		if r == nil {
			r = &rows{lacking: string(lacking)}
			byLacking[r.lacking], copies = r, append(copies, r)
		}
		r.text = append(r.text, row...)
	}
	return copies, failed
}

// appendRow marks in lacking the columns whose defaults the row needs.
func (t *table) appendRow(row []byte, values []gjson.Result, lacking []byte) ([]byte, error) {
	for i := range t.columns {
		c, value := &t.columns[i], &values[i]
		switch lacking[i] = 0; {
		case value.Type != gjson.Null:
			text, err := c.textOf(*value)
			if err != nil {
				return row, store.BadValue(c.name, *value, err)
			}
			row = append(append(row, copyEscaper.Replace(text)...), '\t')
		case c.hasDefault && (c.notNull || !value.Exists()):
			lacking[i] = 1
		default:
			row = append(row, "\\N\t"...)
		}
	}
	if len(row) == 0 {
		return row, fmt.Errorf("%w: all its fields for the table are null", sinks.ErrRefused)
	}
	return append(row[:len(row)-1], '\n'), nil
}

// textOf is the value as the column's type reads it. The server does most of the checking.
func (c *column) textOf(value gjson.Result) (string, error) {
	if !c.isArray {
		return scalarText(c.typeName, value)
	}
	if !value.IsArray() {
		return "", errors.New("is no array")
	}
	var items []string
	for _, item := range value.ForEach {
		text, err := scalarText(c.typeName, item)
		switch {
		case item.Type == gjson.Null:
			text, err = "NULL", nil
		case item.IsArray() && !strings.HasPrefix(c.typeName, "json"):
			text, err = c.textOf(item)
		default:
			text = `"` + arrayEscaper.Replace(text) + `"`
		}
		if items = append(items, text); err != nil {
			return "", err
		}
	}
	return "{" + strings.Join(items, ",") + "}", nil
}

func scalarText(typeName string, value gjson.Result) (string, error) {
	switch typeName {
	case "json", "jsonb":
		return value.Raw, nil
	case "int2", "int4", "int8":
		whole, fraction, ok := store.Decimal(value)
		if !ok || fraction != "" {
			return "", errors.New("is no whole number")
		}
		return whole, nil
	case "timestamptz", "timestamp", "date": // the last two would drop a zone, and all would take "now"
		at, err := store.Time(value)
		return at.Format("2006-01-02 15:04:05.999999Z"), err
	case "bytea":
		return `\x` + hex.EncodeToString([]byte(store.Text(value))), nil
	}
	return store.Text(value), nil
}
