package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidegate/tidegate/sinks/field"
	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

const maxUnnestedBytes = 256 << 20

var errUnnested = errors.New("unnest made over 256 MiB of one record; select fewer of the record's other fields, and not the array itself")

// unnestPlan repeats a row for each element of some arrays, which go side by side.
type unnestPlan struct {
	arrays     []*syntax.Node
	labels     []string
	keepsEmpty bool
}

// takeUnnests turns each unnest in the select list into a field. It returns what brings those about, or nil.
func (q *plan) takeUnnests() *unnestPlan {
	u := new(unnestPlan)
	for _, root := range q.roots()[1:] { // WHERE comes before them
		*root = replaced(*root, func(n *syntax.Node) *syntax.Node {
			if n.Kind != syntax.Call || n.Name != "unnest" || len(n.Args) != 1 {
				return nil
			}
			i := slices.IndexFunc(u.arrays, func(array *syntax.Node) bool { return identity(array) == identity(n.Args[0]) })
			if i < 0 {
				i, u.arrays, u.labels = len(u.arrays), append(u.arrays, n.Args[0]), append(u.labels, fmt.Sprint("e", len(u.arrays)))
			}
			return &syntax.Node{Kind: syntax.Field, Name: n.String(), Column: u.labels[i], Pos: n.Pos}
		})
	}
	if len(u.arrays) == 0 {
		return nil
	}
	return u
}

func (u *unnestPlan) usesTime() bool { return false }

func (u *unnestPlan) describe() (what, state string) {
	return "unnest " + strings.Join(each(u.arrays, (*syntax.Node).String), ", "), ""
}

func (u *unnestPlan) start(n *node) operator {
	return &unnester{unnestPlan: u, node: n, elements: make([][]field.Value, len(u.arrays))}
}

type unnester struct {
	*unnestPlan
	node     *node
	elements [][]field.Value
}

func (u *unnester) take(_ int, in *picked, from, to int) {
	n := u.node
	for i := from; i < to && n.running(); i++ {
		if in.verdicts[i] != passed {
			continue
		}
		at, values, rows := in.stamps[i], in.valuesOf(i), 0
		if at.weight *= in.weight; u.keepsEmpty {
			rows = 1
		}
		for k, array := range values {
			u.elements[k] = slices.AppendSeq(u.elements[k][:0], array.Elements)
			rows = max(rows, len(u.elements[k]))
		}
		members := in.membersOf(i, n.ports[0].scan)
		if n.job.live && rows*len(members) > maxUnnestedBytes {
			n.job.fail(errUnnested)
		}
		for row := 0; row < rows && n.running(); row++ {
			n.lines = append(append(n.lines, '{'), members...)
			for k, elements := range u.elements {
				if row < len(elements) {
					n.lines = append(append(append(joined(n.lines, `"`), u.labels[k]...), `":`...), elements[row]...)
				}
			}
			n.lines = append(n.lines, '}')
			n.emit(at, false)
		}
	}
}

func (*unnester) advance(int64)                           {}
func (*unnester) due(bool) int64                          { return never }
func (*unnester) end(int)                                 {}
func (*unnester) hasPassed(int64, int64) (some, all bool) { return false, false }
func (*unnester) lose(loss, int64)                        {}
func (*unnester) save() savedStage                        { return savedStage{} }
func (*unnester) restore(*savedStage) (func(), error)     { return func() {}, nil }
