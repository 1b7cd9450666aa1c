package expr

import (
	"bytes"
	"cmp"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// Eval computes an expression for the current record.
type Eval func() Value

// Resolver is asked first for every node. It returns nil, nil to have it compiled as usual.
type Resolver func(n *syntax.Node) (Eval, error)

// Compiler compiles the expressions of one query against a row, in which it registers their fields.
type Compiler struct {
	Query      *syntax.Select
	Row        *Row
	Resolve    Resolver // may be nil
	Mismatches *Mismatches

	patternSize int // of the regular expressions so far
}

// Compile returns the evaluator of n.
func (c *Compiler) Compile(n *syntax.Node) (Eval, error) {
	t, err := c.compile(n)
	return t.eval, err
}

// Output is Compile for a value that is only written out. It spares parsing a field that would be written as it stands.
func (c *Compiler) Output(n *syntax.Node) (Eval, error) {
	t, err := c.compile(n)
	if err != nil || !t.isField {
		return t.eval, err
	}
	row := c.Row
	return func() Value {
		if raw := row.Raw(t.slot); isCanonical(raw) {
			return Value{Kind: JSON, Str: view(raw)}
		}
		return *row.cell(t.slot)
	}, nil
}

func isCanonical(raw []byte) bool {
	if len(raw) > 0 && raw[0] == '"' {
		return bytes.IndexByte(raw, '\\') < 0
	}
	for _, c := range raw {
		if c-'0' > 9 {
			return false
		}
	}
	return len(raw) > 0
}

// Raw gives a field as it is written, as JSON.
func (c *Compiler) Raw(n *syntax.Node) (Eval, error) {
	t, err := c.compile(n)
	row := c.Row
	return func() Value {
		if raw := row.Raw(t.slot); raw != nil {
			return Value{Kind: JSON, Str: view(raw)}
		}
		return Value{}
	}, err
}

// Filter returns whether n is true.
func (c *Compiler) Filter(n *syntax.Node) (func() bool, error) {
	t, err := c.compile(n)
	if err != nil {
		return nil, err
	}
	return c.asTruth(t).filter(), nil
}

// term is a compiled node, with what its parent needs to know to take a short cut.
type term struct {
	node                *syntax.Node
	eval                Eval
	isTrue              func() bool   // may be nil
	moment              func() moment // if the term is a time, which need not be written and read again
	isField, isConstant bool
	readsAsText         bool // it is compared with words
	slot                int
}

func (t term) filter() func() bool {
	if t.isTrue != nil {
		return t.isTrue
	}
	eval := t.eval
	return func() bool { return eval().IsTrue() }
}

func (c *Compiler) compile(n *syntax.Node) (term, error) {
	t, err := c.build(n)
	t.node = n
	return t, err
}

func (c *Compiler) build(n *syntax.Node) (term, error) {
	if c.Resolve != nil {
		if eval, err := c.Resolve(n); eval != nil || err != nil {
			return term{eval: eval}, err
		}
	}
	switch n.Kind {
	case syntax.Literal:
		v := literal(n)
		return term{eval: func() Value { return v }, isConstant: true}, nil
	case syntax.Field:
		row := c.Row
		slot, err := row.Slot(cmp.Or(n.Column, n.Name))
		if err != nil {
			return term{}, c.Query.Errorf(n.Pos, "%w", err)
		}
		return term{eval: func() Value { return *row.cell(slot) }, isField: true, slot: slot}, nil
	case syntax.Call:
		if build := timeFunctions[n.Name]; build != nil {
			return build(c, n)
		}
		eval, err := c.call(n)
		return term{eval: eval}, err
	default:
		switch {
		case n.Over != nil:
			return term{}, c.Query.Errorf(n.Pos, "OVER can stand only in SELECT, QUALIFY and ORDER BY, outside aggregates and other OVERs; to filter by it, use QUALIFY")
		case n.IsInterval():
			return term{}, c.Query.Errorf(n.Pos, "an INTERVAL is added to a time or taken from one; for the span between two times, use date_diff")
		case (n.Name == "+" || n.Name == "-") && len(n.Args) == 2 && (n.Args[1].IsInterval() || n.Name == "+" && n.Args[0].IsInterval()):
			return c.shift(n)
		case n.Name == ".":
			return c.member(n)
		}
		args, err := c.arguments(n)
		if err != nil {
			return term{}, err
		}
		if n.Name == "LIKE" || n.Name == "ILIKE" {
			c.coerce(args, "t")
			eval, err := c.like(n, args)
			return term{eval: eval}, err
		}
		return c.operator(n, args), nil
	}
}

func (c *Compiler) arguments(n *syntax.Node) (args []term, err error) {
	args = make([]term, len(n.Args))
	for i, arg := range n.Args {
		if args[i], err = c.compile(arg); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func literal(n *syntax.Node) Value {
	switch n.Type {
	case syntax.Boolean:
		return OfBool(n.Name == "TRUE")
	case syntax.Integer, syntax.Double:
		return parseNumber(n.Name)
	case syntax.Text:
		return OfText(n.Name)
	default:
		return Value{}
	}
}

func (c *Compiler) operator(n *syntax.Node, args []term) term {
	if comparisons[n.Name] != 0 || n.Name == "BETWEEN" || n.Name == "IN" || n.Name == "IS DISTINCT FROM" {
		c.asInstants(args)
	}
	if n.Name == "=" || n.Name == "<>" || n.Name == "IN" || n.Name == "IS DISTINCT FROM" {
		c.againstWords(args)
	}
	c.coerce(args, operandTypes[n.Name])
	if n.Name == "||" {
		c.meter(args, copyingSteps)
	}
	if accepted, ok := comparisons[n.Name]; ok {
		return c.comparison(accepted, args[0], args[1])
	}
	if apply, ok := binaryOperators[n.Name]; ok && len(args) == 2 {
		a, b := args[0].eval, args[1].eval
		return term{eval: func() Value { return apply(a(), b()) }}
	}
	var apply func(Value) Value
	switch n.Name {
	case "AND":
		return and(args)
	case "OR":
		return or(args)
	case "BETWEEN":
		return term{eval: c.between(args[0], args[1], args[2])}
	case "IN":
		return term{eval: c.in(args[0], args[1:])}
	case "CASE":
		return term{eval: c.searchedCase(args)}
	case "CASE OF":
		return term{eval: c.simpleCase(args[0], args[1:])}
	case "CAST":
		if n.Type == syntax.Text {
			return c.asText(args[0])
		}
		apply = casts[n.Type]
		if n.Type == syntax.Integer && args[0].isConstant {
			// A literal such as 2.5 is a decimal, whose half rounds away from zero.
			apply = func(v Value) Value { return toInteger(round(v.Number(), OfInt(0))) }
		}
		return c.converted(args[0], castNames[n.Type], apply)
	default:
		apply = unaryOperators[n.Name]
	}
	operand := args[0].eval
	return term{eval: func() Value { return apply(operand()) }}
}

// operandTypes are for [Compiler.coerce].
var operandTypes = map[string]string{
	"+": "n", "-": "n", "*": "n", "/": "n", "//": "n", "%": "n", "AND": "b", "OR": "b", "NOT": "b", "IS TRUE": "b", "IS FALSE": "b", "||": "t", "[]": "-w",
}

var castNames = [...]string{syntax.Boolean: "true or false", syntax.Integer: "a whole number", syntax.Double: "a number"}

var unaryOperators = map[string]func(Value) Value{
	"-":        negate,
	"NOT":      not,
	"IS NULL":  func(v Value) Value { return OfBool(v.Kind == Null) },
	"IS TRUE":  func(v Value) Value { return OfBool(v.IsTrue()) },
	"IS FALSE": func(v Value) Value { return OfBool(v.isFalse()) },
}

var binaryOperators = map[string]func(a, b Value) Value{
	"+": add, "-": subtract, "*": multiply, "/": divide, "//": quotient, "%": remainder, "||": join, "[]": element,
	"IS DISTINCT FROM": func(a, b Value) Value {
		return OfBool(relate(a, b) != equal && (a.Kind != Null || b.Kind != Null))
	},
}
