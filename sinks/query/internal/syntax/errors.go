package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/participle/v2"
)

// excerptRunes is how much of a long line is shown on each side of an error.
const excerptRunes = 60

// Errorf returns an error that gives the line and column of pos, and shows the line with a caret.
func (s *Select) Errorf(pos Pos, format string, args ...any) error {
	offset := min(max(int(pos), 0), len(s.text))
	head := s.text[:offset]
	tail, _, _ := strings.Cut(s.text[offset:], "\n")
	before, after := []rune(head[strings.LastIndexByte(head, '\n')+1:]), []rune(tail)
	column := len(before) + 1
	before, after = before[max(len(before)-excerptRunes, 0):], after[:min(len(after), excerptRunes)]
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, string(before)+string(after))
	return fmt.Errorf("line %d, column %d: %w\n  %s\n  %*s",
		strings.Count(head, "\n")+1, column, fmt.Errorf(format, args...), line, len(before)+1, "^")
}

const anExpression = "an expression"

// userWords names the rules and tokens of the grammar. The other rules are all expressions.
var userWords = map[string]string{
	"WindowRule":   "RANGE, ROWS, SESSION, PARTITION BY, SINCE or FROM",
	"SelectRule":   "SELECT",
	"SourceRule":   "the name of a stream, or a subquery",
	"CommonRule":   "a name",
	"EmitRule":     "EVERY or EMPTY",
	"BoundRule":    "a number, UNBOUNDED or CURRENT ROW",
	"NameRule":     "a name",
	"BranchRule":   "WHEN",
	"NumberRule":   "a number",
	"DurationRule": "a duration, such as 10s, 5m or 1h",
	"TimeRule":     "a time, such as '2024-01-31 15:00'",
	"MatchRule":    "IN, BETWEEN, LIKE or ILIKE",
	"TypeRule":     "a type, such as BIGINT, DOUBLE or VARCHAR",
	"<name>":       "a name",
	"<keyword>":    "a name",
	"<string>":     "a name",
	"<unit>":       "a unit, as in 10s, 5m or 1 HOUR",
}

var grammarWord = lazyPattern(`"[^"]*"|<\w+>|\w+|[()|]`)

// expected puts in users' words what may begin the grammar that the parser's message quotes.
func expected(grammar string) string {
	var choices []string
	depth, leading := 0, true
	for _, word := range grammarWord().FindAllString(grammar, -1) {
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case word == "|":
			leading = true
		case leading:
			choice := userWords[word]
			switch {
			case word[0] == '"' && unicode.IsLetter(rune(word[1])):
				choice = unquote(word)
			case word[0] == '"':
				choice = word
			case choice == "":
				choice = anExpression
			}
			choices, leading = append(choices, choice), false
		}
		if depth == 0 {
			break
		}
	}
	return strings.Join(slices.Compact(choices), " or ")
}

func (s *Select) unexpected(err *participle.UnexpectedTokenError, first bool) error {
	token := err.Unexpected
	want := "the end of the query or a clause, in the order JOIN, WHERE, GROUP BY, HAVING, QUALIFY, SKYLINE OF, ORDER BY, LIMIT"
	if grammar, ok := strings.CutPrefix(err.Message(), fmt.Sprintf("unexpected token %q (expected ", token)); ok {
		want = expected(grammar)
	} else if first {
		want = "SELECT"
	}
	found := fmt.Sprintf("%.40q", token.Value)
	switch {
	case token.EOF():
		found = "the end of the query"
	case want == anExpression && strings.EqualFold(token.Value, "SELECT"):
		found += " (a subquery stands only in FROM; join with it)"
	case want == anExpression && token.Type == tokenRules().Symbols()["Keyword"]:
		found += " (a field of that name goes in double quotes)"
	}
	return s.Errorf(Pos(token.Pos.Offset), "expected %s, but found %s", want, found)
}
