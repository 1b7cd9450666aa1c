package field

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// node is a name in a tree of paths. A Set has two trees: one of the names as
// they were written, and one with their letter case folded.
type node struct {
	children map[string]*node
	slots    []int // of the paths that end here, in the exact tree

	// The first value with this name in the record of that number, and how many there were.
	record            uint64
	start, end, count int
}

func (n *node) child(name []byte) *node {
	if n == nil {
		return nil
	}
	return n.children[string(name)]
}

func (n *node) add(name string) *node {
	if n.children[name] == nil {
		n.link(name, &node{})
	}
	return n.children[name]
}

func (n *node) link(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[name] = child
}

func nodeAt(nodes map[string]*node, path string) *node {
	if nodes[path] == nil {
		nodes[path] = &node{}
	}
	return nodes[path]
}

func folded(name string) string { return string(appendFolded(nil, []byte(name))) }

func (n *node) note(record uint64, start, end int) (first bool) {
	if n.record == record {
		n.count++
		return false
	}
	n.record, n.start, n.end, n.count = record, start, end, 1
	return true
}

func (n *node) countIn(record uint64) int {
	if n == nil || n.record != record {
		return 0
	}
	return n.count
}

// place is a position in both trees. exact is nil below a name in another case, and folded too off every path.
type place struct{ exact, folded *node }

func (p place) add(names ...string) place {
	for _, name := range names {
		p = place{p.exact.add(name), p.folded.add(folded(name))}
	}
	return p
}

func appendFolded(out, name []byte) []byte {
	for len(name) > 0 {
		c, size := name[0], 1
		switch {
		case c-'A' < 26:
			out = append(out, c+'a'-'A')
		case c < utf8.RuneSelf:
			out = append(out, c)
		default:
			var r rune
			r, size = utf8.DecodeRune(name)
			out = utf8.AppendRune(out, unicode.ToLower(unicode.ToUpper(r)))
		}
		name = name[size:]
	}
	return out
}

// guess remembers where a key led, since the next record most likely has the same key at the same rank.
type guess struct {
	head, mask uint64 // of the first eight bytes of text
	length     int
	from, to   place
	text       [72]byte // from the opening quote to the colon
}

func (g *guess) learn(text []byte, from, to place) {
	if len(text) > len(g.text) {
		return
	}
	g.length, g.from, g.to = copy(g.text[:], text), from, to
	g.mask = ^uint64(0) >> (64 - 8*min(g.length, 8))
	g.head = binary.LittleEndian.Uint64(g.text[:]) & g.mask
}

func (g *guess) begins(rest []byte) bool {
	if g.length <= 8 && len(rest) >= 8 {
		return binary.LittleEndian.Uint64(rest)&g.mask == g.head
	}
	return bytes.HasPrefix(rest, g.text[:g.length])
}
