// Package field finds values in records by path, and reads them as numbers, text
// and times. A record is a JSON object that has already been validated.
//
// A path is names joined by dots: "order.total" is the member "total" of the
// object "order", and "items.0" the first element of the array "items". Where a
// record has no such nested value, a top-level key spelled like the whole path
// matches. Every other character is plain text. Of repeated keys, the first counts.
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
	names := strings.Split(path, ".")
	if slices.Contains(names, "") {
		return Path{}, fmt.Errorf("field path %q has an empty name: put each dot between two names, as in order.total", path)
	}
	return Path{text: path, names: names}, nil
}

// String is the path as it was written.
func (p Path) String() string { return p.text }
