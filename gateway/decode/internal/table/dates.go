package table

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/field"
)

// spelledDate begins a date that does not sort as text: with a year of four digits, with slashes, or with a month's name.
var spelledDate = regexp.MustCompile(`^(\d\d?[-. ]+\d\d?[-. ]+\d{4}|\d+/\d+/\d+|\d{4}\.\d+\.\d+|[\d -]*[A-Za-z]{3}.*\d)`)

// dates is what a column's cells say if they are dates.
type dates struct {
	spelled, others int
	order           field.DateOrder
	doubtful        string // a date with two readings, while no other has settled the order
	mixed           bool   // both orders occur
	rewrites        bool

	last, lastRewritten string
}

func (d *dates) see(cell string, c class) {
	const fewOthers = 8 // after so many it is no column of dates, and not worth parsing
	if d.others > fewOthers+d.spelled || cell == d.last {
		return
	}
	err := errors.ErrUnsupported
	if c != number && spelledDate.MatchString(cell) {
		_, err = field.ParseTime(cell)
	}
	d.last = strings.Clone(cell)
	switch {
	case errors.Is(err, field.ErrAmbiguousDate):
		d.spelled, d.doubtful = d.spelled+1, d.last
	case err != nil:
		d.others++
	default:
		proved := field.DateOrderOf(cell)
		d.spelled, d.mixed = d.spelled+1, d.mixed || proved != 0 && d.order != 0 && proved != d.order
		d.order = cmp.Or(d.order, proved)
	}
}

func (d *dates) decide() {
	d.last = ""
	if d.spelled <= d.others || d.order != 0 && !d.mixed {
		d.doubtful = ""
	}
	d.rewrites = d.spelled > d.others && d.doubtful == ""
}

// rewritten has the year first, or is the cell as it was.
func (d *dates) rewritten(cell string) string {
	if !d.rewrites {
		return cell
	}
	if cell != d.last {
		d.last, d.lastRewritten = strings.Clone(cell), strings.Clone(cell)
		order := d.order
		if d.mixed {
			order = 0
		}
		if t, err := order.ParseTime(cell); err == nil && strings.Contains(cell, ":") {
			d.lastRewritten = t.UTC().Format(time.RFC3339Nano)
		} else if err == nil {
			d.lastRewritten = t.Format(time.DateOnly)
		}
	}
	return d.lastRewritten
}
