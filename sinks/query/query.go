package query

import (
	"errors"
	"slices"
	"time"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// MaxTextBytes is the longest that a query's SQL can be: 64 KiB.
const MaxTextBytes = syntax.MaxTextBytes

// ErrTooLong is the error for longer SQL.
var ErrTooLong = errors.New("the query is over 64 KiB; shorten it")

// Query is checked SQL. It never changes, so it can run in several engines.
type Query struct {
	sql   string
	views map[string]string // the SQL of other queries that it may read, by name
	// draft is planned without knowing what the names in FROM stand for.
	draft *blueprint
}

// Parse reads a SELECT. An error shows where it is wrong.
func Parse(sql string) (*Query, error) {
	draft, err := planQuery(sql, nil)
	if err != nil {
		return nil, err
	}
	return &Query{sql: sql, draft: draft}, nil
}

// Reading is the query, able to read the rows of others. views has their SQL, by their names in lower case.
func (q *Query) Reading(views map[string]string) *Query { return &Query{q.sql, views, q.draft} }

// Sources are the names in FROM and JOIN that are not those of WITH, in lower case.
func (q *Query) Sources() []string { return slices.Clone(q.draft.sources) }

// Explains reports whether the SQL begins with EXPLAIN.
func (q *Query) Explains() bool { return q.draft.top.Explain }

// Span is the times of the records that the query looks at, without to itself. A zero time is an open end.
func (q *Query) Span() (from, to time.Time) {
	if len(q.draft.stages) > 1 {
		return from, to
	}
	return q.draft.top.span()
}

// Columns are the names that every row has, or nil if the query selects *.
func (q *Query) Columns() []string { return q.draft.top.columnNames() }
