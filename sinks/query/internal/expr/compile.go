package expr

import (
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// Eval computes an expression for the current record.
type Eval func() Value

// Resolver is asked first for every node. It returns nil, nil to have it compiled as usual.
type Resolver func(n *syntax.Node) (Eval, error)

// Compile registers the fields of n in row, and returns its evaluator. resolve may be nil.
func Compile(s *syntax.Select, n *syntax.Node, row *Row, resolve Resolver) (Eval, error) {
	t, err := (&compiler{s, row, resolve}).compile(n)
	return t.eval, err
}

// CompileFilter is like Compile followed by IsTrue, but faster.
func CompileFilter(s *syntax.Select, n *syntax.Node, row *Row, resolve Resolver) (func() bool, error) {
	t, err := (&compiler{s, row, resolve}).compile(n)
	if err != nil {
		return nil, err
	}
	return t.filter(), nil
}

type compiler struct {
	query   *syntax.Select
	row     *Row
	resolve Resolver
}

// term is a compiled node, with what its parent needs to know to take a short cut.
type term struct {
	eval                Eval
	isTrue              func() bool // may be nil
	isField, isConstant bool
	slot                int
}

func (t term) filter() func() bool {
	if t.isTrue != nil {
		return t.isTrue
	}
	eval := t.eval
	return func() bool { return eval().IsTrue() }
}

func (c *compiler) compile(n *syntax.Node) (term, error) {
	if c.resolve != nil {
		if eval, err := c.resolve(n); eval != nil || err != nil {
			return term{eval: eval}, err
		}
	}
	switch n.Kind {
	case syntax.Literal:
		v := literal(n)
		return term{eval: func() Value { return v }, isConstant: true}, nil
	case syntax.Field:
		row := c.row
		slot, err := row.Slot(n.Name)
		if err != nil {
			return term{}, c.query.Errorf(n.Pos, "%w", err)
		}
		return term{eval: func() Value { return *row.cell(slot) }, isField: true, slot: slot}, nil
	case syntax.Call:
		eval, err := c.call(n)
		return term{eval: eval}, err
	default:
		args, err := c.arguments(n)
		if err != nil {
			return term{}, err
		}
		if n.Name == "LIKE" || n.Name == "ILIKE" {
			eval, err := c.like(n, args)
			return term{eval: eval}, err
		}
		return c.operator(n, args), nil
	}
}

func (c *compiler) arguments(n *syntax.Node) (args []term, err error) {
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

func (c *compiler) operator(n *syntax.Node, args []term) term {
	if comparisons[n.Name] != 0 || n.Name == "BETWEEN" || n.Name == "IN" || n.Name == "IS DISTINCT FROM" {
		c.asInstants(args)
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
		return term{eval: between(args[0].eval, args[1].eval, args[2].eval)}
	case "IN":
		return term{eval: in(args[0].eval, args[1:])}
	case "CASE":
		return term{eval: searchedCase(args)}
	case "CASE OF":
		return term{eval: simpleCase(args[0].eval, args[1:])}
	case "CAST":
		apply = casts[n.Type]
		if n.Type == syntax.Integer && args[0].isConstant {
			// A literal such as 2.5 is a decimal, whose half rounds away from zero.
			apply = func(v Value) Value { return toInteger(round(v, OfInt(0))) }
			if !args[0].eval().isNumber() {
				apply = toInteger
			}
		}
	default:
		apply = unaryOperators[n.Name]
	}
	operand := args[0].eval
	return term{eval: func() Value { return apply(operand()) }}
}

var unaryOperators = map[string]func(Value) Value{
	"-":        negate,
	"NOT":      not,
	"IS NULL":  func(v Value) Value { return OfBool(v.Kind == Null) },
	"IS TRUE":  func(v Value) Value { return OfBool(v.IsTrue()) },
	"IS FALSE": func(v Value) Value { return OfBool(v.isFalse()) },
}

var binaryOperators = map[string]func(a, b Value) Value{
	"+": add, "-": subtract, "*": multiply, "/": divide, "//": quotient, "%": remainder, "||": join,
	"IS DISTINCT FROM": func(a, b Value) Value {
		return OfBool(relate(a, b) != equal && (a.Kind != Null || b.Kind != Null))
	},
}
