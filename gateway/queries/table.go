package queries

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/tidegate/tidegate/gateway/decode"
)

// ReadTable reads a file in the format that its name gives. Unlike a stream, a table may have no bad row: a join would silently miss it.
// notice hears of columns that could be read in two ways.
func ReadTable(path string, maxBytes int, notice func(string)) (lines []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	options := decode.Options{Whole: true, Columns: decode.NewColumns(notice)}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() == 0 {
			return nil, fmt.Errorf("%s is empty; a table with no rows is a header alone, or []", path)
		}
		decode.Survey(io.NewSectionReader(file, 0, info.Size()), path, options)
	}
	table := tableRows{maxBytes: maxBytes}
	if err := cmp.Or(decode.File(file, path, options, &table), table.err); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table.lines, nil
}

type tableRows struct {
	lines    []byte
	maxBytes int
	err      error
}

func (t *tableRows) Records(lines []byte, _ int) error {
	if len(t.lines)+len(lines) > t.maxBytes {
		return fmt.Errorf("as JSON it is over --max-query-memory (%s); drop the columns that no query needs, or raise the limit", humanize.IBytes(uint64(t.maxBytes)))
	}
	t.lines = append(t.lines, lines...)
	return t.err
}

func (t *tableRows) Invalid(line int, err error) {
	t.err = cmp.Or(t.err, fmt.Errorf("line %d: %w", line, err))
}

// SetTable gives all queries a table, or new contents for one. After an error, they keep the old.
func (r *Registry) SetTable(name string, lines []byte) error {
	r.changeMu.Lock()
	defer r.changeMu.Unlock()
	for _, s := range r.streams {
		if err := s.engine.CheckTable(name, lines); err != nil {
			return err
		}
	}
	if memory := r.limits.memory; memory != nil {
		if !memory.Reserve(len(lines)) {
			return errors.New("it does not fit beside the state of the queries; raise --max-memory")
		}
		defer memory.Release(r.tableBytes[name])
	}
	r.tableBytes[name] = len(lines)
	for _, s := range r.streams {
		s.engine.SetTable(name, lines)
	}
	return nil
}
