// Package store holds what the sinks for databases share.
package store

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/field"
)

const maxNamedFields, maxNameBytes = 100, 100

var errNoColumn = fmt.Errorf("%w: none of its fields is a column of the table", sinks.ErrRefused)

// Fields finds a table's columns in records. The column a.b may be a nested field, and letter case counts only where two differ by it.
type Fields struct {
	// Whole, unless it is negative, is the column that gets the whole record.
	Whole int

	names         []string
	exact, folded map[string]int
	parents       map[string]bool
	unknown       *Unknown
}

// NewFields tells unknown of the fields that are no column.
func NewFields(columns []string, unknown *Unknown) *Fields {
	f := &Fields{Whole: -1, names: columns, exact: map[string]int{}, folded: map[string]int{}, parents: map[string]bool{}, unknown: unknown}
	for i, name := range columns {
		f.exact[name], f.folded[strings.ToLower(name)] = i, i
		for at, c := range name {
			if c == '.' {
				f.parents[strings.ToLower(name[:at])] = true
			}
		}
	}
	return f
}

// finder remembers the keys of the last record in order, since the next one will mostly have the same.
type finder struct {
	*Fields
	values []field.Value
	keys   []knownKey
	next   int
}

type knownKey struct {
	raw              field.Value // in the batch
	prefix, inner    string      // inner is the prefix of its own members, if those may be columns
	column           int         // or -1
	isExact, isNamed bool
}

func (f *Fields) newFinder() *finder {
	return &finder{Fields: f, values: make([]field.Value, len(f.names))}
}

// findAll gives a value for each column, nil where the record has none. It refuses a record that has none at all.
func (f *finder) findAll(record []byte) ([]field.Value, error) {
	clear(f.values)
	f.next = 0
	if found := f.find(record, ""); f.Whole >= 0 {
		f.values[f.Whole] = record
	} else if !found {
		return nil, errNoColumn
	}
	return f.values, nil
}

func (f *finder) find(object field.Value, prefix string) (found bool) {
	for raw, value := range object.Members {
		if f.next == len(f.keys) {
			f.keys = append(f.keys, knownKey{})
		}
		key := &f.keys[f.next]
		if f.next++; !bytes.Equal(key.raw, raw) || key.prefix != prefix {
			*key = f.lookUp(prefix, raw)
		}
		switch {
		case key.column >= 0 && (key.isExact || f.values[key.column] == nil):
			f.values[key.column], found = value, true
		case key.inner != "" && value[0] == '{':
			found = f.find(value, key.inner) || found
		case !key.isNamed && f.Whole < 0:
			key.isNamed = true
			f.unknown.note(prefix + Text(raw))
		}
	}
	return found
}

func (f *Fields) lookUp(prefix string, raw field.Value) knownKey {
	key, name := knownKey{raw: raw, prefix: prefix}, prefix+Text(raw)
	if key.column, key.isExact = f.exact[name]; key.isExact {
		return key
	}
	folded, found := strings.ToLower(name), false
	if key.column, found = f.folded[folded]; !found {
		key.column = -1
	}
	if f.parents[folded] {
		key.inner = name + "."
	}
	return key
}

// Unknown names each field that a table lacks once in the log.
type Unknown struct {
	Log   zerolog.Logger
	mu    sync.Mutex
	named map[string]bool
}

func (u *Unknown) note(name string) {
	name = name[:min(len(name), maxNameBytes)]
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.named[name] || len(u.named) == maxNamedFields {
		return
	}
	if u.named == nil {
		u.named = map[string]bool{}
	}
	u.named[strings.Clone(name)] = true
	u.Log.Warn().Str("field", name).Msg("no column that can be written has this field's name, so it is not stored; add one, or leave the field out with select")
}

// BadValue is the refusal of a record for one column. Only the quoted part holds the value.
func BadValue(column string, value field.Value, cause error) error {
	return &sinks.Quoted{Answer: fmt.Sprintf("%.100s", value), Err: fmt.Errorf("%w: the value for the column %q %w", sinks.ErrRefused, column, cause)}
}

// Outcome is the error for a batch of so many records. Where all have failed, the fault may be the server's, so the lane is left to find out.
func Outcome(failed sinks.Partial, records int) error {
	if len(failed) == 0 {
		return nil
	}
	if len(failed) < records {
		return failed
	}
	for _, err := range failed {
		if !errors.Is(err, sinks.ErrRefused) {
			return err
		}
	}
	return failed[0]
}
