package query

import (
	"errors"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// Filters are conditions, as after WHERE, on their own. They share one pass over each record. They are not safe for concurrent use.
type Filters struct {
	row     *expr.Row
	runners []*runner
	holds   []bool
}

// NewFilters returns an empty set. timeUnit is that of numbers which are used as dates; seconds if empty.
func NewFilters(timeUnit string) *Filters { return &Filters{row: newRow(timeUnit)} }

// Add compiles one more condition.
func (f *Filters) Add(condition string) error {
	r, err := compileClause("SELECT * FROM events WHERE\n"+condition, f.row)
	if err == nil {
		f.runners, f.holds = append(f.runners, r), append(f.holds, false)
	}
	return err
}

// Judge says of each condition whether it is true of a record. The next call reuses the slice.
func (f *Filters) Judge(record []byte) []bool {
	f.row.Load(record)
	for i, r := range f.runners {
		f.holds[i] = r.where()
	}
	return f.holds
}

// CheckFields fails if the i-th condition names a field that has been in no record so far.
func (f *Filters) CheckFields(i int) error { return f.row.Unseen(f.runners[i].slots) }

// Projection is a select list on its own. It is not safe for concurrent use.
type Projection struct{ runner *runner }

// NewProjection compiles what would stand between SELECT and FROM. timeUnit is as for [NewFilters].
func NewProjection(list, timeUnit string) (*Projection, error) {
	r, err := compileClause("SELECT "+list+"\nFROM events", newRow(timeUnit))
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

func newRow(timeUnit string) *expr.Row {
	row := expr.NewRow()
	row.TimeUnit = timeUnit
	return row
}

func compileClause(sql string, row *expr.Row) (*runner, error) {
	parsed, err := Parse(sql)
	if err != nil {
		return nil, err
	}
	q := parsed.plan
	if !q.emitsAtOnce() || q.Limit >= 0 || q.Offset > 0 || q.SamplePercent > 0 || q.Until != nil {
		return nil, errors.New("it works on each record by itself, so it takes no aggregate and no further clause; for those, use a query")
	}
	r := newRunner("", q, nil)
	return r, r.bind(row)
}
