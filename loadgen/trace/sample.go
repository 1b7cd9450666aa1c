package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks/field"
)

const sampleRows = 200

// form is how a file is decoded.
type form struct {
	options   decode.Options
	separator rune
	accessLog bool
	skip      int // rows of titles or units
}

// sample is the first rows of a file.
type sample struct {
	form
	headerless bool
	names      []string
	records    [][]byte
	problem    error
}

func (s *sample) Records(lines []byte, _ int) error {
	for line := range bytes.Lines(lines) {
		if len(s.records) < sampleRows {
			s.records = append(s.records, bytes.Clone(line))
		}
	}
	return nil
}

func (s *sample) Invalid(line int, err error) {
	s.problem = cmp.Or(s.problem, fmt.Errorf("line %d: %w", line, err))
}

func decodeSample(head []byte, f form) (*sample, error) {
	s := &sample{form: f, headerless: f.options.NoHeader}
	err := f.decode(bytes.NewReader(head), nil, s)
	s.findNames()
	return s, err
}

func (s *sample) findNames() {
	s.names = nil
	for _, record := range s.records {
		for key := range field.Value(bytes.TrimSpace(record)).Members {
			if name := string(key.Bare()); !slices.Contains(s.names, name) {
				s.names = append(s.names, name)
			}
		}
	}
	s.names = slices.DeleteFunc(s.names, func(name string) bool { return len(s.cells(name)) == 0 && !measureOf(name).plain })
}

// takeSample finds out how a file that begins with head is decoded.
func takeSample(head []byte, options decode.Options) (*sample, error) {
	options.Whole = true
	if options.Format != decode.FormatJSON && options.Format != decode.FormatSyslog {
		asLines := options
		asLines.Format = decode.FormatLines
		s, _ := decodeSample(head, form{options: asLines, accessLog: true})
		switch first := s.first("message"); {
		case options.Format == "" && strings.HasPrefix(strings.TrimLeft(first, "[ "), "{"), options.Format == "" && first == "[":
			options.Format = decode.FormatJSON
		case s.holds("message", func(line string) bool { return accessTime([]byte(line)) != nil }):
			if strings.Contains(first, "\r") {
				return nil, errors.New("its lines end in a bare carriage return; save it with Unix or Windows line endings")
			}
			return s, nil
		case options.Format == decode.FormatLines:
			return nil, errors.New("its lines have no time like [10/Oct/2026:13:55:36 +0000], as an access log has; give JSON or CSV with a time field")
		}
		options.Format = cmp.Or(options.Format, decode.FormatCSV)
	}
	s, err := decodeSample(head, form{options: options})
	if errors.Is(err, decode.ErrNoHeader) || s.isTable() && s.headerIsARow() {
		options.NoHeader = true
		s, err = sampleWithoutHeader(head, options)
	}
	if s.isTable() && len(s.records) > 1 && len(s.names) > 1 && !strings.ContainsAny(strings.Join(s.firstRow(), ""), "0123456789") {
		s.dropFirst() // units
	}
	if err == nil && len(s.records) == 0 {
		err = cmp.Or(s.problem, errors.New("line 1: the trace has no rows; give a log of events, or rows of time and rate such as 0,100"))
	}
	return s, err
}

func (s *sample) headerIsARow() bool {
	return len(s.names) > 1 && slices.ContainsFunc(s.names, isTime) && !slices.ContainsFunc(s.names, func(name string) bool { return measureOf(name).kind != "" })
}

func sampleWithoutHeader(head []byte, options decode.Options) (*sample, error) {
	s, err := decodeSample(head, form{options: options})
	for len(s.records) > 0 && len(s.firstRow()) == 1 && !isTime(s.firstRow()[0]) {
		if measureOf(s.firstRow()[0]).plain { // under one column's name, "1,5" is one number
			options.NoHeader = false
			if single, err := decodeSample(head, form{options: options, separator: ';'}); err == nil && len(single.names) == 1 && single.holds(single.names[0], isNumber) {
				return single, nil
			}
		}
		s.dropFirst()
	}
	return s, err
}

func (s *sample) dropFirst() {
	s.records = s.records[1:]
	s.skip++
	s.findNames()
}

func (s *sample) firstRow() (cells []string) {
	for _, value := range field.Value(bytes.TrimSpace(s.records[0])).Members {
		if !value.IsNull() {
			cells = append(cells, string(value.Bare()))
		}
	}
	return cells
}

// cells are those of a field that are not empty.
func (s *sample) cells(name string) (cells []string) {
	fields := field.NewSet(pathOf(name))
	for _, record := range s.records {
		if value := fields.Find(record)[0]; !value.IsNull() {
			cells = append(cells, strings.TrimSpace(string(value.Bare())))
		}
	}
	return cells
}

func (s *sample) first(name string) string { return append(s.cells(name), "")[0] }

// holds reports whether most cells of a field are of some kind.
func (s *sample) holds(name string, is func(string) bool) bool {
	cells := s.cells(name)
	all := len(cells)
	return all > 0 && 2*len(slices.DeleteFunc(cells, is)) <= all
}

func (s *sample) repeats(name string) bool {
	cells := slices.Sorted(slices.Values(s.cells(name)))
	return len(cells) > len(slices.Compact(cells))
}

// find gives a field that a flag names as the file spells it.
func (s *sample) find(name, flag string) (string, error) {
	if i := slices.IndexFunc(s.names, func(own string) bool { return strings.EqualFold(own, name) }); i >= 0 && !slices.Contains(s.names, name) {
		return s.names[i], nil
	}
	if name != "" && len(s.cells(name)) == 0 {
		return "", fmt.Errorf("%s: there is no field %.40q; there are %.30q", flag, name, s.names)
	}
	return name, nil
}

// pathOf matches nothing for an empty name.
func pathOf(name string) field.Path {
	path, err := field.Parse(name)
	if err != nil && name != "" {
		path, _ = field.Parse(`"` + strings.ReplaceAll(name, `"`, `""`) + `"`)
	}
	return path
}
