package query

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// MaxTextBytes is the longest that a query's SQL can be: 64 KiB.
const MaxTextBytes = syntax.MaxTextBytes

// ErrTooLong is the error for longer SQL.
var ErrTooLong = errors.New("the query is over 64 KiB; shorten it")

// Query is checked SQL. It never changes, so it can run in several engines.
type Query struct{ plan *plan }

// Parse reads a SELECT. An error shows where it is wrong.
func Parse(sql string) (*Query, error) {
	if len(sql) > MaxTextBytes {
		return nil, ErrTooLong
	}
	parsed, err := syntax.Parse(sql)
	if err != nil {
		return nil, err
	}
	q := &plan{Select: parsed, sql: sql}
	for _, step := range []func() error{q.resolveNames, q.findAggregates, q.checkClauses} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	q.nameColumns()
	if err := newRunner("", q, nil).bind(expr.NewRow()); err != nil {
		return nil, err
	}
	return &Query{q}, nil
}

// Stream is the name after FROM, in lower case.
func (q *Query) Stream() string { return q.plan.From }

// CheckStream fails unless that is one of known.
func (q *Query) CheckStream(known ...string) error {
	if slices.Contains(known, q.plan.From) {
		return nil
	}
	return q.plan.Errorf(q.plan.FromPos, "there is no stream %.40q; write FROM %s", q.plan.From, strings.Join(known, ", or FROM "))
}

// UsesTime reports whether the query needs each record's time.
func (q *Query) UsesTime() bool { return q.plan.usesTime() }

// DependsOnOrder reports whether the order of the records decides which are in a window.
func (q *Query) DependsOnOrder() bool { return q.UsesTime() || q.plan.Window.Kind == syntax.Rows }

// Span is the times of the records that the query looks at, without to itself. A zero time is an open end.
func (q *Query) Span() (from, to time.Time) { return q.plan.span() }

// Columns are the names that every row has, or nil if the query selects *.
func (q *Query) Columns() []string {
	switch {
	case q.plan.selectsAll():
		return nil
	case q.plan.hasTimeWindow():
		return append([]string{windowStart, windowEnd}, q.plan.names...)
	}
	return slices.Clone(q.plan.names)
}
