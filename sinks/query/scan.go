package query

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// scan is the work on an operator's input that needs no state, and so can run on any core.
type scan struct {
	query          *syntax.Select
	where          *syntax.Node
	key, partition []*syntax.Node // the partition is worked out also for rows that fail the filter
	joins          bool           // the key is a join's, which matches nothing if it has a NULL
	values         []scanValue
	carrier

	watched   []*syntax.Node // fields that are read later
	optional  []string       // fields that no record need have
	unchecked bool           // that goes for all
}

type scanValue struct {
	node *syntax.Node
	use  valueUse
}

type valueUse uint8

const (
	anyValue valueUse = iota
	numberValue
	extremeValue
	outputValue
)

func (v scanValue) compile(c *expr.Compiler) (expr.Eval, error) {
	return [...]func(*syntax.Node) (expr.Eval, error){c.Compile, c.Number, c.Extreme, c.Output}[v.use](v.node)
}

// carrier says what of a row goes on into a joined one.
type carrier struct {
	all     bool           // its members as they are, since it is a joined row itself
	carried []*syntax.Node // else these fields
	labels  []string
	whole   string // the label of the whole record, if that goes on
}

// appendMembers takes the compiled fields.
func (c *carrier) appendMembers(dst, record []byte, fields []expr.Eval) []byte {
	start := len(dst)
	for i, label := range c.labels {
		if v := fields[i](); v.Kind != expr.Null {
			dst = append(append(append(dst, label...), v.Str...), ',')
		}
	}
	if c.whole != "" {
		return append(append(dst, c.whole...), record...)
	}
	return dst[:max(len(dst)-1, start)]
}

// check compiles the scan, for its errors.
func (s *scan) check() error {
	sc := newScanner(&feed{})
	sc.compile(s)
	return sc.err
}

// fields are the paths that it reads, each once.
func (s *scan) fields() (paths []string) {
	seen := map[string]bool{}
	for _, root := range slices.Concat([]*syntax.Node{s.where}, s.key, s.partition, s.carried, each(s.values, func(v scanValue) *syntax.Node { return v.node }), s.watched) {
		walk(root, func(n *syntax.Node) bool {
			if n.Kind == syntax.Field && !seen[n.Name] {
				paths, seen[n.Name] = append(paths, n.Name), true
			}
			return n.Kind != syntax.Operator || n.Name != fieldOrAlias
		})
	}
	return paths
}

// identity is equal for expressions that always give the same.
func identity(nodes ...*syntax.Node) (text string) {
	for _, n := range nodes {
		text += fmt.Sprintf("%d%q", n.Kind, n)
	}
	return text
}

// forRecord refuses what has no meaning for a single record.
func forRecord(query *syntax.Select, row *expr.Row, c *expr.Compiler) expr.Resolver {
	return func(n *syntax.Node) (expr.Eval, error) {
		switch {
		case isAggregate(n):
			return nil, query.Errorf(n.Pos, "%s cannot stand in WHERE, GROUP BY or another aggregate; to filter groups, use HAVING", n.Name)
		case n.Kind != syntax.Operator || n.Name != fieldOrAlias:
			return nil, nil
		}
		ofAlias, err := c.Compile(n.Args[1])
		slot, pathErr := row.Slot(n.Args[0].Name)
		if pathErr != nil { // no field can have the name
			return ofAlias, err
		}
		ofField, fieldErr := c.Compile(n.Args[0])
		return func() expr.Value {
			if row.Seen(slot) {
				return ofField()
			}
			return ofAlias()
		}, cmp.Or(err, fieldErr)
	}
}

func recordCompiler(query *syntax.Select, row *expr.Row, mismatches *expr.Mismatches) *expr.Compiler {
	c := &expr.Compiler{Query: query, Row: row, Mismatches: mismatches}
	c.Resolve = forRecord(query, row, c)
	return c
}
