package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// SetAsideComment reports whether a row at the top begins with #, and keeps the last such, which may be the header.
func (r *Reader) SetAsideComment(row Row) bool {
	if !bytes.HasPrefix(bytes.TrimLeft(row.Text, `" `), []byte("#")) || len(row.Text) > readBytes {
		return false
	}
	r.comments++
	r.lastComment, r.lastComment.Text = row, bytes.Clone(row.Text)
	return true
}

// WithCommentedHeader puts the last comment before the rows that follow it, if it is their header: it is as wide as the first of them,
// does not read like prose, and either that row holds values, or it is a lone line such as #id,name. doubt says so if it may be otherwise.
func (r *Reader) WithCommentedHeader(rows []Row) (_ []Row, doubt string) {
	comment := r.lastComment
	if r.comments == 0 || comment.Problem != nil || len(rows) == 0 {
		return rows, ""
	}
	separator := orComma(r.Detect(comment.Text, rows[0].Text))
	above, below := r.shape(comment.Text, separator), r.shape(rows[0].Text, separator)
	spaced := []byte{byte(separator), ' '}
	switch {
	case above.used < below.used, above.used > below.cells, bytes.Contains(comment.Text, spaced) && !bytes.Contains(rows[0].Text, spaced):
		return rows, ""
	case below.values == 0 && (r.comments > 1 || bytes.HasPrefix(comment.Text, []byte("# "))):
		if above.values == 0 && above.used > 1 {
			doubt = fmt.Sprintf("line %d is taken for a comment; if it is the header, remove its #", comment.Line)
		}
		return rows, doubt
	case below.values == 0 || above.values > 0:
		doubt = fmt.Sprintf("line %d is taken for the header; if it is a comment, remove it", comment.Line)
	}
	return slices.Concat([]Row{comment}, rows), doubt
}

// OnlyComments is for input that had no other row. Several such lines may be data.
func (r *Reader) OnlyComments() (last Row, several bool) {
	last = r.lastComment
	last.Problem = errors.New("every line begins with #, so all were taken for comments; give the first column a name without it")
	return last, r.comments > 1
}
