package query

import (
	"math"
	"slices"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// keyTable finds a record's groups with one look-up, for all queries that group by the same expressions.
type keyTable struct {
	evals  []expr.Eval
	byText map[string]*key
	users  []*runner // by slot; nil where one has left

	current *key
	stamp   uint64 // of the record that current belongs to
	scratch []byte
}

type key struct {
	text   string
	values []expr.Value
	groups []*group // by slot
	users  int
}

// adopt makes g the key's group for the query in slot.
func (k *key) adopt(slot int, g *group) {
	k.groups = append(k.groups, make([]*group, max(slot+1-len(k.groups), 0))...)
	g.key, k.groups[slot], k.users = k, g, k.users+1
}

func (t *keyTable) join(r *runner) (slot int) {
	if slot = slices.Index(t.users, nil); slot < 0 {
		slot, t.users = len(t.users), append(t.users, nil)
	}
	t.users[slot] = r
	return slot
}

func appendKey(dst []byte, evals []expr.Eval) []byte {
	for _, eval := range evals {
		dst = eval().AppendKey(dst)
	}
	return dst
}

func (t *keyTable) keyOf(stamp uint64) *key {
	if t.current != nil && (t.stamp == stamp || len(t.evals) == 0) {
		return t.current
	}
	t.scratch = appendKey(t.scratch[:0], t.evals)
	if t.current, t.stamp = t.byText[string(t.scratch)], stamp; t.current == nil {
		t.current = &key{text: string(t.scratch), values: make([]expr.Value, len(t.evals))}
		for i, eval := range t.evals {
			t.current.values[i] = eval().Clone()
		}
		t.byText[t.current.text] = t.current
	}
	return t.current
}

// groupOf is the current record's group, which it starts in s if need be.
func (r *runner) groupOf(s *scope, stamp uint64) *group {
	k := r.table.keyOf(stamp)
	if r.slot < len(k.groups) && k.groups[r.slot] != nil {
		return k.groups[r.slot]
	}
	g := r.newGroup()
	k.adopt(r.slot, g)
	s.groups, r.groups, r.bytes = append(s.groups, g), r.groups+1, r.bytes+r.bytesOf(g)
	return g
}

func (r *runner) bytesOf(g *group) int {
	return groupBytes + 2*len(g.key.text) + len(r.aggregates)*cellBytes
}

// expireGroups drops the panes before first, and the groups that this leaves empty.
func (r *runner) expireGroups(s *scope, first int64) {
	s.groups = slices.DeleteFunc(s.groups, func(g *group) bool {
		if r.expireGroup(g, first); len(g.panes) > 0 {
			return false
		}
		r.groups, r.bytes, g.key.groups[r.slot] = r.groups-1, r.bytes-r.bytesOf(g), nil
		if g.key.users--; g.key.users == 0 {
			delete(r.table.byText, g.key.text)
			r.table.current = nil
		}
		return true
	})
}

// leaveTable frees the runner's groups and its slot.
func (r *runner) leaveTable() {
	if r.table == nil {
		return
	}
	for _, s := range r.scopes {
		r.expireGroups(s, math.MaxInt64)
	}
	r.table.users[r.slot] = nil
}
