package query

import (
	"errors"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// Filters are conditions, as after WHERE, on their own. They share one pass over each record. They are not safe for concurrent use.
type Filters struct {
	row        *expr.Row
	conditions []func() bool
	slots      [][]int
	holds      []bool
}

// NewFilters returns an empty set. timeUnit is that of numbers which are used as dates; seconds if empty.
func NewFilters(timeUnit string) *Filters { return &Filters{row: expr.NewRow(timeUnit)} }

// LimitWork comes before Add. It gives each record the work that a live query may take; past that, text functions give NULL.
func (f *Filters) LimitWork() { f.row.MaxWork = maxWork }

// Add compiles one more condition.
func (f *Filters) Add(condition string) error {
	q, err := planClause("SELECT * FROM events WHERE\n" + condition)
	if err != nil {
		return err
	}
	holds, err := recordCompiler(q.Select, f.row, new(expr.Mismatches)).Filter(q.Where)
	slots := each(q.scan().fields(), func(path string) int {
		slot, _ := f.row.Slot(path) // the planner has checked it
		return slot
	})
	f.conditions, f.slots, f.holds = append(f.conditions, holds), append(f.slots, slots), append(f.holds, false)
	return err
}

// Judge says of each condition whether it is true of a record. The next call reuses the slice.
func (f *Filters) Judge(record []byte) []bool {
	f.row.Load(record)
	for i, holds := range f.conditions {
		f.holds[i] = holds()
	}
	return f.holds
}

// CheckFields fails if the i-th condition names a field that has been in no record so far.
func (f *Filters) CheckFields(i int) error { return f.row.Unseen(f.slots[i]) }

// Projection is a select list on its own. It is not safe for concurrent use.
type Projection struct {
	rendering *rendering
	evals     []expr.Eval
}

// NewProjection compiles what would stand between SELECT and FROM. timeUnit is as for [NewFilters].
func NewProjection(list, timeUnit string) (*Projection, error) {
	q, err := planClause("SELECT " + list + "\nFROM events")
	if err != nil {
		return nil, err
	}
	r, _ := newRendering(q, timeUnit, 0, nil) // the planner has checked it
	c := recordCompiler(q.Select, r.output, new(expr.Mismatches))
	p := &Projection{r, each(q.scan().values, func(v scanValue) expr.Eval { return r.check(v.compile(c)) })}
	r.values = make([]expr.Value, len(p.evals))
	return p, nil
}

// Append adds to dst what the list makes of a record, and a newline.
func (p *Projection) Append(dst, record []byte) []byte {
	r := p.rendering
	r.output.Load(record)
	for i, eval := range p.evals {
		r.values[i] = eval()
	}
	r.record = record
	return append(r.render(append(dst, '{'), func([]byte) bool { return true }), "}\n"...)
}

func planClause(sql string) (*plan, error) {
	draft, err := planQuery(sql, nil)
	if err != nil {
		return nil, err
	}
	if q := draft.top; len(draft.stages) > 1 || !q.emitsAtOnce() || q.Limit >= 0 || q.Offset > 0 || q.SamplePercent > 0 || q.Until != nil {
		return nil, errors.New("it works on each record by itself, so it takes no aggregate and no further clause; for those, use a query")
	}
	return draft.top, nil
}
