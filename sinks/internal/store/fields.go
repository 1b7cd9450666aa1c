// Package store holds what the sinks for databases share.
package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/sinks"
)

const maxNamedFields, maxNameBytes = 100, 100

var errNoColumn = fmt.Errorf("%w: none of its fields is a column of the table", sinks.ErrRefused)

// Parse reads a record in place, so the result lasts only as long as that.
func Parse(record []byte) gjson.Result {
	return gjson.Parse(unsafe.String(unsafe.SliceData(record), len(record)))
}

// Fields finds a table's columns in records. The column a.b may be a nested field, and letter case counts only where two differ by it.
type Fields struct {
	exact, folded map[string]int
	parents       map[string]bool
	unknown       *Unknown
}

// NewFields tells unknown, which may be nil, of the fields that are no column.
func NewFields(columns []string, unknown *Unknown) *Fields {
	f := &Fields{exact: map[string]int{}, folded: map[string]int{}, parents: map[string]bool{}, unknown: unknown}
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

// Find fills in a value for each column, the zero one where the record has none. It refuses a record that has none at all.
func (f *Fields) Find(record []byte, values []gjson.Result) error {
	clear(values)
	if !f.find(Parse(record), "", values) {
		return errNoColumn
	}
	return nil
}

func (f *Fields) find(object gjson.Result, prefix string, values []gjson.Result) (found bool) {
	for key, value := range object.ForEach {
		name := prefix + key.Str
		if i, ok := f.exact[name]; ok {
			values[i], found = value, true
		} else if i, ok := f.folded[strings.ToLower(name)]; ok && !values[i].Exists() {
			values[i], found = value, true
		} else if value.IsObject() && f.parents[strings.ToLower(name)] {
			found = f.find(value, name+".", values) || found
		} else if f.unknown != nil {
			f.unknown.note(name)
		}
	}
	return found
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
	u.Log.Warn().Str("field", name).Msg("the table has no column for this field, so it is not stored; add one, or leave the field out with select")
}

// BadValue is the refusal of a record for one column. Only the quoted part holds the value.
func BadValue(column string, value gjson.Result, cause error) error {
	return &sinks.Quoted{Answer: fmt.Sprintf("%.100s", value.Raw), Err: fmt.Errorf("%w: the value for the column %q %w", sinks.ErrRefused, column, cause)}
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
