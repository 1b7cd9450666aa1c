package loadgen

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
)

// timeUnit is the unit that a column's name gives, such as "time_ms", or else a second.
func (t *traceTable) timeUnit(column int) time.Duration {
	for _, word := range traceWordPattern.FindAllString(strings.ToLower(t.names[column]), -1) {
		switch strings.TrimSuffix(word, "s") {
		case "m", "milli", "millisecond":
			if word != "m" {
				return time.Millisecond
			}
		case "min", "minute":
			return time.Minute
		case "h", "hour":
			return time.Hour
		case "day":
			return 24 * time.Hour
		}
	}
	return time.Second
}

// times reads a column, with the day in front where that has a column of its own.
func (t *traceTable) times(column int) ([]time.Time, error) {
	dateColumn := findTraceColumn(t.names, []string{"date"}, column)
	texts, order := make([]string, len(t.rows)), field.DateOrder(0)
	_, numeric := t.number(t.cell(0, column), column)
	for i := range texts {
		if texts[i] = t.cell(i, column); dateColumn >= 0 && traceClockPattern.MatchString(texts[i]) {
			texts[i] = t.cell(i, dateColumn) + " " + texts[i]
		}
		if order == 0 && !numeric {
			order = field.DateOrderOf(texts[i])
		}
	}
	clock, unit := traceClockPattern.MatchString(texts[0]), t.timeUnit(column)
	if t.mayBeSerialDates(column) {
		return nil, fmt.Errorf("line %d: time %q may be seconds or a spreadsheet's day number; name the column seconds or days", t.lines[0], texts[0])
	}
	times := make([]time.Time, len(texts))
	for i, text := range texts {
		var err error
		ok := true
		switch {
		case numeric:
			var count float64
			count, ok = t.number(text, column)
			seconds, fraction := math.Modf(count * unit.Seconds())
			times[i] = time.Unix(int64(seconds), int64(math.Round(fraction*1e9)))
			if ok && math.Abs(seconds) > 1e11 {
				err = fmt.Errorf("time %.40q is too large for seconds; give seconds, or name the column time_ms", text)
			}
		case clock:
			times[i], ok = readTraceClock(text)
		default:
			times[i], err = order.ParseTime(text)
		}
		if !ok {
			err = fmt.Errorf("time %.40q is not valid; write every time in one way and without thousands marks, such as 90 or 15:04:05", text)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", t.lines[i], err)
		}
	}
	return times, nil
}

// mayBeSerialDates spots dates saved as days since 1900 in a column whose name gives no unit.
func (t *traceTable) mayBeSerialDates(column int) bool {
	if len(t.rows) < 2 || t.timeUnit(column) != time.Second || findTraceColumn(t.names[column:column+1], []string{"s", "sec", "second", "seconds"}, -1) == 0 {
		return false
	}
	first, _ := t.number(t.cell(0, column), column)
	second, _ := t.number(t.cell(1, column), column)
	return first > 30000 && first < 60000 && second > first && (second-first <= 1 || strings.EqualFold(t.names[column], "date"))
}

// readTraceClock lets hours run past 23, as elapsed times do.
func readTraceClock(text string) (time.Time, bool) {
	match := traceClockPattern.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, false
	}
	hours, hoursErr := strconv.Atoi(match[1])
	at, err := field.ParseTime("2000-01-01 " + strconv.Itoa(hours%24) + match[2] + match[3])
	return at.AddDate(0, 0, hours/24), hoursErr == nil && err == nil
}

func (t *traceTable) setLengths(steps Steps, column int) error {
	times, err := t.times(column)
	if err != nil {
		return err
	}
	for i := 1; i < len(times); i++ {
		length := times[i].Sub(times[i-1])
		if length <= 0 {
			return fmt.Errorf("line %d: time %.40q repeats or runs backwards after %.40q; sort the rows by time, one row for each, with dates if they pass midnight",
				t.lines[i], t.cell(i, column), t.cell(i-1, column))
		}
		if times[i].Sub(times[0]) > math.MaxInt64/2 {
			return fmt.Errorf("line %d: time %.40q is over a century after the first; give times in seconds", t.lines[i], t.cell(i, column))
		}
		steps[i-1].Length, steps[i].Length = length, length
	}
	return nil
}
