package store

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/tidegate/tidegate/sinks/field"
)

// maxExponent keeps 1e999999999 from being written out.
const maxExponent = 100

// ErrNoTime is the cause for a value that is no time.
var ErrNoTime = errors.New("is no time")

// Text is the content of a string, and the JSON of any other value. It may share the record's memory.
func Text(value field.Value) string {
	text := value.Bare()
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// IsSmallCount reports whether a value is written as a whole number from 0 up, with at most so many digits.
func IsSmallCount(value field.Value, digits int) bool {
	return len(value) <= digits && allDigits(unsafe.String(unsafe.SliceData(value), len(value)))
}

// Decimal gives the digits of a number, in quotes or not, with no exponent and no needless zeros. whole has the sign.
func Decimal(value field.Value) (whole, fraction string, ok bool) {
	text := strings.TrimSpace(Text(value))
	digits, negative := strings.CutPrefix(text, "-")
	exponent := 0
	if at := strings.IndexAny(digits, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(digits[at+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return "", "", false
		}
		digits = digits[:at]
	}
	whole, fraction, _ = strings.Cut(digits, ".")
	if len(whole)+len(fraction) == 0 || !allDigits(whole) || !allDigits(fraction) {
		return "", "", false
	}
	if exponent != 0 {
		zeros := strings.Repeat("0", maxExponent)
		digits, point := zeros+whole+fraction+zeros, maxExponent+len(whole)+exponent
		whole, fraction = digits[:point], digits[point:]
	}
	if whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0"); whole == "" {
		whole = "0"
	}
	if negative && (whole != "0" || fraction != "") {
		whole = "-" + whole
	}
	return whole, fraction, true
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// Time reads a date, or a Unix time whose size tells its unit: seconds up to the year 5138, then ms, µs and ns. It is in UTC.
func Time(value field.Value) (time.Time, error) {
	whole, fraction, isNumber := Decimal(value)
	if !isNumber {
		at, err := field.ParseTime(Text(value))
		if errors.Is(err, field.ErrAmbiguousDate) {
			return at, errors.New("could have the day or the month first")
		} else if err != nil {
			return at, ErrNoTime
		}
		return at.UTC(), nil
	}
	count, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return time.Time{}, ErrNoTime
	}
	perSecond := int64(1)
	for perSecond < 1e9 && math.Abs(float64(count/perSecond)) >= 1e11 {
		perSecond *= 1000
	}
	billionths, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
	if whole[0] == '-' {
		billionths = -billionths
	}
	return time.Unix(count/perSecond, (count%perSecond*1e9+billionths)/perSecond).UTC(), nil
}

// ColumnTime is Time for a table, where a number that would fall in 1970 is likely meant otherwise.
func ColumnTime(value field.Value) (time.Time, error) {
	const mostDayNumbers = 100_000
	if text := value.Bare(); len(text) == len("20060102") { // longer ones are Unix times here
		if at, ok := field.CompactDate(text); ok {
			return at, nil
		}
	}
	at, err := Time(value)
	if _, isNumber := value.Number(); err == nil && isNumber && at.Unix() > 0 && at.Unix() < mostDayNumbers {
		return at, errors.New("could count days or seconds; send a date")
	}
	return at, err
}
