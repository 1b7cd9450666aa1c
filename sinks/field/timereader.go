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
	previewed bool // and found no date that needs the order

	// Unless a unit was given, the first number decides how all are read.
	undecided, compact, days bool
	doubt                    error

	last       []byte
	lastMicros int64
	lastErr    error

	minute       [len(minuteLayout)]byte // of the last date that Quick read
	minuteMicros int64
}

// NewTimeReader returns a reader that takes numbers as Unix time in unit: "s", "ms", "us" or "ns"; or as a spreadsheet's "days".
// "" is "s", unless the first number is a date such as 20240305.
func NewTimeReader(unit string) (*TimeReader, error) {
	if unit == "days" {
		return &TimeReader{days: true, lastErr: errNoTime}, nil
	}
	for i, known := range timeUnits {
		if unit != "" && unit != known.name {
			continue
		}
		r := &TimeReader{unit: i, undecided: unit == "", lastErr: errNoTime}
		for likely := i + 1; likely < len(timeUnits); likely++ {
			r.wrongUnit[likely] = fmt.Errorf("the time is past the year 9999, or before the year 0, when read in %s; it likely needs --time-unit %s",
				known.name, timeUnits[likely].name)
		}
		return r, nil
	}
	return nil, fmt.Errorf("--time-unit %.20q is not known: use s, ms, us, ns or days", unit)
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

// Order is the order of day and month that the dates so far have proved, or 0. r may be nil.
func (r *TimeReader) Order() DateOrder {
	if r == nil {
		return 0
	}
	return r.order
}

// Settle sets the order of day and month. r may be nil.
func (r *TimeReader) Settle(order DateOrder) {
	if r != nil {
		r.order, r.last, r.lastMicros, r.lastErr = order, nil, 0, errNoTime
	}
}

func (r *TimeReader) read(v Value) (int64, error) {
	text, isString := v.Text()
	if !isString {
		text = v
	} else if micros, ok := r.quickDate(text); ok {
		return micros, nil
	}
	if text = bytes.TrimSpace(text); len(text) == 0 || string(text) == "null" {
		return 0, errNoTime
	}
	if d, ok := readDecimal(text); ok {
		return r.readNumber(d, text)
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
