package query

import (
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// fieldOrAlias is the operator for a name that is a field if the records have one, and else an alias.
const fieldOrAlias = "FIELD OR ALIAS"

// resolveNames replaces aliases and column numbers by what they stand for. Where an alias has a field's name,
// the field comes first, except for a name that stands alone in ORDER BY or SKYLINE OF.
func (q *plan) resolveNames() (err error) {
	resolve := func(n **syntax.Node, choose chooser) {
		number, isNumber := (*n).Number()
		switch i := int(number) - 1; {
		case !isNumber:
			*n = q.withoutAliases(*n, choose)
		case float64(i+1) != number || i < 0 || i >= len(q.Items) || q.Items[i].Expr == nil:
			err = q.Errorf((*n).Pos, "there is no column %v; give a name, or a number from 1 to %d that is not *", number, len(q.Items))
		default:
			*n = q.Items[i].Expr
		}
	}
	fieldIfRead := q.fieldIfRead()
	for i := range q.GroupBy {
		resolve(&q.GroupBy[i], fieldIfRead)
	}
	grouped := q.Distinct || len(q.GroupBy) > 0 || slices.ContainsFunc(q.outputNodes(), hasAggregate)
	// Within OVER, a column may use the aliases of the others.
	inOver, plainItems := q.fieldIfGrouped, slices.DeleteFunc(slices.Collect(q.columns), func(item syntax.Item) bool { return hasOver(item.Expr) })
	if !grouped {
		inOver = fieldIfReadIn(append(each(plainItems, func(item syntax.Item) *syntax.Node { return item.Expr }), q.Where))
	}
	for i := range q.Items {
		q.Items[i].Expr = replaced(q.Items[i].Expr, func(n *syntax.Node) *syntax.Node {
			if n.Over == nil {
				return nil
			}
			return withoutAliases(n, plainItems, inOver)
		})
	}
	if q.Qualify != nil && grouped {
		q.Qualify = q.withoutAliases(q.Qualify, q.fieldIfGrouped)
	} else if q.Qualify != nil {
		q.Qualify = q.withoutAliases(q.Qualify, fieldIfPresent)
	}
	ordering := func(n **syntax.Node) {
		switch {
		case (*n).Kind == syntax.Field:
			resolve(n, func(_, alias *syntax.Node) *syntax.Node { return alias })
		case grouped:
			resolve(n, q.fieldIfGrouped)
		default:
			resolve(n, fieldIfPresent)
		}
	}
	for i := range q.OrderBy {
		ordering(&q.OrderBy[i].Expr)
	}
	for i := range q.Skyline {
		ordering(&q.Skyline[i].Expr)
	}
	if q.Having != nil {
		q.Having = q.withoutAliases(q.Having, q.fieldIfGrouped)
	}
	if q.hasTimeWindow() { // every row carries these anyway; they go last, since column numbers count them
		q.Items = slices.DeleteFunc(q.Items, func(item syntax.Item) bool { return item.Alias == "" && isWindowColumn(item.Expr) })
	}
	if err == nil && q.size() > maxNodes {
		err = q.Errorf(q.Window.Pos, "with its aliases written out, the query has over %d terms; simplify it", maxNodes)
	}
	return err
}

const maxNodes = 100_000

// size counts terms up to just past maxNodes, since aliases can multiply them.
func (q *plan) size() (nodes int) {
	for _, root := range slices.Concat(q.outputNodes(), q.GroupBy) {
		walk(root, func(*syntax.Node) bool {
			nodes++
			return nodes <= maxNodes
		})
	}
	return nodes
}

// columns yields the items that have an expression, those of REPLACE included.
func (q *plan) columns(yield func(syntax.Item) bool) {
	for _, item := range q.Items {
		if item.Expr != nil && !yield(item) {
			return
		}
		for _, edit := range item.Edits {
			if edit.Expr != nil && !yield(edit) {
				return
			}
		}
	}
}

// chooser decides what a name stands for that is also an alias.
type chooser func(field, alias *syntax.Node) *syntax.Node

func fieldIfPresent(field, alias *syntax.Node) *syntax.Node {
	return &syntax.Node{Kind: syntax.Operator, Name: fieldOrAlias, Args: []*syntax.Node{field, alias}, Pos: field.Pos}
}

// fieldIfRead takes a name for a field's if SELECT or WHERE reads one of that name.
func (q *plan) fieldIfRead() chooser {
	return fieldIfReadIn(append(each(slices.Collect(q.columns), func(item syntax.Item) *syntax.Node { return item.Expr }), q.Where))
}

func fieldIfReadIn(roots []*syntax.Node) chooser {
	read := map[string]bool{}
	note := func(n *syntax.Node) bool {
		read[strings.ToLower(n.Name)] = read[strings.ToLower(n.Name)] || n.Kind == syntax.Field
		return true
	}
	for _, root := range roots {
		walk(root, note)
	}
	return func(field, alias *syntax.Node) *syntax.Node {
		if read[strings.ToLower(field.Name)] {
			return field
		}
		return alias
	}
}

func (q *plan) fieldIfGrouped(field, alias *syntax.Node) *syntax.Node {
	isField := func(key *syntax.Node) bool {
		return key.Kind == syntax.Field && strings.EqualFold(key.Name, field.Name)
	}
	if slices.ContainsFunc(q.GroupBy, isField) || slices.ContainsFunc(q.Window.Partition, isField) {
		return field
	}
	return alias
}

func hasAggregate(n *syntax.Node) bool { return contains(n, isAggregate) }

func (q *plan) withoutAliases(n *syntax.Node, choose chooser) *syntax.Node {
	return withoutAliases(n, slices.Collect(q.columns), choose)
}

func withoutAliases(n *syntax.Node, columns []syntax.Item, choose chooser) *syntax.Node {
	for _, item := range columns {
		if n.Kind == syntax.Field && item.Alias != "" && strings.EqualFold(item.Alias, n.Name) {
			return choose(n, item.Expr)
		}
	}
	if len(n.Args) == 0 || isAggregate(n) {
		return n
	}
	resolved := *n
	resolved.Args = make([]*syntax.Node, len(n.Args))
	for i, arg := range n.Args {
		resolved.Args[i] = withoutAliases(arg, columns, choose)
	}
	return &resolved
}
