package loadgen

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks/field"
)

// Column names, the likeliest first.
var (
	traceTimeNames = []string{"t", "timestamp", "datetime", "time", "ts", "date", "seconds", "second", "sec", "elapsed"}
	traceRateNames = []string{"rate", "rps", "qps", "value", "requests", "records", "load", "count"}
)

var (
	traceWordPattern  = regexp.MustCompile(`[\pL\d]+`)
	traceClockPattern = regexp.MustCompile(`^(\d+)(:\d\d(?::\d\d(?:[.,]\d+)?)?)(\s?[AaPp][Mm])?$`)
	// traceCommaPattern matches decimal commas that cannot be thousands marks.
	traceCommaPattern = regexp.MustCompile(`^(?:(?:0|\d{4,}),\d+|\d+,(?:\d\d?|\d{4,}))$`)
)

// ReadTrace reads a CSV of time and rate. Time is in seconds, dates or clock
// times. Each rate holds until the next row's time, and the last for as long as
// the one before it. A single column holds one rate for each second.
// A file whose name ends in .gz or .zst is unpacked.
func ReadTrace(r io.Reader) (Steps, error) {
	contents, _, release, err := decode.Unpack(r, fileName(r))
	if err != nil {
		return nil, err
	}
	defer release()
	table, err := readTraceTable(contents)
	if err != nil {
		return nil, err
	}
	timeColumn, rateColumn, err := table.pickColumns()
	if err != nil {
		return nil, err
	}
	steps := make(Steps, len(table.rows))
	for i := range steps {
		text := table.cell(i, rateColumn)
		rate, ok := table.number(text, rateColumn)
		if !ok || rate < 0 {
			return nil, fmt.Errorf("line %d: rate %.40q is negative or no plain number; give records per second without thousands marks, such as 1250.5", table.lines[i], text)
		}
		steps[i] = Step{time.Second, rate}
	}
	if timeColumn >= 0 {
		if err := table.setLengths(steps, timeColumn); err != nil {
			return nil, err
		}
	}
	if steps.Records() == 0 {
		return nil, fmt.Errorf("line %d: this rate and all after it are 0; give at least one rate above 0", table.lines[0])
	}
	return steps, nil
}

// traceTable collects a trace's cells as text.
type traceTable struct {
	names        []string
	rows         [][]string
	lines        []int
	commaColumns map[int]bool
	err          error
}

func (t *traceTable) Records(lines []byte, _ int) error {
	for line := range bytes.Lines(lines) {
		var row []string
		gjson.ParseBytes(line).ForEach(func(name, value gjson.Result) bool {
			if len(row) == len(t.names) {
				t.names = append(t.names, name.Str)
			}
			if value.Type == gjson.Number {
				value.Str = value.Raw
			} else if traceCommaPattern.MatchString(value.Str) {
				t.commaColumns[len(row)] = true
			}
			row = append(row, strings.TrimSpace(value.Str))
			return true
		})
		t.rows = append(t.rows, row)
	}
	return t.err
}

func (t *traceTable) Invalid(line int, err error) {
	if t.err == nil {
		t.err = fmt.Errorf("line %d: %w", line, err)
	}
}

func decodeTraceTable(text []byte, opts decode.Options, csv decode.CSVOptions) (*traceTable, error) {
	t := &traceTable{commaColumns: map[int]bool{}}
	opts.Whole = true
	csv.KeepTotals = true // dropLabelRows sees to them
	csv.OnRecord = func(line int) { t.lines = append(t.lines, line) }
	err := decode.CSV(bytes.NewReader(text), opts, csv, t)
	return t, cmp.Or(err, t.err)
}

func readTraceTable(r io.Reader) (*traceTable, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("read trace: %w", err)
	}
	t, err := decodeTraceTable(text, decode.Options{}, decode.CSVOptions{})
	if errors.Is(err, decode.ErrNoHeader) || len(t.names) > 1 && slices.ContainsFunc(t.names, isTraceTime) && findTraceColumn(t.names, traceRateNames, -1) < 0 {
		t, err = decodeTraceTable(text, decode.Options{NoHeader: true}, decode.CSVOptions{})
		for len(t.rows) > 0 && len(t.rows[0]) == 1 && !isTraceTime(t.rows[0][0]) {
			if slices.Contains(traceRateNames, strings.ToLower(t.rows[0][0])) {
				// Under one column name, "1,5" is one number.
				single, err := decodeTraceTable(text, decode.Options{}, decode.CSVOptions{Separator: ';'})
				if err == nil && len(single.rows) > 0 && isTraceNumber(single.cell(0, 0)) {
					return single, nil
				}
			}
			t.rows, t.lines = t.rows[1:], t.lines[1:]
		}
	}
	t.dropLabelRows()
	if err == nil && len(t.rows) == 0 {
		err = errors.New("line 1: trace has no rows; give rows of time and rate, such as 0,100")
	}
	return t, err
}

// dropLabelRows drops a row of units below the header and a total at the end.
func (t *traceTable) dropLabelRows() {
	if len(t.rows) > 1 && len(t.rows[0]) > 1 && !strings.ContainsAny(strings.Join(t.rows[0], ""), "0123456789") {
		t.rows, t.lines = t.rows[1:], t.lines[1:]
	}
	if last := len(t.rows) - 1; last > 0 && strings.EqualFold(t.cell(last, 0), "total") {
		t.rows = t.rows[:last]
	}
}

func isTraceNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

func isTraceTime(text string) bool {
	_, dateErr := field.ParseTime(text)
	return dateErr == nil || errors.Is(dateErr, field.ErrAmbiguousDate) || isTraceNumber(text) || traceClockPattern.MatchString(text)
}

func (t *traceTable) cell(row, column int) string {
	if column < len(t.rows[row]) {
		return t.rows[row][column]
	}
	return ""
}

func (t *traceTable) number(text string, column int) (float64, bool) {
	if t.commaColumns[column] {
		if strings.Contains(text, ".") {
			return 0, false
		}
		text = strings.Replace(text, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// findTraceColumn prefers a whole name to a word within one, such as "Time (s)".
func findTraceColumn(names, wanted []string, taken int) int {
	for _, whole := range []bool{true, false} {
		for _, want := range wanted {
			for i, name := range names {
				words := traceWordPattern.FindAllString(strings.ToLower(name), -1)
				if i != taken && slices.Contains(words, want) && (!whole || len(words) == 1) {
					return i
				}
			}
		}
	}
	return -1
}

// pickColumns gives a timeColumn of -1 if there are only rates.
func (t *traceTable) pickColumns() (timeColumn, rateColumn int, err error) {
	rateColumn = findTraceColumn(t.names, traceRateNames, -1)
	timeColumn = findTraceColumn(t.names, traceTimeNames, rateColumn)
	switch {
	case len(t.names) == 1 && timeColumn == 0:
		return 0, 0, fmt.Errorf("line %d: the only column, %.40q, holds times; add a column named rate", t.lines[0], t.names[0])
	case len(t.names) == 1:
		return -1, 0, nil
	case timeColumn >= 0 && rateColumn >= 0:
		return timeColumn, rateColumn, nil
	case len(t.names) > 2:
		return 0, 0, fmt.Errorf("line %d: cannot tell time and rate among the columns %.20q; name them time and rate in a header", t.lines[0], t.names)
	case timeColumn == 1 || rateColumn == 0:
		return 1, 0, nil
	}
	return 0, 1, nil
}
