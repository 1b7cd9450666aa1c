package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
)

// ErrTotal is the problem of a spreadsheet's row of totals.
var ErrTotal = errors.New("row holds the totals of the rows above, so it is no record; remove it")

var totalLabelPattern = regexp.MustCompile(`^(?i:(grand )?totals?|sum):?$`)

// Totals knows a row of totals by its label and its sums: the label alone may be a real name.
type Totals struct {
	sums              []float64
	rows              int
	labelled, matched bool
}

// Cell takes the JSON value of each cell of a row in turn.
func (t *Totals) Cell(column int, value []byte) {
	if column == 0 {
		t.labelled = value[0] == '"' && t.rows > 1 && totalLabelPattern.Match(value[1:len(value)-1])
		t.matched = false
		t.rows++
	}
	if column == len(t.sums) {
		t.sums = append(t.sums, 0)
	}
	if value[0] == '"' || value[0] == 'n' {
		return
	}
	number, _ := strconv.ParseFloat(string(value), 64)
	t.matched = t.matched || math.Abs(number-t.sums[column]) < 1e-9*math.Abs(number)
	t.sums[column] += number
}

// Found reports whether the last row is labelled a total, and holds the sum of a column above it.
func (t *Totals) Found() bool { return t.labelled && t.matched }
