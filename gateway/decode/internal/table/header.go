package table

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

// valuePattern matches numbers, and dates and times written in digits.
var valuePattern = regexp.MustCompile(`^[-+]?\.?\d[-+\d.,:/ TZeE]*$`)

var digitCommaPattern = regexp.MustCompile(`\d,\d`)

// shape is what a row looks like when it is split by one separator.
type shape struct {
	cells, used, filled, values int
	firstEmpty                  bool
}

func (r *Reader) shape(text []byte, separator rune) shape {
	cells, _ := r.Cells(text, separator) // a separator that breaks the quoting gives no cells
	s := shape{cells: len(cells), used: len(Used(cells)), firstEmpty: len(cells) > 0 && cells[0] == ""}
	for _, cell := range cells {
		if cell != "" {
			s.filled++
		}
		if valuePattern.MatchString(cell) {
			s.values++
		}
	}
	return s
}

// spansColumns is false for a title, padded or not. An index column may have no name.
func (s shape) spansColumns() bool { return s.filled > 1 || s.firstEmpty && s.used == 2 }

// Empty reports whether a row holds nothing but separators, quotes and spaces.
func Empty(text []byte) bool { return len(bytes.Trim(text, separators+` "`)) == 0 }

// Detect returns the separator of a row, or 0 if it has none. One that cuts the
// next row into as many cells is preferred.
func (r *Reader) Detect(text, next []byte) rune {
	if r.Separator != 0 {
		return r.Separator
	}
	best, most := rune(0), 0
	for _, separator := range separators {
		count := r.shape(text, separator).cells - 1
		if count > 0 && next != nil && r.shape(next, separator).cells-1 == count {
			return separator
		}
		if separator == ',' && best != 0 {
			count -= len(digitCommaPattern.FindAllIndex(text, -1))
		}
		if count > most {
			best, most = separator, count
		}
	}
	return best
}

// Header is the row where a table begins.
type Header struct {
	Index     int
	Separator rune
	AllValues bool // so it is no header after all
}

// FindHeader looks for the header among the first rows, none of them empty. It
// is called as each row is added, and with final when no more will be.
func (r *Reader) FindHeader(rows []Row, final bool) (Header, bool) {
	if final {
		return r.widest(rows), true
	}
	last := len(rows) - 1
	if last < 1 {
		return Header{}, false
	}
	separator := r.Detect(rows[last-1].Text, rows[last].Text)
	if separator == 0 {
		separator = orComma(r.Detect(rows[last].Text, nil))
	}
	above, below := r.shape(rows[last-1].Text, separator), r.shape(rows[last].Text, separator)
	oneColumn := above.used == 1 && below.used == 1 && below.values == 1
	if !oneColumn && (!above.spansColumns() || below.used > above.cells || below.cells < 2) {
		return Header{}, false
	}
	index := last - 1
	for index > 0 && above.values == 0 && r.continues(rows[index-1], rows[index], separator) {
		index--
	}
	// Two rows of text may be a title and a header; a third settles it.
	found := below.values > 0 || index < last-1
	return Header{index, separator, above.values == above.filled}, found
}

// continues reports whether upper is part of the same table as lower, and no title.
func (r *Reader) continues(upper, lower Row, separator rune) bool {
	a, b := r.shape(upper.Text, separator), r.shape(lower.Text, separator)
	prose := []byte{byte(separator), ' '}
	if b.used == 1 {
		prose = prose[1:]
	}
	return a.values == 0 && a.used >= b.used && a.spansColumns() == b.spansColumns() &&
		lower.Line == upper.Line+1+bytes.Count(upper.Text, []byte("\n")) &&
		(!bytes.Contains(upper.Text, prose) || bytes.Contains(lower.Text, prose))
}

// widest takes the first row that spans columns, or else the first row.
func (r *Reader) widest(rows []Row) (header Header) {
	for i, row := range rows {
		separator := orComma(r.Detect(row.Text, nil))
		s := r.shape(row.Text, separator)
		if i == 0 || s.spansColumns() {
			header = Header{i, separator, s.values == s.filled}
		}
		if s.spansColumns() {
			break
		}
	}
	return header
}

func orComma(separator rune) rune {
	if separator == 0 {
		return ','
	}
	return separator
}

// ColumnName is the name of a column that has none.
func ColumnName(index int) string { return "c" + strconv.Itoa(index+1) }

// Names gives each column a name of its own. A name that is written once keeps its column.
func Names(cells []string) []string {
	names, written := make([]string, len(cells)), map[string]bool{}
	for i, cell := range cells {
		names[i] = strings.ToValidUTF8(strings.TrimSpace(cell), "\uFFFD")
		written[names[i]] = true
	}
	uses := map[string]int{}
	for i, base := range names {
		if base == "" {
			base = ColumnName(i)
			for written[base] {
				base += "_"
			}
		}
		name := base
		for uses[base]++; uses[base] > 1; uses[base]++ {
			if name = base + "_" + strconv.Itoa(uses[base]); !written[name] {
				break
			}
		}
		names[i], written[name] = name, true
	}
	return names
}
