package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// starPart is one side of a * over joined rows.
type starPart struct {
	column  string   // where the side's record is, or its element
	name    string   // of an element
	columns []string // if they are known; they are NULL where a LEFT JOIN has no match
	without []string // those of USING
}

func (p starPart) node() *syntax.Node {
	return &syntax.Node{Kind: syntax.Field, Name: p.column, Column: p.column}
}

// star gives the record that a * stands for.
type star struct {
	parts   []starPart
	records []expr.Eval // by part
	names   []string
	merged  []byte

	editor *field.Editor // nil without EXCLUDE or REPLACE
	evals  []expr.Eval   // by path; nil to drop it
	values []field.Value // likewise, for the current record
	edited []byte
}

func (q *plan) newStar(item int, compile func(*syntax.Node) expr.Eval) *star {
	s, edits := new(star), q.Items[item].Edits
	if q.flattened {
		s.parts = q.starParts[item]
		s.records = each(s.parts, func(part starPart) expr.Eval { return compile(part.node()) })
	}
	if q.hasTimeWindow() && q.readsWindows { // the row has its own
		edits = append(slices.Clip(edits), syntax.Item{Alias: windowStart}, syntax.Item{Alias: windowEnd})
	}
	if len(edits) == 0 {
		return s
	}
	paths := make([]field.Path, len(edits))
	s.values, s.evals = make([]field.Value, len(edits)), make([]expr.Eval, len(edits))
	for i, edit := range edits {
		if paths[i], _ = field.Parse(edit.Alias); edit.Expr != nil { // the parser has checked it
			s.evals[i] = compile(edit.Expr)
		}
	}
	s.editor = field.NewEditor(paths...)
	return s
}

// of takes the record that the expressions are working on. The result is valid until the next call.
func (s *star) of(record []byte) []byte {
	if s.parts != nil {
		record = s.merge()
	}
	if s.editor == nil {
		return record
	}
	for i, eval := range s.evals {
		if eval != nil {
			s.values[i] = eval().AppendJSON(s.values[i][:0])
		}
	}
	s.edited = s.editor.Append(s.edited[:0], record, s.values)
	return s.edited
}

// merge puts the sides' fields into one record. A name that an earlier side has gets a number, as in id_1.
func (s *star) merge() []byte {
	s.merged, s.names = append(s.merged[:0], '{'), s.names[:0]
	for i, part := range s.parts {
		earlier, whole := len(s.names), s.records[i]()
		add := func(name string, value []byte) {
			if slices.ContainsFunc(part.without, func(shared string) bool { return strings.EqualFold(shared, name) }) {
				return
			}
			for base, n := name, 1; slices.Contains(s.names[:earlier], name); n++ {
				name = fmt.Sprint(base, "_", n)
			}
			if s.names = append(s.names, name); len(s.names) > 1 {
				s.merged = append(s.merged, ',')
			}
			s.merged = append(append(expr.OfText(name).AppendJSON(s.merged), ':'), value...)
		}
		switch {
		case part.name != "":
			add(part.name, whole.AppendJSON(nil))
		case whole.Kind == expr.Null:
			for _, name := range part.columns {
				add(name, []byte("null"))
			}
		default:
			for key, value := range whole.Raw().Members {
				add(expr.ParseJSON(key).Str, value)
			}
		}
	}
	s.merged = append(s.merged, '}')
	return s.merged
}
