package main

import (
	"cmp"
	"math"
	"os"
	"slices"

	"github.com/tidegate/tidegate/sinks/archive"
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query"
)

// fileStream is the files behind one name in FROM.
type fileStream struct {
	query.Stream
	paths    []string
	settings inputSettings
	used     inputSettings // in the last reading, with its counts

	// A table is a stream too, where it stands first or has a window.
	isTable bool
	rows    []byte
}

// findStreams takes the files of events from the arguments. With none, that is standard input.
func (s *fileQuery) findStreams(events []string, unitGiven bool) error {
	inputs, err := namedFiles("input", s.inputs)
	if err != nil {
		return err
	}
	tables, err := namedFiles("table", s.tables)
	if err != nil {
		return err
	}
	for _, path := range events {
		stream := s.streamNamed(query.DefaultStream)
		stream.paths = append(stream.paths, path)
	}
	for _, input := range inputs {
		stream := s.streamNamed(input.Name)
		stream.paths = append(stream.paths, input.Path)
	}
	for _, table := range tables {
		stream := s.streamNamed(table.Name)
		if stream.paths != nil {
			return usagef("--table %s: an input or another table has that name; choose another", table.Name)
		}
		stream.paths, stream.isTable, stream.settings.options.Format = []string{table.Path}, true, ""
	}
	if stream := s.streamNamed(query.DefaultStream); stream.paths == nil {
		stream.paths = []string{"-"}
	}
	for _, stream := range s.streams {
		if err := stream.expandArchives(s.query, unitGiven); err != nil {
			return err
		}
	}
	return nil
}

func (s *fileQuery) streamNamed(name string) *fileStream {
	i := slices.IndexFunc(s.streams, func(stream *fileStream) bool { return stream.Name == name })
	if i < 0 {
		i = len(s.streams)
		s.streams = append(s.streams, &fileStream{Stream: query.Stream{Name: name, Number: i, TimeField: s.TimeField, TimeUnit: s.TimeUnit}, settings: s.input})
	}
	return s.streams[i]
}

// expandArchives replaces each folder by the hours that the query needs.
func (s *fileStream) expandArchives(q *query.Query, unitGiven bool) error {
	paths := s.paths
	s.paths, s.settings.archived = nil, map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			s.paths = append(s.paths, path)
			continue
		}
		from, to := q.Span()
		hours, timeField, err := archive.Files(path, s.TimeField, from, to)
		if err != nil {
			return err
		}
		if !unitGiven && (s.TimeField == "" || s.TimeField == timeField) {
			s.TimeUnit = cmp.Or(archive.TimeUnit(path), s.TimeUnit)
		}
		for _, hour := range hours {
			s.settings.archived[hour] = true
		}
		s.paths, s.TimeField = append(s.paths, hours...), cmp.Or(s.TimeField, timeField)
		s.settings.hourly = len(paths) == 1 && s.TimeField == timeField
	}
	return nil
}

// size takes a pipe for larger than any file.
func (s *fileStream) size() (bytes int64) {
	for _, path := range s.paths {
		if info, err := statInput(path); err == nil && !info.Mode().IsRegular() {
			return math.MaxInt64
		} else if err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

func (s *fileStream) isPipe() bool { return len(s.paths) == 1 && s.size() == math.MaxInt64 }

func (s *fileStream) canBeReadTwice() bool {
	return canBeReadTwice(s.paths) && !s.settings.hourly
}

func (s *fileStream) input(sorted, quiet bool) query.Input {
	s.used = s.settings
	s.used.quiet, s.used.ends = quiet, true
	input := query.Input{Stream: s.Name, Read: func(take func([]byte, int) error) error { return s.used.read(s.paths, take) }}
	if sorted {
		var order field.DateOrder
		s.used.timeField, s.used.timeUnit, s.used.settleDates = s.TimeField, s.TimeUnit, func(found field.DateOrder) { order = found }
		input.DateOrder = func() field.DateOrder { return order }
	}
	return input
}
