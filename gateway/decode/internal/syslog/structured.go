package syslog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\]`, `]`)

// element is [id name="value" …].
type element struct {
	id         string
	parameters []parameter
}

type parameter struct{ name, value string }

func cutElements(text string) (elements []element, rest string, ok bool) {
	if rest, none := strings.CutPrefix(text, "-"); none {
		return nil, rest, true
	}
	for strings.HasPrefix(text, "[") {
		end := strings.IndexAny(text, " ]")
		if end < 2 {
			return nil, "", false
		}
		e := element{id: text[1:end]}
		for text = text[end:]; !strings.HasPrefix(text, "]"); {
			var p parameter
			if p, text, ok = cutParameter(text); !ok {
				return nil, "", false
			}
			e.parameters = append(e.parameters, p)
		}
		elements, text = append(elements, e), text[1:]
	}
	return elements, text, len(elements) > 0
}

func cutParameter(text string) (_ parameter, rest string, ok bool) {
	name, text, ok := strings.Cut(strings.TrimLeft(text, " "), `="`)
	for i := 0; ok && i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return parameter{name, unescaper.Replace(text[:i])}, text[i+1:], !strings.ContainsAny(name, " ]")
		}
	}
	return parameter{}, "", false
}

// appendElements writes an object of objects. A parameter that is repeated has an array of its values.
func appendElements(record []byte, elements []element) []byte {
	opening := byte('{')
	for _, e := range elements {
		record, opening = append(gjson.AppendJSONString(append(record, opening), e.id), ":{"...), ','
		slices.SortStableFunc(e.parameters, func(a, b parameter) int { return cmp.Compare(a.name, b.name) })
		for i, p := range e.parameters {
			follows, isFollowed := i > 0 && e.parameters[i-1].name == p.name, i+1 < len(e.parameters) && e.parameters[i+1].name == p.name
			if i > 0 {
				record = append(record, ',')
			}
			if !follows {
				record = append(gjson.AppendJSONString(record, p.name), ':')
			}
			if !follows && isFollowed {
				record = append(record, '[')
			}
			if record = gjson.AppendJSONString(record, p.value); follows && !isFollowed {
				record = append(record, ']')
			}
		}
		record = append(record, '}')
	}
	return append(record, '}')
}
