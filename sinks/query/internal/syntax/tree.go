// Package syntax parses a continuous SQL query into a plain tree.
//
// Parsing never backtracks, and the length of a query and the depth of its tree
// are bounded, so callers may recurse over any tree that Parse returns.
package syntax

import (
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
// the ELSE; "CASE OF" has the value to compare before them.
type Node struct {
	Kind           Kind
	Name           string
	Args           []*Node
	Distinct, Star bool // count(DISTINCT x), count(*)
	Filtered       bool // it had a FILTER, which is now a CASE around its first argument
	Type           Type
	Pos            Pos

	height int
}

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
	Expr  *Node // nil for *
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
)

// Window is the clause in square brackets. What was not given is zero. The time of SINCE is in From.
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

// Select is a query.
type Select struct {
	Stream        Stream
	Distinct      bool
	Items         []Item
	From          string // in lower case
	FromPos       Pos
	Window        Window
	SamplePercent float64 // 0 for none
	Where, Having *Node
	GroupBy       []*Node
	Skyline       []Dimension
	OrderBy       []Order
	Limit         int // -1 for none
	Offset        int
	Until         *time.Time

	text string
}
