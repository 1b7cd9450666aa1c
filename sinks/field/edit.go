package field

import "strconv"

// Editor drops or replaces fields of records, and keeps the bytes of all else. It is not safe for concurrent use.
//
// A path names every field that it could: with its dots between keys or within them, in any letter case, and each repeat.
// So nothing that a [Set] would find under the path is left behind.
type Editor struct {
	root              node
	unescaped, folded []byte // scratch space for a key
}

// NewEditor returns an editor of those paths. One that lies within another is covered by that.
func NewEditor(paths ...Path) *Editor {
	e := new(Editor)
	nodes := map[string]*node{"": &e.root} // by the folded path that leads there
	for slot, path := range paths {
		at := func(to int) *node { return nodeAt(nodes, folded(path.join(0, to))) }
		for from, to := range path.keys {
			at(from).link(folded(path.join(from, to)), at(to))
		}
		end := at(len(path.names))
		end.slots = append(end.slots, slot)
	}
	return e
}

// Append adds a record to dst, with the value of each path's fields replaced by the one of the same index.
// A path that has no value there is dropped. A field that the record lacks is not added.
func (e *Editor) Append(dst, record []byte, values []Value) []byte {
	start := skipSpace(record, 0)
	dst, end := e.appendContainer(append(dst, record[:start]...), record, start, &e.root, values)
	return append(dst, record[end:]...)
}

// appendContainer edits the object or array at record[i], and returns the index after it.
func (e *Editor) appendContainer(dst, record []byte, i int, parent *node, values []Value) (_ []byte, next int) {
	isObject, empty := record[i] == '{', true
	dst = append(dst, record[i])
	for index := 0; record[i] != '}' && record[i] != ']'; index++ {
		member := i + 1
		i = skipSpace(record, member)
		if record[i] == '}' || record[i] == ']' {
			dst = append(dst, record[member:i]...)
			break
		}
		at, start := e.lookUp(record, i, parent, isObject, index)
		end := skipValue(record, start)
		i = skipSpace(record, end)

		named := at != nil && len(at.slots) > 0
		if named && (at.slots[0] >= len(values) || values[at.slots[0]] == nil) {
			continue
		}
		if !empty {
			dst = append(dst, ',')
		}
		dst, empty = append(dst, record[member:start]...), false
		switch {
		case named:
			dst = append(dst, values[at.slots[0]]...)
		case at != nil && (record[start] == '{' || record[start] == '['):
			dst, _ = e.appendContainer(dst, record, start, at, values)
		default:
			dst = append(dst, record[start:end]...)
		}
		dst = append(dst, record[end:i]...)
	}
	return append(dst, record[i]), i + 1
}

// lookUp finds the member at record[i] among the paths, and where its value starts.
func (e *Editor) lookUp(record []byte, i int, parent *node, isObject bool, index int) (at *node, start int) {
	if !isObject {
		e.folded = strconv.AppendInt(e.folded[:0], int64(index), 10)
		return parent.child(e.folded), i
	}
	end := skipString(record, i)
	e.unescaped = appendUnescaped(e.unescaped[:0], record[i+1:end-1])
	e.folded = appendFolded(e.folded[:0], e.unescaped)
	return parent.child(e.folded), skipSpace(record, skipSpace(record, end)+1)
}
