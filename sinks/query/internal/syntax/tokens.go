package syntax

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/tidegate/tidegate/sinks/field"
)

const (
	wordPattern   = `[\pL_$@][\pL\pM\pN_$@]*`
	quotedPattern = `"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`"
)

var (
	tokenRules = sync.OnceValue(func() *lexer.StatefulDefinition {
		return lexer.MustSimple([]lexer.SimpleRule{
			{Name: "Space", Pattern: `[\s\pZ\x{FEFF}]+|--[^\n]*|/\*(?s:.*?)\*/`},
			{Name: "Duration", Pattern: `(?:\d+(?:\.\d+)?(?i:ms|us|[smhdw]))+\b`},
			{Name: "Number", Pattern: `(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?`},
			{Name: "String", Pattern: `'(?:[^']|'')*'`},
			{Name: "Name", Pattern: `(?:` + wordPattern + `|` + quotedPattern + `)(?:\.(?:[\pL\pM\pN_$@]+|` + quotedPattern + `))*`},
			{Name: "Unclosed", Pattern: "/\\*|['\"`]"},
			{Name: "Mark", Pattern: `<>|[<>=!]=|\|\||//|::|(?s:.)`},
			// Mark leaves nothing for these: retag makes them out of names.
			{Name: "Keyword", Pattern: wordPattern},
			{Name: "Unit", Pattern: wordPattern},
			{Name: "Alias", Pattern: wordPattern},
			{Name: "Star", Pattern: wordPattern},
		})
	})
	quotedName = lazyPattern(quotedPattern)

	// dateLayouts turn a typed literal, such as DATE '1 May 2024', into a plain string.
	dateLayouts = map[string]string{"DATE": time.DateOnly, "TIMESTAMP": time.RFC3339Nano, "TIMESTAMPTZ": time.RFC3339Nano}

	reserved = strings.Fields(`SELECT ISTREAM DSTREAM DISTINCT AS FROM WHERE GROUP HAVING ORDER LIMIT
		AND OR NOT IN IS BETWEEN LIKE ILIKE CASE WHEN THEN ELSE END NULL TRUE FALSE`)
)

// lazyPattern compiles on first use: Unicode classes are costly, and most runs parse no SQL.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func isReserved(word string) bool { return slices.Contains(reserved, strings.ToUpper(word)) }

type tokenList []lexer.Token

// Next implements [lexer.Lexer].
func (l *tokenList) Next() (lexer.Token, error) {
	token := (*l)[0]
	if !token.EOF() {
		*l = (*l)[1:]
	}
	return token, nil
}

// tokenize also refuses deep nesting, before the parser recurses into it.
func (s *Select) tokenize() (tokenList, error) {
	source, err := tokenRules().LexString("", s.text)
	if err != nil {
		return nil, err
	}
	var tokens tokenList
	tokenTypes := tokenRules().Symbols()
	depth, inBrackets, numberEnd := 0, false, -1
	for {
		token, err := source.Next()
		if err != nil {
			return nil, err
		}
		pos := Pos(token.Pos.Offset)
		switch token.Type {
		case lexer.EOF:
			return retag(append(tokens, token)), nil
		case tokenTypes["Space"]:
			continue
		case tokenTypes["Unclosed"]:
			return nil, s.Errorf(pos, "this %s is never closed", token.Value)
		case tokenTypes["String"]:
			if last := len(tokens) - 1; last >= 0 && dateLayouts[strings.ToUpper(tokens[last].Value)] != "" {
				t, err := field.ParseTime(unquote(token.Value))
				if err != nil {
					return nil, s.Errorf(pos, "%w", err)
				}
				token.Value = "'" + t.UTC().Format(dateLayouts[strings.ToUpper(tokens[last].Value)]) + "'"
				token.Pos, tokens = tokens[last].Pos, tokens[:last]
			}
		case tokenTypes["Number"]:
			numberEnd = token.Pos.Offset + len(token.Value)
		case tokenTypes["Name"]:
			switch {
			case isReserved(token.Value):
				token.Type = tokenTypes["Keyword"]
			case token.Pos.Offset == numberEnd && !inBrackets:
				return nil, s.Errorf(pos, "expected a space after the number; a name that starts with a digit goes in double quotes")
			}
		}
		inBrackets = token.Value == "[" || inBrackets && token.Value != "]"
		switch strings.ToUpper(token.Value) {
		case "(", "[", "CASE":
			if depth++; depth > maxNesting {
				return nil, s.Errorf(pos, "the expression is nested more than %d deep; simplify it", maxNesting)
			}
		case ")", "]", "END":
			depth = max(depth-1, 0)
		}
		tokens = append(tokens, token)
	}
}

func unquote(text string) string {
	quote := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
}

func unquotePath(text string) string { return quotedName().ReplaceAllStringFunc(text, unquote) }
