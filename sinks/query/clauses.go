package query

import (
	"errors"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// Filter is a condition, as after WHERE, on its own. It is not safe for concurrent use.
type Filter struct{ runner *runner }

// NewFilter compiles a condition. timeUnit is that of numbers which it uses as dates; seconds if empty.
func NewFilter(condition, timeUnit string) (*Filter, error) {
	r, err := compileClause("SELECT * FROM events WHERE\n"+condition, timeUnit)
	if err != nil {
		return nil, err
	}
	return &Filter{r}, nil
}

// Holds reports whether the condition is true of a record.
func (f *Filter) Holds(record []byte) bool {
	f.runner.output.Load(record)
	return f.runner.where()
}

// CheckFields fails if the condition names a field that has been in no record so far.
func (f *Filter) CheckFields() error { return f.runner.output.Unseen(f.runner.slots) }

// Projection is a select list on its own. It is not safe for concurrent use.
type Projection struct{ runner *runner }

// NewProjection compiles what would stand between SELECT and FROM. timeUnit is as for [NewFilter].
func NewProjection(list, timeUnit string) (*Projection, error) {
	r, err := compileClause("SELECT "+list+"\nFROM events", timeUnit)
	if err != nil {
		return nil, err
	}
	return &Projection{r}, nil
}

// Append adds to dst what the list makes of a record, and a newline.
func (p *Projection) Append(dst, record []byte) []byte {
	p.runner.output.Load(record)
	return append(append(append(dst, '{'), p.runner.render()...), "}\n"...)
}

func compileClause(sql, timeUnit string) (*runner, error) {
	parsed, err := Parse(sql)
	if err != nil {
		return nil, err
	}
	q := parsed.plan
	if !q.emitsAtOnce() || q.Limit >= 0 || q.Offset > 0 || q.SamplePercent > 0 || q.Until != nil {
		return nil, errors.New("it works on each record by itself, so it takes no aggregate and no further clause; for those, use a query")
	}
	r, row := newRunner("", q, nil), expr.NewRow()
	row.TimeUnit = timeUnit
	return r, r.bind(row)
}
