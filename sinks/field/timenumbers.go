package field

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

const (
	// A spreadsheet's number for 1 January 1970, and those for about 1982 and 2064.
	epochDay, earliestLikelyDay, latestLikelyDay = 25569, 30_000, 60_000
	millisPerDay                                 = 86_400_000
)

func (r *TimeReader) readNumber(d decimal, text []byte) (int64, error) {
	if r.undecided {
		r.undecided = false
		_, r.compact = CompactDate(text)
		if day, _ := Value(text).Number(); day >= earliestLikelyDay && day <= latestLikelyDay {
			r.doubt = fmt.Errorf("%s is read as seconds, and so lies in 1970; for a spreadsheet's day numbers give --time-unit days, and else --time-unit s", text)
		}
	}
	switch {
	case r.days:
		day, _ := Value(text).Number()
		if micros := math.Round((day-epochDay)*millisPerDay) * 1000; micros >= earliestMicros && micros <= latestMicros {
			return int64(micros), nil
		}
		return 0, errOutOfRange
	case r.compact:
		if t, ok := CompactDate(text); ok {
			return t.UnixMicro(), nil
		}
		return 0, fmt.Errorf("%.60s is no date like the 20240131 that the field began with; for Unix times, give --time-unit", text)
	}
	return r.readUnix(d)
}

// CompactDate reads 20240305, 202403051504 and 20240305150405.
func CompactDate(text []byte) (_ time.Time, ok bool) {
	const layout = "20060102150405"
	if len(text) != 8 && len(text) != 12 && len(text) != len(layout) || string(text[:2]) < "19" || string(text[:2]) > "21" {
		return time.Time{}, false
	}
	t, err := time.Parse(layout[:len(text)], string(text))
	return t, err == nil && t.Year() >= 1900 && t.Year() <= 2100
}

// Doubt says why the numbers that were read may mean other times, if they may. r may be nil.
func (r *TimeReader) Doubt() error {
	if r == nil {
		return nil
	}
	return r.doubt
}

// Preview lets a batch's later dates settle the order of day and month for its earlier ones. r may be nil.
func (r *TimeReader) Preview(batch *ringbuf.Batch, timeField string) {
	if r == nil || r.order != 0 || r.previewed {
		return
	}
	path, _ := Parse(timeField) // the reader's owner has checked it
	fields, ambiguous := NewSet(path), false
	for record := range batch.Records() {
		_, err := r.Micros(fields.Find(record.Data)[0])
		ambiguous = ambiguous || errors.Is(err, ErrAmbiguousDate)
		if r.order != 0 {
			break
		}
	}
	r.previewed = !ambiguous
	r.Settle(r.order)
}
