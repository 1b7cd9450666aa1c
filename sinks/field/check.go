package field

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	listedFields = 30
	listedDepth  = 8
)

// Check reports each path that no record so far has had, and lists the fields
// that the first records do have. Before the first record it returns nil.
func (s *Set) Check() error {
	if s.complete || s.record == 0 {
		return nil
	}
	var problems []string
	for _, t := range s.targets {
		problem := fmt.Sprintf("no record so far has the field %q", t.path)
		if t.ambiguous {
			problem = fmt.Sprintf("the field %q is ambiguous, as several differ from it only in letter case: spell it exactly", t.path)
		}
		if !t.seen && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	if problems == nil {
		return nil
	}
	var fields fieldList
	for sample := range bytes.Lines(s.samples) {
		decoder := json.NewDecoder(bytes.NewReader(sample))
		decoder.UseNumber()
		fields.read(decoder, nil)
	}
	switch {
	case len(fields) == 0:
		fields = fieldList{"none"}
	case len(fields) > listedFields:
		fields[listedFields] = "and more"
	}
	return errors.New(strings.Join(problems, "; ") + "; fields seen: " + strings.Join(fields, ", "))
}

// CheckOnly is like [Set.Check], for the paths with these indexes.
func (s *Set) CheckOnly(indexes []int) error {
	part := Set{record: s.record, complete: s.complete, samples: s.samples}
	for _, i := range indexes {
		part.targets = append(part.targets, s.targets[i])
	}
	return part.Check()
}

// fieldList holds quoted paths, at most one more than listedFields.
type fieldList []string

// read lists the fields in the next value. It is false where a sample was cut short.
func (l *fieldList) read(decoder *json.Decoder, names []string) bool {
	token, err := decoder.Token()
	if err != nil {
		return false
	}
	open, nests := token.(json.Delim)
	if !nests || !decoder.More() {
		l.add(names)
	}
	if !nests {
		return true
	}
	for index := 0; decoder.More(); index++ {
		name := strconv.Itoa(index)
		if open == '{' {
			if token, err = decoder.Token(); err != nil {
				return false
			}
			name, _ = token.(string)
		}
		path := slices.Concat(names, []string{name})
		// An array's first element stands for the rest.
		if shown := open == '{' || index == 0; !shown || len(path) == listedDepth {
			if shown {
				l.add(path)
			}
			if decoder.Decode(new(json.RawMessage)) != nil {
				return false
			}
		} else if !l.read(decoder, path) {
			l.add(path)
			return false
		}
	}
	_, err = decoder.Token()
	return err == nil
}

func (l *fieldList) add(names []string) {
	quoted := fmt.Sprintf("%.80q", strings.Join(names, "."))
	if len(names) > 0 && len(*l) <= listedFields && !slices.Contains(*l, quoted) {
		*l = append(*l, quoted)
	}
}
