package expr

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// maxPatternBytes bounds a pattern that comes from a record.
const maxPatternBytes = 4 << 10

// prepare returns a source of the built pattern, which is nil where there is none.
// A constant pattern is built at once, and any other whenever it changes.
func prepare[T any](pattern term, build func(string) (*T, error)) (func() *T, error) {
	if pattern.isConstant && pattern.eval().Kind == Text {
		built, err := build(pattern.eval().Str)
		return func() *T { return built }, err
	}
	var last Value
	var built *T
	return func() *T {
		v := pattern.eval()
		if v.Kind != Text || len(v.Str) > maxPatternBytes {
			return nil
		}
		if v != last {
			last = v.Clone()
			built, _ = build(last.Str)
		}
		return built
	}, nil
}

// likePattern is the plain text between percent signs or, if there are underscores, a regular expression.
type likePattern struct {
	parts  []string
	regexp *pattern
}

func buildLike(like, escape string, fold bool) (*likePattern, error) {
	var parts []string
	var part, source strings.Builder
	escaped, underscores := false, false
	for _, r := range like {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			parts = append(parts, part.String())
			part.Reset()
			source.WriteString(".*")
		case !escaped && r == '_':
			underscores = true
			source.WriteString(".")
		default:
			if escaped = false; fold {
				r = unicode.ToLower(r)
			}
			part.WriteRune(r)
			source.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	if escaped {
		return nil, errors.New("the pattern ends with its escape character; double it to match it")
	}
	if !underscores {
		return &likePattern{parts: append(parts, part.String())}, nil
	}
	compiled, err := compilePattern("^(?s:" + source.String() + ")$")
	if err != nil {
		return nil, err
	}
	return &likePattern{regexp: compiled}, nil
}

func (p *likePattern) size() int {
	if p.regexp != nil {
		return p.regexp.size
	}
	return 1
}

func (p *likePattern) matches(text string) bool {
	if p.regexp != nil {
		return p.regexp.MatchString(text)
	}
	last := len(p.parts) - 1
	if last == 0 {
		return text == p.parts[0]
	}
	text, ok := strings.CutPrefix(text, p.parts[0])
	for i := 1; ok && i < last; i++ {
		_, text, ok = strings.Cut(text, p.parts[i])
	}
	return ok && strings.HasSuffix(text, p.parts[last])
}

func (c *Compiler) like(n *syntax.Node, args []term) (Eval, error) {
	escape, fold := "", n.Name == "ILIKE"
	if len(args) == 3 {
		arg := n.Args[2]
		if escape = arg.Name; arg.Kind != syntax.Literal || arg.Type != syntax.Text || runeCount(escape) > 1 {
			return nil, c.Query.Errorf(arg.Pos, "expected one character in single quotes after ESCAPE")
		}
	}
	pattern, err := prepare(args[1], func(text string) (*likePattern, error) { return buildLike(text, escape, fold) })
	if err != nil {
		return nil, c.Query.Errorf(n.Args[1].Pos, "%w", err)
	}
	subject, row := args[0].eval, c.Row
	scratch := make([]byte, 0, 256)
	return func() Value {
		v, p := subject(), pattern()
		if v.Kind != Text || p == nil || !row.spend(p.size()*len(v.Str)) {
			return Value{}
		}
		if fold {
			lowered := scratch
			for _, r := range v.Str {
				lowered = utf8.AppendRune(lowered, unicode.ToLower(r))
			}
			v.Str = view(lowered)
		}
		return OfBool(p.matches(v.Str))
	}, nil
}

// search compiles regexp_matches(text, pattern) and regexp_extract(text, pattern, group).
func (c *Compiler) search(n *syntax.Node, args []term) (Eval, error) {
	pattern, err := prepare(args[1], compilePattern)
	if err == nil && args[1].isConstant && pattern() != nil {
		if c.patternSize += pattern().size; c.patternSize > maxPatternSize {
			err = ErrPatternSize
		}
	}
	row := c.Row
	if err != nil {
		return nil, c.Query.Errorf(n.Args[1].Pos, "%w", err)
	}
	return func() Value {
		v, p := args[0].eval(), pattern()
		switch {
		case v.Kind != Text || p == nil || !row.spend(p.size*len(v.Str)):
			return Value{}
		case n.Name == "regexp_matches":
			return OfBool(p.MatchString(v.Str))
		case len(args) == 2:
			return OfText(p.FindString(v.Str))
		}
		group := args[2].eval()
		if group.Kind != Int {
			return Value{}
		}
		if at := p.FindStringSubmatchIndex(v.Str); group.Bits < uint64(len(at)/2) && at[2*group.Bits] >= 0 {
			return OfText(v.Str[at[2*group.Bits]:at[2*group.Bits+1]])
		}
		return OfText("")
	}, nil
}
