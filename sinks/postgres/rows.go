package postgres

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/internal/store"
)

var (
	copyEscaper  = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// appendRow is a [store.RowWriter] for COPY's text form.
func (t *table) appendRow(row []byte, values []field.Value, lacking []byte) ([]byte, error) {
	for i := range t.columns {
		c, value := &t.columns[i], values[i]
		switch lacking[i] = 0; {
		case value.IsNull() && c.hasDefault && (c.notNull || value == nil):
			lacking[i] = 1
			continue
		case value.IsNull():
			row = append(row, `\N`...)
		case c.isPlain && value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
			row = append(row, value[1:len(value)-1]...)
		case c.isPlain && value[0] <= '9' && value[0] != '"', c.isInteger && store.IsSmallCount(value, len(value)):
			row = append(row, value...)
		default:
			text, err := c.textOf(value)
			if err != nil {
				return row, store.BadValue(c.name, value, err)
			}
			row = append(row, copyEscaper.Replace(text)...)
		}
		row = append(row, '\t')
	}
	return append(bytes.TrimSuffix(row, []byte("\t")), '\n'), nil
}

// textOf is the value as the column's type reads it. The server does most of the checking.
func (c *column) textOf(value field.Value) (string, error) {
	if !c.isArray {
		return scalarText(c.typeName, value)
	}
	if value[0] != '[' {
		return "", errors.New("is no array")
	}
	var items []string
	for _, item := range value.Members {
		text, err := scalarText(c.typeName, item)
		switch {
		case item.IsNull():
			text, err = "NULL", nil
		case item[0] == '[' && !strings.HasPrefix(c.typeName, "json"):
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

// readsOwnText is false for the types that would misread a value as it is written.
func readsOwnText(typeName string) bool {
	return !slices.Contains([]string{"json", "jsonb", "int2", "int4", "int8", "timestamptz", "timestamp", "date", "bytea"}, typeName)
}

func scalarText(typeName string, value field.Value) (string, error) {
	switch {
	case readsOwnText(typeName):
		return store.Text(value), nil
	case strings.HasPrefix(typeName, "json"):
		return string(value), nil
	case typeName == "bytea":
		return `\x` + hex.EncodeToString(value.Bare()), nil
	case strings.HasPrefix(typeName, "int"):
		whole, fraction, ok := store.Decimal(value)
		if !ok || fraction != "" {
			return "", errors.New("is no whole number")
		}
		return whole, nil
	}
	at, err := store.ColumnTime(value) // timestamp and date would drop a zone, and all would take "now"
	return at.Format(time.RFC3339Nano), err
}
