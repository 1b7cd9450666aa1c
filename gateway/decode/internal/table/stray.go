package table

import "bytes"

// quoteWatch tells a stray quote, which would swallow the cells or rows that follow it, from one that opens a cell.
// The sign is lines that are each as wide as the row before, if quotes are taken for text.
type quoteWatch struct {
	wanted int  // separators in the row before; 0 if unknown
	tabs   bool // cells seldom hold one, so a short line is a row too, and the first line shows the width

	inLine, quotedInLine int // separators
	inRow, swallowed     int
	unlike               bool // some line has another width, or reads like prose
	afterQuotedSeparator bool
}

func (w *quoteWatch) see(c byte, isSeparator, quoted bool) {
	w.unlike = w.unlike || w.afterQuotedSeparator && c == ' '
	w.afterQuotedSeparator = isSeparator && quoted
	if !isSeparator {
		return
	}
	w.inLine++
	if quoted {
		w.quotedInLine++
	} else {
		w.inRow++
	}
}

// endLine reports whether the line is a whole row but for its quotes.
func (w *quoteWatch) endLine() (swallowsCells bool) {
	swallowsCells = w.quotedInLine > 0 && w.inLine == w.wanted
	if w.tabs && w.wanted == 0 {
		w.wanted = w.inLine
	}
	w.unlike = w.unlike || w.inLine > w.wanted || w.inLine < w.wanted && w.inLine > 0 && !w.tabs
	w.swallowed, w.inLine, w.quotedInLine = w.swallowed+w.quotedInLine, 0, 0
	return swallowsCells
}

// swallowedRows is for a row of several lines. One separator inside quotes says too little.
func (w *quoteWatch) swallowedRows() bool {
	return !w.unlike && (w.swallowed >= max(w.wanted, 2) || w.tabs && w.swallowed >= 2)
}

// withQuotesAsText rewrites a line of tab-separated cells so that each stands as it was written.
func withQuotesAsText(line []byte) []byte {
	cells := bytes.Split(line, []byte("\t"))
	for i, cell := range cells {
		if cell = bytes.Trim(cell, " "); bytes.HasPrefix(cell, []byte(`"`)) {
			cells[i] = append(append([]byte(`"`), bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...), '"')
		}
	}
	return bytes.Join(cells, []byte("\t"))
}
