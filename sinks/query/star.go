package query

import (
	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// star is a * with EXCLUDE or REPLACE.
type star struct {
	editor *field.Editor
	evals  []expr.Eval   // by path; nil to drop it
	values []field.Value // likewise, for the current record
	edited []byte
}

func (b *binder) star(edits []syntax.Item, resolve expr.Resolver) *star {
	if len(edits) == 0 {
		return nil
	}
	s, paths := &star{values: make([]field.Value, len(edits))}, make([]field.Path, len(edits))
	for i, edit := range edits {
		paths[i], _ = field.Parse(edit.Alias) // the parser has checked it
		s.evals = append(s.evals, b.one(edit.Expr, b.output, resolve))
	}
	s.editor = field.NewEditor(paths...)
	return s
}

// edit takes the record that the expressions are working on. The result is valid until the next call.
func (s *star) edit(record []byte) []byte {
	for i, eval := range s.evals {
		if eval != nil {
			s.values[i] = eval().AppendJSON(s.values[i][:0])
		}
	}
	s.edited = s.editor.Append(s.edited[:0], record, s.values)
	return s.edited
}
