// Package field finds values in records by path, and reads them as numbers, text
// and times. A record is a JSON object that has already been validated.
//
// A path is names joined by dots: "order.total" is the member "total" of the
// object "order", and "items.0" the first element of the array "items". Where a
// record has no such nested value, keys that hold some of the dots match, at any depth.
// A name may stand in double quotes. Every other character is plain text. Of repeated keys, the first counts.
//
// Where nothing matches exactly, a field that differs only in letter case does,
// provided that the record has just one such field.
package field

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Path names a field. It is safe for concurrent use, and the zero Path matches nothing.
type Path struct {
	text  string
	names []string
}

// Parse reads a dotted path.
func Parse(path string) (Path, error) {
	if path == "" {
		return Path{}, errors.New("field path is empty: name a field, such as price or order.total")
	}
	if strings.Contains(path, `"`) {
		path = strings.Join(unquoted(path), ".")
	}
	names := strings.Split(path, ".")
	if slices.Contains(names, "") {
		return Path{}, fmt.Errorf("field path %q has an empty name: put each dot between two names, as in order.total", path)
	}
	return Path{text: path, names: names}, nil
}

func unquoted(path string) (names []string) {
	for more := true; more; {
		var name string
		if inner, rest, closed := strings.Cut(path[min(1, len(path)):]+".", `".`); strings.HasPrefix(path, `"`) && closed {
			name, path, more = inner, strings.TrimSuffix(rest, "."), rest != ""
		} else {
			name, path, more = strings.Cut(path, ".")
		}
		names = append(names, name)
	}
	return names
}

// maxJoinedNames bounds the spellings that are tried. A longer path matches only nested, or as one key.
const maxJoinedNames = 16

// keys yields each key that can lead from the first from names to the first to.
func (p Path) keys(yield func(from, to int) bool) {
	count := len(p.names)
	for to := 1; to <= count; to++ {
		for from := to - 1; from >= 0; from-- {
			if count > maxJoinedNames && from < to-1 {
				if to == count {
					yield(0, count)
				}
				break
			}
			if !yield(from, to) {
				return
			}
		}
	}
}

func (p Path) join(from, to int) string { return strings.Join(p.names[from:to], ".") }

// String is the path, without quotes.
func (p Path) String() string { return p.text }
