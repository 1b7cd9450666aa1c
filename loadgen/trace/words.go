package trace

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Amount writes a number for people: whole from 10 up, and with two digits below that.
func Amount(n float64) string {
	if n >= 10 {
		return humanize.Comma(int64(math.Round(n)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Span writes a number of seconds for people, such as "500 ms" or "2.5 h".
func Span(seconds float64) string {
	const minute, hour, day = 60, 3600, 86400
	size, unit := 1.0, " s"
	switch {
	case seconds < 0.001:
		return strconv.FormatFloat(seconds*1000, 'f', 2, 64) + " ms"
	case seconds < 1:
		size, unit = 0.001, " ms"
	case seconds >= 2*day:
		size, unit = day, " days"
	case seconds >= 2*hour || seconds == hour:
		size, unit = hour, " h"
	case seconds >= 2*minute || seconds == minute:
		size, unit = minute, " min"
	}
	return strconv.FormatFloat(math.Round(seconds/size*10)/10, 'f', -1, 64) + unit
}
