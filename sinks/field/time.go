package field

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how a date such as 01/02/2024 is read. The zero value reads it
// only if there is one valid reading.
type DateOrder uint8

// The orders of day and month.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// ErrAmbiguousDate is wrapped by the error for a date with two valid readings.
var ErrAmbiguousDate = errors.New("the day or the month may come first; write the year first, as in 2024-01-31")

var (
	// clockPattern captures the date, hour, minute, second, fraction, half of day, zone name, offset and a late year.
	clockPattern = regexp.MustCompile(`^(.+?)(?:,? at |,? |[t:_])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)?` +
		` ?([a-z]{1,5})? ?(?:([-+]\d\d?(?::?\d\d)?)(?: [-+a-z\d]{1,5}| \(.*\))??)?(?: (\d{4}))?(?: m=[-+][\d.]+)?$`)
	numericDatePattern = regexp.MustCompile(`^(\d{1,4})([-/.]) ?(\d\d?)[-/.] ?(\d{1,4})$`)
	dateWordPattern    = regexp.MustCompile(`(\d+)(?:st|nd|rd|th)?|[^-/., \d]+`)
	weekdayPattern     = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? `)
)

// ParseTime reads RFC 3339 and the common spellings of a date, with or without a
// time of day. No zone means UTC, and a date with dots has its day before its month.
func ParseTime(text string) (time.Time, error) { return DateOrder(0).ParseTime(text) }

// DateOrderOf is the order that text proves, as 31/01/2024 does, or else 0. One
// such value settles the order of its column.
func DateOrderOf(text string) DateOrder {
	_, dayErr := DayFirst.ParseTime(text)
	_, monthErr := MonthFirst.ParseTime(text)
	switch {
	case dayErr == nil && monthErr != nil:
		return DayFirst
	case dayErr != nil && monthErr == nil:
		return MonthFirst
	}
	return 0
}

// ParseTime is like the function [ParseTime], with day and month in this order.
func (o DateOrder) ParseTime(text string) (time.Time, error) {
	if t, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
		return t, nil
	}
	date := weekdayPattern.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(text), " ")), "")
	var sinceMidnight time.Duration
	if match := clockPattern.FindStringSubmatch(date); match != nil {
		var ok bool
		if sinceMidnight, ok = readClock(match[2:7]); !ok {
			return time.Time{}, notATime(text)
		}
		offset, ok := readZone(match[7], match[8])
		if !ok {
			return time.Time{}, fmt.Errorf("%.60q has a zone whose offset is not known; write UTC or an offset, such as +01:00", text)
		}
		date, sinceMidnight = strings.TrimSpace(match[1]+" "+match[9]), sinceMidnight-offset
	}
	day, ok, ambiguous := o.readDate(date)
	switch {
	case ambiguous:
		return time.Time{}, fmt.Errorf("%.60q is ambiguous: %w", text, ErrAmbiguousDate)
	case !ok:
		return time.Time{}, notATime(text)
	}
	return day.Add(sinceMidnight), nil
}

func notATime(text string) error {
	return fmt.Errorf("%.60q is no valid date; write it like 2024-01-31 or 2024-01-31T15:04:05Z", text)
}

// number reads digits that a pattern matched; none are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func readClock(parts []string) (time.Duration, bool) {
	hour, minute, second := number(parts[0]), number(parts[1]), number(parts[2])
	if half := parts[4]; half != "" {
		if hour > 12 {
			return 0, false
		}
		if hour %= 12; half == "p" {
			hour += 12
		}
	}
	fraction := time.Duration(number((parts[3] + "000000000")[:9]))
	return time.Duration(hour*3600+minute*60+second)*time.Second + fraction, hour < 24 && minute < 60 && second < 60
}

// readZone refuses names such as CST, which stand for several offsets.
func readZone(name, offset string) (time.Duration, bool) {
	if offset == "" {
		return 0, name == "" || name == "z" || name == "ut" || name == "utc" || name == "gmt"
	}
	digits := strings.ReplaceAll(offset[1:], ":", "")
	hours, minutes := number(digits), 0
	if len(digits) > 2 {
		hours, minutes = hours/100, hours%100
	}
	size := time.Duration(hours*60+minutes) * time.Minute
	if offset[0] == '-' {
		size = -size
	}
	return size, hours < 24 && minutes < 60
}

func (o DateOrder) readDate(date string) (day time.Time, ok, ambiguous bool) {
	match := numericDatePattern.FindStringSubmatch(date)
	if match == nil {
		words := dateWordPattern.FindAllStringSubmatch(date, 4)
		if len(words) != 3 {
			return day, false, false
		}
		first, second, third := cmp.Or(words[0][1], words[0][0]), cmp.Or(words[1][1], words[1][0]), words[2][1]
		switch {
		case monthNamed(first) != 0:
			day, ok = calendarDay(third, monthNamed(first), second)
		case len(first) == 4:
			day, ok = calendarDay(first, monthNamed(second), third)
		default:
			day, ok = calendarDay(third, monthNamed(second), first)
		}
		return day, ok, false
	}
	first, mark, second, third := match[1], match[2], match[3], match[4]
	if len(first) == 4 {
		day, ok = calendarDay(first, number(second), third)
		return day, ok, false
	}
	dayFirst, dayOK := calendarDay(third, number(second), first)
	monthFirst, monthOK := calendarDay(third, number(first), second)
	switch {
	case o == DayFirst || mark == ".":
		return dayFirst, dayOK, false
	case o == MonthFirst || !dayOK:
		return monthFirst, monthOK, false
	}
	return dayFirst, true, monthOK && !monthFirst.Equal(dayFirst)
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), word) {
			return int(month)
		}
	}
	return 0
}

// calendarDay reads a two-digit year as one from 1969 to 2068, like package time.
func calendarDay(yearDigits string, month int, dayDigits string) (time.Time, bool) {
	year, day := number(yearDigits), number(dayDigits)
	if len(yearDigits) == 2 {
		year = 1969 + (year+31)%100
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t, (len(yearDigits) == 2 || len(yearDigits) == 4) && len(dayDigits) <= 2 && int(t.Month()) == month && t.Day() == day
}
