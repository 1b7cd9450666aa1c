package syntax

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

var (
	operatorAliases = map[string]string{"==": "=", "!=": "<>"}
	typesByName     = map[string]Type{
		"BOOLEAN": Boolean, "BOOL": Boolean,
		"BIGINT": Integer, "INTEGER": Integer, "INT": Integer, "INT8": Integer, "INT64": Integer, "LONG": Integer,
		"DOUBLE": Double, "FLOAT": Double, "FLOAT8": Double, "REAL": Double,
		"VARCHAR": Text, "TEXT": Text, "STRING": Text,
	}
)

func each[Rule any](rules []Rule, lower func(Rule) *Node) (nodes []*Node) {
	for _, r := range rules {
		nodes = append(nodes, lower(r))
	}
	return nodes
}

func (l *lowering) node(kind Kind, pos Pos, name string, args ...*Node) *Node {
	n := &Node{Kind: kind, Name: name, Args: args, Pos: pos}
	for _, arg := range args {
		n.height = max(n.height, arg.height+1)
	}
	if n.height > maxHeight {
		l.failf(lexer.Position{Offset: int(pos)}, "the expression is more than %d operations deep; simplify it", maxHeight)
	}
	return n
}

// operator is placed at its first operand.
func (l *lowering) operator(name string, args ...*Node) *Node {
	return l.node(Operator, args[0].Pos, name, args...)
}

func (l *lowering) or(r *orRule) *Node {
	if r == nil {
		return nil
	}
	return l.chain("OR", each(r.Terms, l.and))
}

func (l *lowering) and(r *andRule) *Node { return l.chain("AND", each(r.Terms, l.not)) }

func (l *lowering) chain(name string, terms []*Node) *Node {
	if len(terms) == 1 {
		return terms[0]
	}
	var flat []*Node
	for _, term := range terms {
		if term.Kind == Operator && term.Name == name {
			flat = append(flat, term.Args...)
		} else {
			flat = append(flat, term)
		}
	}
	return l.operator(name, flat...)
}

func (l *lowering) not(r *notRule) *Node {
	n := l.arithmetic(r.Left)
	for _, test := range r.Tests {
		if n = l.test(n, test); test.IsNot || test.NotMatch != nil {
			n = l.operator("NOT", n)
		}
	}
	for range r.Nots {
		n = l.node(Operator, Pos(r.Pos.Offset), "NOT", n)
	}
	return n
}

func (l *lowering) test(left *Node, r *testRule) *Node {
	switch match := cmp.Or(r.Match, r.NotMatch); {
	case r.Right != nil:
		return l.comparison(cmp.Or(operatorAliases[r.Comparison], r.Comparison), left, l.arithmetic(r.Right))
	case r.Other != nil:
		return l.operator("IS DISTINCT FROM", left, l.arithmetic(r.Other))
	case match == nil:
		return l.operator("IS "+strings.ToUpper(r.Is), left)
	case match.In != nil:
		return l.operator("IN", slices.Insert(each(match.In, l.or), 0, left)...)
	case match.Between != nil:
		return l.operator("BETWEEN", slices.Insert(each(match.Between, l.arithmetic), 0, left)...)
	default:
		return l.operator(strings.ToUpper(match.Like), slices.Insert(each(match.Pattern, l.arithmetic), 0, left)...)
	}
}

func (l *lowering) arithmetic(r *arithmeticRule) *Node {
	n, _ := l.climb(l.signed(r.First), r.Rest, concatLevel)
	return n
}

// climb applies to left the leading steps that bind at least as tightly as level, and returns the others.
func (l *lowering) climb(left *Node, steps []*stepRule, level int) (*Node, []*stepRule) {
	for len(steps) > 0 && levels[steps[0].Operator] >= level {
		name := steps[0].Operator
		right, rest := l.climb(l.signed(steps[0].Operand), steps[1:], levels[name]+1)
		left, steps = l.operator(name, left, right), rest
	}
	return left, steps
}

func (l *lowering) signed(r *signedRule) *Node {
	n := l.atom(r.Atom)
	for _, suffix := range r.Suffixes {
		switch {
		case suffix.Cast != nil:
			n = l.cast(n, suffix.Cast)
		case suffix.Index != nil:
			n = l.operator("[]", n, l.or(suffix.Index))
		case suffix.Zone != nil:
			n = l.node(Call, n.Pos, "timezone", l.atom(suffix.Zone), n)
		default:
			n = l.operator(".", n, &Node{Type: Text, Name: unquotePath(suffix.Member)})
		}
	}
	for _, sign := range r.Signs {
		switch {
		case sign == "+":
		case n.Kind != Literal || n.Type != Integer && n.Type != Double || n.Name[0] == '-':
			n = l.node(Operator, Pos(r.Pos.Offset), "-", n)
		case n.Name != "0":
			n.Name, n.Pos = "-"+n.Name, Pos(r.Pos.Offset)
		}
	}
	return n
}

func (l *lowering) cast(operand *Node, to *typeRule) *Node {
	n := l.operator("CAST", operand)
	if n.Type = typesByName[strings.ToUpper(to.Name)]; n.Type == Null {
		l.failf(to.Pos, "there is no type %.40q; use BIGINT, DOUBLE, VARCHAR or BOOLEAN", to.Name)
	}
	return n
}

func (l *lowering) atom(r *atomRule) *Node {
	pos := Pos(r.Pos.Offset)
	switch {
	case r.Number != "":
		return l.number(r)
	case r.String != "":
		return &Node{Type: Text, Name: unquote(r.String), Pos: pos}
	case strings.EqualFold(r.Constant, "NULL"):
		return &Node{Name: "NULL", Pos: pos}
	case r.Constant != "":
		return &Node{Type: Boolean, Name: strings.ToUpper(r.Constant), Pos: pos}
	case r.Inner != nil:
		return l.or(r.Inner)
	case r.Case != nil:
		var args []*Node
		for _, branch := range r.Case.Branches {
			args = append(args, l.or(branch.When), l.or(branch.Then))
		}
		args = append(args, cmp.Or(l.or(r.Case.Else), &Node{Name: "NULL", Pos: pos}))
		if r.Case.Subject != nil {
			return l.node(Operator, pos, "CASE OF", slices.Insert(args, 0, l.or(r.Case.Subject))...)
		}
		return l.node(Operator, pos, "CASE", args...)
	case r.Interval != nil:
		return l.interval(r.Interval)
	case r.Call != nil && r.Call.Over != nil:
		return l.over(l.call(r), r.Call.Over)
	case r.Call != nil:
		return l.call(r)
	}
	return l.node(Field, pos, unquotePath(r.Name))
}

func (l *lowering) number(r *atomRule) *Node {
	text := strings.ReplaceAll(r.Number, "_", "")
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		l.failf(r.Pos, "the number is too large")
	}
	if !strings.ContainsAny(text, ".eE") {
		return &Node{Type: Integer, Name: cmp.Or(strings.TrimLeft(text, "0"), "0"), Pos: Pos(r.Pos.Offset)}
	}
	if text = strconv.FormatFloat(x, 'g', -1, 64); !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return &Node{Type: Double, Name: text, Pos: Pos(r.Pos.Offset)}
}

func (l *lowering) call(r *atomRule) *Node {
	name, call := strings.ToLower(r.Name), r.Call
	pos, args := Pos(r.Pos.Offset), each(call.Args, l.or)
	if order := call.OrderBy; order != nil {
		if name != "first" && name != "last" || len(args) != 1 {
			l.failf(r.Pos, "only first and last take ORDER BY, as in first(x ORDER BY ts)")
		}
		if args = append(args, l.or(order.Expr)); order.Desc {
			name = map[string]string{"first": "last", "last": "first"}[name]
		}
	}
	if call.Filter != nil && (name == "first" || name == "last") && len(args) > 0 { // these keep a NULL, but pass over a row with no place
		place := append(args, &Node{Type: Integer, Name: "0", Pos: pos})[1]
		args = append(args[:1], l.node(Operator, pos, "CASE", l.or(call.Filter), place, &Node{Name: "NULL", Pos: pos}))
	} else if call.Filter != nil {
		if len(args) == 0 && name == "count" {
			args = []*Node{{Type: Integer, Name: "1", Pos: pos}}
		}
		if len(args) > 0 { // aggregates pass over NULL
			args[0] = l.node(Operator, pos, "CASE", l.or(call.Filter), args[0], &Node{Name: "NULL", Pos: pos})
		}
	}
	n := l.node(Call, pos, name, args...)
	n.Distinct, n.Star, n.Filtered = call.Distinct, call.Star && len(args) == 0, call.Filter != nil
	switch isCast := name == "cast" || name == "try_cast"; {
	case isCast && call.As != nil && len(n.Args) == 1 && !n.Distinct && !n.Filtered:
		return l.cast(n.Args[0], call.As)
	case isCast || call.As != nil:
		l.failf(r.Pos, "a conversion is written CAST(value AS type)")
	}
	return n
}
