package field

import "time"

// Quick reads the usual forms of a time, on which no earlier value has a bearing: RFC 3339 in UTC, and Unix times
// that could not be dates. Where it fails, [TimeReader.Micros] decides.
func (r *TimeReader) Quick(v Value) (micros int64, ok bool) {
	if len(v) > 0 && v[0] == '"' {
		return r.quickDate(v[1 : len(v)-1])
	}
	d, ok := readDecimal(v)
	if _, isDate := CompactDate(v); !ok || r.days || r.compact || isDate && r.undecided {
		return 0, false
	}
	micros = d.floor(timeUnits[r.unit].shift)
	return micros, micros >= earliestMicros && micros <= latestMicros
}

const minuteLayout = "2006-01-02T15:04:"

// quickDate parses only the seconds of a time in the same minute as the one before.
func (r *TimeReader) quickDate(text []byte) (micros int64, ok bool) {
	if len(text) < len(minuteLayout)+len("05") {
		return 0, false
	}
	minute, rest := text[:len(minuteLayout)], text[len(minuteLayout):]
	if rest[0]-'0' > 5 || rest[1]-'0' > 9 {
		return 0, false
	}
	micros, rest = int64(rest[0]-'0')*10e6+int64(rest[1]-'0')*1e6, rest[2:]
	if len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
		rest = rest[1:]
		for size := int64(1e5); len(rest) > 0 && rest[0]-'0' <= 9; size /= 10 {
			micros, rest = micros+int64(rest[0]-'0')*size, rest[1:]
		}
	}
	if len(rest) > 1 || len(rest) == 1 && rest[0] != 'Z' {
		return 0, false
	}
	if string(minute) != string(r.minute[:]) {
		spelling := [len(minuteLayout)]byte(minute)
		if spelling[len(time.DateOnly)] == ' ' {
			spelling[len(time.DateOnly)] = 'T'
		}
		start, err := time.Parse(minuteLayout, string(spelling[:]))
		if err != nil {
			return 0, false
		}
		r.minute, r.minuteMicros = [len(minuteLayout)]byte(minute), start.UnixMicro()
	}
	return r.minuteMicros + micros, true
}

// Learnt reports whether the values so far have a bearing on how later ones are read.
func (r *TimeReader) Learnt() bool { return r.order != 0 || r.compact }
