package table

import (
	"bytes"
	"errors"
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

// WithCommentedHeader puts the last comment before the rows that follow it, if it is their header:
// it is as wide as the first of them, and that one holds values, or it is a lone line such as #id,name.
func (r *Reader) WithCommentedHeader(rows []Row) []Row {
	comment := r.lastComment
	if r.comments == 0 || comment.Problem != nil || len(rows) == 0 {
		return rows
	}
	separator := orComma(r.Detect(comment.Text, rows[0].Text))
	above, below := r.shape(comment.Text, separator), r.shape(rows[0].Text, separator)
	prose := r.comments > 1 || bytes.HasPrefix(comment.Text, []byte("# "))
	if above.used < below.used || above.used > below.cells || below.values == 0 && prose {
		return rows
	}
	return slices.Concat([]Row{comment}, rows)
}

// OnlyComments is for input that had no other row. Several such lines may be data.
func (r *Reader) OnlyComments() (last Row, several bool) {
	last = r.lastComment
	last.Problem = errors.New("every line begins with #, so all were taken for comments; give the first column a name without it")
	return last, r.comments > 1
}
