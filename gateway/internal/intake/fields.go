package intake

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/field"
)

// Field is a member that each record gets on its way in.
type Field struct {
	path   field.Path
	label  []byte // `"NAME":`
	kind   string
	detail string // a header's name, or the text
}

// ParseFields reads each as NAME=header:X-Name, NAME=peer, NAME=arrival, NAME=topic or NAME=text:VALUE.
func ParseFields(texts []string) (fields []Field, err error) {
	for _, text := range texts {
		name, value, _ := strings.Cut(text, "=")
		name = strings.TrimSpace(name)
		var f Field
		var hasDetail bool
		f.kind, f.detail, hasDetail = strings.Cut(strings.TrimLeft(value, " "), ":")
		if f.kind == "header" {
			f.detail = strings.TrimSpace(f.detail)
		}
		plain := f.kind == "peer" || f.kind == "arrival" || f.kind == "topic"
		if valid := plain && !hasDetail || f.kind == "text" && hasDetail || f.kind == "header" && f.detail != ""; !valid {
			return nil, errors.New("--field takes NAME=header:X-Name, NAME=peer, NAME=arrival, NAME=topic or NAME=text:VALUE")
		}
		if f.path, err = field.Parse(name); err != nil {
			return nil, fmt.Errorf("--field: %w", err)
		}
		if slices.ContainsFunc(fields, func(other Field) bool { return strings.EqualFold(other.path.String(), name) }) {
			return nil, fmt.Errorf("--field %s is given twice", name)
		}
		f.label = append(appendText(nil, name), ':')
		fields = append(fields, f)
	}
	return fields, nil
}

// Envelope is what is known of records besides their bytes. Each part may be missing.
type Envelope struct {
	Header interface{ Peek(name string) []byte }
	Peer   net.Addr
	Topic  string
}

// appendTo adds the field after a comma, unless the envelope has no value for it.
func (f *Field) appendTo(members []byte, e *Envelope) []byte {
	var value string
	switch {
	case f.kind == "text":
		value = f.detail
	case f.kind == "arrival":
		value = time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")
	case f.kind == "header" && e.Header != nil:
		value = string(e.Header.Peek(f.detail))
	case f.kind == "peer" && e.Peer != nil:
		value, _, _ = net.SplitHostPort(e.Peer.String())
	case f.kind == "topic":
		value = e.Topic
	}
	if value == "" && f.kind != "text" {
		return members
	}
	return appendText(append(append(members, ','), f.label...), value)
}

func appendText(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // it has replaced any bytes that are no UTF-8
	return dst
}

// stamper is the scratch space for adding fields.
type stamper struct {
	editor         *field.Editor
	members, lines []byte
}

func newStamper(fields []Field) *stamper {
	paths := make([]field.Path, len(fields))
	for i, f := range fields {
		paths[i] = f.path
	}
	return &stamper{editor: field.NewEditor(paths...)}
}

// stamp passes records on with the gateway's fields. A sender's own of those names go even if there is no value to put in their place.
func (in *Intake) stamp(lines []byte, count int, e *Envelope, next func(lines []byte, count int) error) error {
	if len(in.config.Fields) == 0 {
		return next(lines, count)
	}
	s := in.stampers.Get().(*stamper)
	defer in.stampers.Put(s)
	s.members, s.lines, count = s.members[:0], s.lines[:0], 0
	for i := range in.config.Fields {
		s.members = in.config.Fields[i].appendTo(s.members, e)
	}
	for len(lines) > 0 {
		end := bytes.IndexByte(lines, '\n')
		s.add(lines[:end])
		lines, count = lines[end+1:], count+1
		if len(lines) == 0 || len(s.lines) >= ringbuf.SegmentBytes {
			if err := next(s.lines, count); err != nil {
				return err
			}
			s.lines, count = s.lines[:0], 0
		}
	}
	return nil
}

func (s *stamper) add(record []byte) {
	s.lines = s.editor.Append(s.lines, record, nil)
	open, members := bytes.TrimRight(s.lines[:bytes.LastIndexByte(s.lines, '}')], " \t\r"), s.members
	if open[len(open)-1] == '{' && len(members) > 0 {
		members = members[1:]
	}
	s.lines = append(append(open, members...), "}\n"...)
}
