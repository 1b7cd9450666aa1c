package syntax

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/tidegate/tidegate/sinks/field"
)

// MaxTextBytes is the longest query that Parse reads.
const MaxTextBytes = 64 << 10

const (
	maxNesting  = 64  // of parentheses and CASE
	maxHeight   = 256 // of the tree, which long chains such as a + b + … add to
	maxDuration = 100 * 365 * 24 * time.Hour
)

var parser = sync.OnceValue(func() *participle.Parser[statementRule] {
	return participle.MustBuild[statementRule](
		participle.Lexer(tokenRules()), participle.CaseInsensitive("Name", "Keyword"), participle.UseLookahead(0))
})

// Parse reads one query.
func Parse(sql string) (*Select, error) {
	if len(sql) > MaxTextBytes {
		return nil, fmt.Errorf("the query has %d bytes, over the limit of %d KiB; shorten it", len(sql), MaxTextBytes>>10)
	}
	s := &Select{text: sql}
	tokens, err := s.tokenize()
	if err != nil {
		return nil, err
	}
	start := tokens[0].Pos
	source, err := lexer.Upgrade(&tokens)
	if err != nil {
		return nil, err
	}
	rule, err := parser().ParseFromLexer(source)
	if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		return nil, s.unexpected(unexpected, unexpected.Unexpected.Pos == start)
	}
	if err != nil {
		return nil, err
	}
	l := lowering{query: s}
	if s = l.clauses(rule.Select); l.err != nil {
		return nil, l.err
	}
	s.Explain = rule.Explain
	return s, nil
}

// lowering turns the grammar's rules into the plain tree, and keeps the first error.
type lowering struct {
	query *Select
	err   error
}

func (l *lowering) failf(pos lexer.Position, format string, args ...any) {
	if l.err == nil {
		l.err = l.query.Errorf(Pos(pos.Offset), format, args...)
	}
}

func (l *lowering) clauses(r *selectRule) *Select {
	if r == nil {
		return nil
	}
	s := &Select{Limit: -1, Pos: Pos(r.Pos.Offset), text: l.query.text}
	for _, common := range r.With {
		s.With = append(s.With, Common{strings.ToLower(unquotePath(common.Name.Value)), l.clauses(common.Query)})
	}
	s.Stream, s.Distinct = map[string]Stream{"ISTREAM": IStream, "DSTREAM": DStream}[strings.ToUpper(r.Stream)], r.Distinct
	for _, item := range r.Items {
		alias := unquotePath(item.Alias)
		if strings.HasPrefix(item.Alias, "'") {
			alias = unquote(item.Alias)
		}
		s.Items = append(s.Items, Item{Expr: l.or(item.Expr), Alias: alias, Edits: l.edits(item.Star), Pos: Pos(item.Pos.Offset)})
		if item.Star != nil && item.Star.Star != "*" {
			s.Items[len(s.Items)-1].Of = unquotePath(item.Star.Star)
		}
	}
	s.From = l.source(r.Source)
	s.Window = s.From.Window
	for _, join := range r.Joins {
		s.Joins = append(s.Joins, l.join(join))
	}
	s.Where, s.GroupBy, s.Having, s.Qualify = l.or(r.Where), each(r.GroupBy, l.or), l.or(r.Having), l.or(r.Qualify)
	for _, d := range r.Skyline {
		s.Skyline = append(s.Skyline, Dimension{l.or(d.Expr), d.Max})
	}
	for _, o := range r.OrderBy {
		s.OrderBy = append(s.OrderBy, Order{l.or(o.Expr), o.Desc, o.NullsFirst})
	}
	if r.Limit != nil {
		s.Limit = l.count(r.Limit, 0)
	}
	s.Offset = l.count(r.Offset, 0)
	for _, option := range slices.Concat(r.Early, r.Late) {
		l.option(s, option)
	}
	return s
}

func (l *lowering) edits(r *starRule) (edits []Item) {
	if r == nil {
		return nil
	}
	named := map[string]bool{}
	add := func(name lexer.Token, value *orRule) {
		path := unquotePath(name.Value)
		if _, err := field.Parse(path); err != nil {
			l.failf(name.Pos, "%w", err)
		} else if named[strings.ToLower(path)] {
			l.failf(name.Pos, "%.40q is named twice after *; exclude it or replace it, once", path)
		}
		edits, named[strings.ToLower(path)] = append(edits, Item{Expr: l.or(value), Alias: path}), true
	}
	for _, excluded := range r.Exclude {
		add(excluded.Name, nil)
	}
	for _, replaced := range r.Replace {
		add(replaced.Name, replaced.Expr)
	}
	return edits
}

func (l *lowering) option(s *Select, r *optionRule) {
	switch {
	case r.Emit != nil && r.Emit.Empty && !s.EmitEmpty:
		s.EmitEmpty = true
	case r.Emit != nil && r.Emit.Every != nil && s.EmitEvery == 0:
		s.EmitEvery = l.duration(r.Emit.Every)
	case r.Until != nil && s.Until == nil:
		s.Until = new(l.time(r.Until))
	case r.Sample != nil && s.SamplePercent == 0:
		if s.SamplePercent, _ = strconv.ParseFloat(r.Sample.Text, 64); s.SamplePercent <= 0 || s.SamplePercent > 100 {
			l.failf(r.Sample.Pos, "expected a percentage above 0 and at most 100")
		}
	default:
		l.failf(r.Pos, "this clause is given twice; remove one")
	}
}

func (l *lowering) window(r *windowRule) Window {
	w := Window{
		Kind: Rows, Range: l.duration(r.Range), Slide: l.duration(r.Slide), Pos: Pos(r.Pos.Offset),
		Rows: l.count(r.Rows, 1), SlideRows: l.count(r.SlideRows, 1), Partition: each(r.Partition, l.or),
	}
	switch {
	case r.Range != nil:
		w.Kind = Range
	case r.Session != nil:
		w.Kind, w.Range = Session, l.duration(r.Session)
	case r.Since != nil:
		w.Kind, w.From = Since, l.time(r.Since)
	case r.From != nil:
		if w.Kind, w.From, w.To = Snapshot, l.time(r.From), l.time(r.To); !w.To.After(w.From) {
			l.failf(r.To.Pos, "the time after TO must be later than the one after FROM")
		}
	}
	return w
}

func (l *lowering) count(r *numberRule, least int) int {
	if r == nil {
		return 0
	}
	n, err := strconv.Atoi(strings.ReplaceAll(r.Text, "_", ""))
	if err != nil || n < least || n > math.MaxInt32 {
		l.failf(r.Pos, "expected a whole number from %d to %d", least, math.MaxInt32)
	}
	return n
}

func (l *lowering) time(r *timeRule) time.Time {
	text := r.Text
	if text[0] == '\'' {
		text = unquote(text)
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		seconds, _ := field.NewTimeReader("s")
		micros, err := seconds.Micros(field.Value(text))
		if err != nil {
			l.failf(r.Pos, "expected a Unix time in seconds, up to the year 9999, or a time such as '2024-01-31 15:00'")
		}
		return time.UnixMicro(micros).UTC()
	}
	t, err := field.ParseTime(text)
	if err != nil {
		l.failf(r.Pos, "%w", err)
	}
	return t.UTC()
}

var durationPart = lazyPattern(`([\d_.]+(?:[eE][-+]?\d+)?)(\pL+)`)

func (l *lowering) duration(r *durationRule) time.Duration {
	if r == nil {
		return 0
	}
	var micros float64
	for _, part := range durationPart().FindAllStringSubmatch(r.Text, -1) {
		amount, _ := strconv.ParseFloat(part[1], 64)
		micros += math.Round(amount * float64(unitNamed(part[2]).Microseconds()))
	}
	if micros < 1 || micros > float64(maxDuration.Microseconds()) {
		l.failf(r.Pos, "expected a duration from 1 microsecond to 100 years")
		return 0
	}
	return time.Duration(micros) * time.Microsecond
}

// unitNamed is 0 for a word that is no unit of time.
func unitNamed(word string) time.Duration {
	switch strings.ToLower(word) {
	case "us", "microsecond", "microseconds":
		return time.Microsecond
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour
	}
	return 0
}
