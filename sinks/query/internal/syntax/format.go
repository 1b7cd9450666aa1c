package syntax

import (
	"strings"
)

// Levels of precedence, from the loosest.
const (
	orLevel = iota
	andLevel
	notLevel
	testLevel
	concatLevel
	sumLevel
	productLevel
	signLevel
	atomLevel
)

var (
	levels = map[string]int{
		"OR": orLevel, "AND": andLevel, "NOT": notLevel, "||": concatLevel, "+": sumLevel, "-": sumLevel,
		"*": productLevel, "/": productLevel, "//": productLevel, "%": productLevel,
		"CASE": atomLevel, "CASE OF": atomLevel, "CAST": atomLevel, "OVER": atomLevel, "INTERVAL": atomLevel, "[]": atomLevel, ".": atomLevel,
	}
	typeNames = [...]string{Boolean: "BOOLEAN", Integer: "BIGINT", Double: "DOUBLE", Text: "VARCHAR"}
	plainPath = lazyPattern(`^` + wordPattern + `(?:\.[\pL\pM\pN_$@]+)*$`)
)

// String is canonical SQL, equal for equal expressions, and the default name of
// a column. A field that stands alone is therefore not quoted.
func (n *Node) String() string {
	if n.Kind == Field {
		return n.Name
	}
	var f formatter
	f.node("", n, orLevel)
	return f.String()
}

func (n *Node) level() int {
	switch level, known := levels[n.Name]; {
	case n.Kind == Literal && n.Type != Text && strings.HasPrefix(n.Name, "-"),
		n.Kind == Operator && n.Name == "-" && len(n.Args) == 1:
		return signLevel
	case n.Kind != Operator:
		return atomLevel
	case known:
		return level
	}
	return testLevel
}

type formatter struct{ strings.Builder }

// node writes prefix and n, in parentheses if n binds more loosely than level.
func (f *formatter) node(prefix string, n *Node, level int) {
	f.WriteString(prefix)
	switch {
	case n.level() < level:
		f.node("(", n, orLevel)
		f.WriteString(")")
	case n.Kind == Literal && n.Type == Text:
		f.WriteString("'" + strings.ReplaceAll(n.Name, "'", "''") + "'")
	case n.Kind == Field && (!plainPath().MatchString(n.Name) || isReserved(n.Name)):
		f.WriteString(`"` + strings.ReplaceAll(n.Name, `"`, `""`) + `"`)
	case n.Kind == Call:
		f.WriteString(n.Name + "(")
		if n.Distinct {
			f.WriteString("DISTINCT ")
		}
		if n.Star {
			f.WriteString("*")
		}
		f.list(n.Args)
	case n.Over != nil:
		f.over(n)
	case n.Kind == Operator:
		f.operator(n)
	default:
		f.WriteString(n.Name)
	}
}

// list writes nodes and the closing parenthesis.
func (f *formatter) list(nodes []*Node) {
	separator := ""
	for _, n := range nodes {
		f.node(separator, n, orLevel)
		separator = ", "
	}
	f.WriteString(")")
}

func (f *formatter) operator(n *Node) {
	level, first, rest := n.level(), n.Args[0], n.Args[1:]
	switch {
	case n.Name == "NOT":
		f.node("NOT ", first, level)
	case level == signLevel:
		f.node("-", first, atomLevel)
	case n.Name == "[]":
		f.node("", first, atomLevel)
		f.node("[", rest[0], orLevel)
		f.WriteString("]")
	case n.Name == ".":
		f.node("", first, atomLevel)
		f.node(".", &Node{Kind: Field, Name: rest[0].Name}, atomLevel)
	case n.Name == "INTERVAL":
		if first.Kind == Literal && first.level() == atomLevel && first.Type != Text {
			f.WriteString("INTERVAL " + first.Name)
		} else {
			f.WriteString("INTERVAL (")
			f.list(n.Args[:1])
		}
		f.WriteString(" " + rest[0].Name)
	case n.Name == "CAST":
		f.node("CAST(", first, orLevel)
		f.WriteString(" AS " + typeNames[n.Type] + ")")
	case n.Name == "CASE":
		f.WriteString("CASE")
		f.branches(n.Args)
	case n.Name == "CASE OF":
		f.node("CASE ", first, orLevel)
		f.branches(rest)
	case n.Name == "IN":
		f.node("", first, level+1)
		f.WriteString(" IN (")
		f.list(rest)
	case level == testLevel:
		f.node("", first, level+1)
		f.WriteString(" " + n.Name)
		joints := [2]string{" ", " ESCAPE "}
		if n.Name == "BETWEEN" {
			joints[1] = " AND "
		}
		for i, arg := range rest {
			f.node(joints[i], arg, level+1)
		}
	default:
		f.node("", first, level)
		for _, arg := range rest {
			f.node(" "+n.Name+" ", arg, level+1)
		}
	}
}

func (f *formatter) branches(args []*Node) {
	for ; len(args) > 1; args = args[2:] {
		f.node(" WHEN ", args[0], orLevel)
		f.node(" THEN ", args[1], orLevel)
	}
	if otherwise := args[0]; otherwise.Kind != Literal || otherwise.Type != Null {
		f.node(" ELSE ", otherwise, orLevel)
	}
	f.WriteString(" END")
}
