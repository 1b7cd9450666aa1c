// Package syntax parses a continuous SQL query into a plain tree.
//
// Parsing never backtracks, and the length of a query and the depth of its tree
// are bounded, so callers may recurse over any tree that Parse returns.
package syntax

import (
	"math"
	"strconv"
	"time"
)

// Pos is an offset in the query's text, in bytes.
type Pos int

// Kind says what a Node is.
type Kind uint8

// The kinds of node. Operators are named in upper case: "+", "<>", "AND", "IN",
// "IS NULL", "CASE". A negated form, such as NOT IN, is "NOT" around the plain one.
const (
	Literal  Kind = iota // Name is its text, without quotes
	Field                // Name is the dotted path
	Call                 // of a function or an aggregate; Name is in lower case
	Operator             // "-" has one or two operands, "AND" and "OR" two or more
)

// Type is the type of a literal, or the one that a CAST leads to.
type Type uint8

// The types.
const (
	Null Type = iota
	Boolean
	Integer
	Double
	Text
)

// Node is an expression. The Args of "CASE" are pairs of WHEN and THEN, and then
// the ELSE; "CASE OF" has the value to compare before them. "INTERVAL" has a count and a unit, "[]" an array
// and an index, and "." an object and a name.
type Node struct {
	Kind           Kind
	Name           string
	Args           []*Node
	Distinct, Star bool // count(DISTINCT x), count(*)
	Filtered       bool // it had a FILTER, which is now a CASE around its first argument
	Type           Type
	Pos            Pos
	Over           *Over // of the operator "OVER"
	// Column, if set, is where a field is found, in place of its name. The planner sets it.
	Column string

	height int
}

// Over is a window function. Its node's Args are those of the function, then the keys of PARTITION BY, then those of ORDER BY.
type Over struct {
	Call                  Node // without Args
	Arguments, Partitions int
	Orders                []Order // without Expr
	// Frame is nil for the default: from the first row to the last peer of the current one.
	Frame *Frame
}

// Frame is the rows from From to To, counted from the current one. Unbounded stands for an open end.
type Frame struct{ From, To int }

// Unbounded is further than any row.
const Unbounded = math.MaxInt32

// Number is the value of a numeric literal.
func (n *Node) Number() (float64, bool) {
	if n.Kind != Literal || n.Type != Integer && n.Type != Double {
		return 0, false
	}
	x, err := strconv.ParseFloat(n.Name, 64)
	return x, err == nil
}

// Item is a column of the result.
type Item struct {
	Expr  *Node  // nil for *
	Of    string // the alias before .*
	Pos   Pos
	Alias string
	// Edits are what * does to fields: each names one by its Alias. Those of EXCLUDE have no Expr.
	Edits []Item
}

// Order is a key of ORDER BY. Nulls come last by default, in both directions.
type Order struct {
	Expr             *Node
	Desc, NullsFirst bool
}

// Dimension is a term of SKYLINE OF.
type Dimension struct {
	Expr *Node
	Max  bool
}

// WindowKind says which records a query covers.
type WindowKind uint8

// The kinds of window.
const (
	NoWindow WindowKind = iota
	Range
	Rows
	Since
	Snapshot
	Session
)

// Window is the clause in square brackets. What was not given is zero. The time of SINCE is in From, and the gap of SESSION in Range.
type Window struct {
	Kind            WindowKind
	Range, Slide    time.Duration
	Rows, SlideRows int
	Partition       []*Node
	From, To        time.Time
	Pos             Pos
}

// Stream says which rows of each result are emitted.
type Stream uint8

// All rows, those that entered the result, or those that left it.
const (
	Whole Stream = iota
	IStream
	DStream
)

// Source is a term of FROM: a name, a subquery, or the elements of an array.
type Source struct {
	Name   string // in lower case
	Query  *Select
	Unnest *Node
	Alias  string
	Column string // that names the element of Unnest
	Window Window
	Pos    Pos
}

// Join is a further source. One that follows a comma has no condition.
type Join struct {
	Source
	Left  bool
	On    *Node
	Using []string
}

// Common is a query that WITH names.
type Common struct {
	Name  string // in lower case
	Query *Select
}

// Select is a query.
type Select struct {
	Explain                bool
	With                   []Common
	Stream                 Stream
	Distinct               bool
	Items                  []Item
	From                   Source
	Joins                  []Join
	Window                 Window  // that of From
	SamplePercent          float64 // 0 for none
	Where, Having, Qualify *Node
	GroupBy                []*Node
	Skyline                []Dimension
	OrderBy                []Order
	Limit                  int // -1 for none
	Offset                 int
	Until                  *time.Time
	EmitEvery              time.Duration
	EmitEmpty              bool
	Pos                    Pos

	text string
}
