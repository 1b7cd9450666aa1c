package trace

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
)

const (
	day = 24 * time.Hour
	// A spreadsheet's numbers for 1 January 1970, and for about 1982 and 2064.
	epochDay, earliestLikelyDay, latestLikelyDay = 25569, 30_000, 60_000
	// Unix times beyond this, which is in the year 5138, are in a finer unit.
	maxUnixTime = 1e11
	// maxKnownMinutes is over a year of them.
	maxKnownMinutes = 1 << 20
)

var clockPattern = regexp.MustCompile(`^(\d+)(:\d\d(?::\d\d(?:[.,]\d+)?)?)(\s?[AaPp][Mm])?$`)

func number(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func isNumber(text string) bool {
	_, ok := number(text)
	return ok
}

func isClock(text string) bool { return clockPattern.MatchString(text) }

func isDate(text string) bool {
	_, err := field.ParseTime(text)
	return err == nil || errors.Is(err, field.ErrAmbiguousDate)
}

func isTime(text string) bool { return isNumber(text) || isClock(text) || isDate(text) }

// accessTime finds the time in a line of the Common or Combined Log Format, also where a spreadsheet has split it into cells.
func accessTime(line []byte) []byte {
	const shortest = len("02/Jan/2006:15:04:05")
	for found := true; found; {
		_, line, found = bytes.Cut(line, []byte("["))
		if text, _, closed := bytes.Cut(line, []byte("]")); closed && len(text) >= shortest && text[2] == '/' && text[6] == '/' && text[11] == ':' {
			return text
		}
	}
	return nil
}

// instant is a time in Unix microseconds, read with the day first and with the month first. Mostly the two are equal.
type instant struct{ dayFirst, monthFirst int64 }

func certain(t time.Time) instant { return instant{t.UnixMicro(), t.UnixMicro()} }

// timeReader reads the times of one file.
type timeReader struct {
	unit             time.Duration // of numbers; 0 goes by their size
	numeric, compact bool
	clock            bool // times of day, with no date

	order *field.DateOrder // as all files so far have proved it
	// minutes has dates with their seconds taken out, since reading one is slow.
	minutes map[string]instant
	key     []byte
}

func newTimeReader(cells []string, name string, unit time.Duration, order *field.DateOrder) (*timeReader, error) {
	r := &timeReader{unit: unit, order: order, minutes: map[string]instant{}}
	if unit == 0 {
		r.unit = unitOf(name)
	}
	if len(cells) == 0 {
		return r, nil
	}
	first, numeric := number(cells[0])
	_, compact := field.CompactDate([]byte(cells[0]))
	r.numeric, r.compact, r.clock = numeric, compact && unit == 0, isClock(cells[0])
	switch {
	case unit == 0 && first > maxUnixTime/100: // a column named minute, say, that holds Unix times
		r.unit = 0
	case r.unit == 0 && first > earliestLikelyDay && first < latestLikelyDay && (first != math.Trunc(first) || len(named([]string{name}, []string{"date"})) > 0):
		return nil, fmt.Errorf("the time %q may be seconds or a spreadsheet's day number; give --time-unit s or --time-unit days", cells[0])
	}
	return r, nil
}

func (r *timeReader) read(text []byte) (instant, error) {
	switch {
	case len(text) == 0:
		return instant{}, errors.New("it has no time")
	case r.compact:
		if t, ok := field.CompactDate(text); ok {
			return certain(t), nil
		}
	case r.numeric:
		if count, ok := number(string(text)); ok {
			return r.readNumber(count)
		}
	case r.clock:
		if match := clockPattern.FindSubmatch(text); match != nil { // hours may run past 23, as elapsed times do
			hours, _ := strconv.Atoi(string(match[1]))
			t, err := field.ParseTime(fmt.Sprintf("1970-01-01 %d%s%s", hours%24, match[2], match[3]))
			return certain(t.AddDate(0, 0, hours/24)), err
		}
	default:
		return r.readDate(text)
	}
	return instant{}, fmt.Errorf("the time %.40q is not valid; write every time in one way and without thousands marks, such as 90 or 15:04:05", text)
}

func (r *timeReader) readNumber(count float64) (instant, error) {
	unit := r.unit
	if unit == 0 {
		for unit = time.Second; math.Abs(count)*unit.Seconds() > maxUnixTime && unit > time.Nanosecond; {
			unit /= 1000
		}
	}
	micros := math.Round(count * unit.Seconds() * 1e6)
	if unit == day && count > earliestLikelyDay {
		micros = math.Round((count-epochDay)*float64(day/grain)) * 1000
	}
	if math.Abs(micros) > maxUnixTime*1e6 {
		return instant{}, fmt.Errorf("the time %v is too large for its unit; give --time-unit", count)
	}
	return instant{int64(micros), int64(micros)}, nil
}

func (r *timeReader) readDate(text []byte) (instant, error) {
	var micros int64
	r.key, micros = withoutSeconds(r.key[:0], text)
	at, known := r.minutes[string(r.key)]
	if !known {
		var err error
		if at, err = r.readInBothOrders(string(r.key)); err != nil {
			_, err = r.readInBothOrders(string(text)) // to quote it as it stands
			return at, err
		}
		if len(r.minutes) == maxKnownMinutes {
			clear(r.minutes)
		}
		r.minutes[string(r.key)] = at
	}
	return instant{at.dayFirst + micros, at.monthFirst + micros}, nil
}

func (r *timeReader) readInBothOrders(text string) (instant, error) {
	t, err := r.order.ParseTime(text)
	if errors.Is(err, field.ErrAmbiguousDate) {
		dayFirst, _ := field.DayFirst.ParseTime(text)
		monthFirst, _ := field.MonthFirst.ParseTime(text)
		return instant{dayFirst.UnixMicro(), monthFirst.UnixMicro()}, nil
	}
	if err == nil && *r.order == 0 {
		*r.order = field.DateOrderOf(text)
	}
	return certain(t), err
}

// withoutSeconds appends text with the seconds of its HH:MM:SS set to 00, and returns them.
func withoutSeconds(dst, text []byte) (_ []byte, micros int64) {
	isDigit := func(i int) bool { return i < len(text) && text[i]-'0' <= 9 }
	for i := len(text) - len(":SS"); i >= len("H:MM"); i-- {
		if text[i] != ':' || text[i-3] != ':' || text[i+1] > '5' || !isDigit(i+1) || !isDigit(i+2) || isDigit(i+3) || !isDigit(i-1) || !isDigit(i-2) {
			continue
		}
		micros = int64(text[i+1]-'0')*10e6 + int64(text[i+2]-'0')*1e6
		end := i + len(":SS")
		if isDigit(end+1) && (text[end] == '.' || text[end] == ',') {
			for size := int64(1e5); isDigit(end + 1); size /= 10 {
				end++
				micros += int64(text[end]-'0') * size
			}
			end++
		}
		return append(append(append(dst, text[:i]...), ":00"...), text[end:]...), micros
	}
	return append(dst, text...), 0
}
