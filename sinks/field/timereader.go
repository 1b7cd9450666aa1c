package field

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// The years 0 to 9999, in Unix microseconds.
const (
	earliestMicros = -62167219200_000000
	latestMicros   = 253402300799_999999
)

// timeUnits gives the power of ten that turns each unit into microseconds.
var timeUnits = [...]struct {
	name  string
	shift int
}{{"s", 6}, {"ms", 3}, {"us", 0}, {"ns", -3}}

// Errors that a whole stream may repeat are made once.
var (
	errNoTime     = errors.New("the time field is missing, null or empty")
	errNotATime   = errors.New("the time field holds no time; write it like 2024-01-31T15:04:05Z, or as a Unix time")
	errOutOfRange = errors.New("the time is outside the years 0 to 9999 in every --time-unit")
)

// TimeReader reads the times of one field. It is not safe for concurrent use.
type TimeReader struct {
	unit      int                   // index into timeUnits
	wrongUnit [len(timeUnits)]error // by the likely unit
	order     DateOrder

	last       []byte
	lastMicros int64
	lastErr    error
}

// NewTimeReader returns a reader that takes numbers as Unix time in unit: "s", "ms", "us" or "ns". "" is "s".
func NewTimeReader(unit string) (*TimeReader, error) {
	for i, known := range timeUnits {
		if unit != "" && unit != known.name {
			continue
		}
		r := &TimeReader{unit: i, lastErr: errNoTime}
		for likely := i + 1; likely < len(timeUnits); likely++ {
			r.wrongUnit[likely] = fmt.Errorf("the time is past the year 9999, or before the year 0, when read in %s; it likely needs --time-unit %s",
				known.name, timeUnits[likely].name)
		}
		return r, nil
	}
	return nil, fmt.Errorf("--time-unit %.20q is not known: use s, ms, us or ns", unit)
}

// Micros is v in Unix microseconds, rounded down. A number, also in a string, is
// a Unix time; other strings are read like [ParseTime] does, except that the
// first date to prove an order of day and month settles it for those that follow.
func (r *TimeReader) Micros(v Value) (int64, error) {
	if !bytes.Equal(v, r.last) {
		r.last = append(r.last[:0], v...)
		r.lastMicros, r.lastErr = r.read(v)
	}
	return r.lastMicros, r.lastErr
}

func (r *TimeReader) read(v Value) (int64, error) {
	text, isString := v.Text()
	if !isString {
		text = v
	}
	if text = bytes.TrimSpace(text); len(text) == 0 || string(text) == "null" {
		return 0, errNoTime
	}
	if d, ok := readDecimal(text); ok {
		return r.readUnix(d)
	}
	if !isString || !bytes.ContainsAny(text, "0123456789") {
		return 0, errNotATime
	}
	return r.readDate(string(text))
}

func (r *TimeReader) readUnix(d decimal) (int64, error) {
	for unit := r.unit; unit < len(timeUnits); unit++ {
		if micros := d.floor(timeUnits[unit].shift); micros >= earliestMicros && micros <= latestMicros {
			if unit != r.unit {
				return 0, r.wrongUnit[unit]
			}
			return micros, nil
		}
	}
	return 0, errOutOfRange
}

func (r *TimeReader) readDate(text string) (int64, error) {
	t, err := r.order.ParseTime(text)
	if err != nil {
		if r.order != 0 && DateOrderOf(text) != 0 {
			err = fmt.Errorf("%.60q has day and month in another order than earlier records; write the year first, as in 2024-01-31", text)
		}
		return 0, err
	}
	if yearFirst := len(text)-len(strings.TrimLeft(text, "0123456789")) == 4; r.order == 0 && !yearFirst {
		r.order = DateOrderOf(text)
	}
	return t.UnixMicro(), nil
}

// decimal keeps a number's digits, since a float64 would round times in nanoseconds.
type decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func readDecimal(text []byte) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	if d.whole, text = cutDigits(text); len(text) > 0 && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		negative, digits := cutSign(text[1:])
		if digits, text = cutDigits(digits); len(digits) == 0 {
			return d, false
		}
		for _, c := range digits {
			d.exponent = min(d.exponent*10+int(c-'0'), 1<<27)
		}
		if negative {
			d.exponent = -d.exponent
		}
	}
	return d, len(text) == 0 && len(d.whole)+len(d.fraction) > 0
}

// floor is d times ten to the power of shift, rounded down. It stops growing once it is past latestMicros.
func (d decimal) floor(shift int) int64 {
	var size int64
	wholeDigits, inexact := len(d.whole)+d.exponent+shift, false
	for _, digits := range [2][]byte{d.whole, d.fraction} {
		for _, c := range digits {
			if wholeDigits > 0 && size <= latestMicros {
				size = size*10 + int64(c-'0')
			} else if c != '0' {
				inexact = true
			}
			wholeDigits--
		}
	}
	for ; wholeDigits > 0 && size != 0 && size <= latestMicros; wholeDigits-- {
		size *= 10
	}
	switch {
	case !d.negative:
		return size
	case inexact:
		return -size - 1
	}
	return -size
}
