package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// layouts are the specifiers of strftime that package time can write.
var layouts = map[string]string{
	"Y": "2006", "y": "06", "m": "01", "-m": "1", "d": "02", "-d": "2", "j": "002", "H": "15", "I": "03", "-I": "3", "M": "04", "-M": "4", "S": "05", "-S": "5",
	"p": "PM", "a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "z": "-07", "Z": "MST", "c": time.DateTime, "x": time.DateOnly, "X": time.TimeOnly, "T": time.TimeOnly,
}

// numbers are the other specifiers, with their widths.
var numbers = map[string]struct {
	width int
	of    func(time.Time) int
}{
	"-H": {1, time.Time.Hour}, "-j": {1, time.Time.YearDay}, "n": {9, time.Time.Nanosecond},
	"f": {6, func(t time.Time) int { return t.Nanosecond() / 1e3 }},
	"g": {3, func(t time.Time) int { return t.Nanosecond() / 1e6 }},
	"w": {1, func(t time.Time) int { return int(t.Weekday()) }},
	"u": {1, func(t time.Time) int { return int(t.Weekday()+6)%7 + 1 }},
	"G": {4, func(t time.Time) int { year, _ := t.ISOWeek(); return year }},
	"V": {2, func(t time.Time) int { _, week := t.ISOWeek(); return week }},
}

type timeFormat struct {
	pieces   []func([]byte, time.Time) []byte
	fraction bool // it shows parts of a second
}

func parseTimeFormat(text string) (*timeFormat, error) {
	f := new(timeFormat)
	for text != "" {
		plain, rest, found := strings.Cut(text, "%")
		if strings.HasPrefix(rest, "%") {
			plain, rest, found = plain+"%", rest[1:], false
		}
		f.pieces, text = append(f.pieces, func(dst []byte, _ time.Time) []byte { return append(dst, plain...) }), rest
		if !found {
			continue
		}
		letter := rest[:min(len(rest)-len(strings.TrimPrefix(rest, "-"))+1, len(rest))]
		layout, number := layouts[letter], numbers[letter]
		switch text = rest[len(letter):]; {
		case layout != "":
			f.pieces = append(f.pieces, func(dst []byte, t time.Time) []byte { return t.AppendFormat(dst, layout) })
		case number.of != nil:
			f.fraction = f.fraction || strings.ContainsAny(letter, "fgn")
			f.pieces = append(f.pieces, func(dst []byte, t time.Time) []byte {
				digits := strconv.Itoa(number.of(t))
				return append(append(dst, strings.Repeat("0", max(number.width-len(digits), 0))...), digits...)
			})
		default:
			return nil, fmt.Errorf("strftime has no %%%s; it has %%Y %%m %%d %%H %%M %%S and the like", letter)
		}
	}
	return f, nil
}

// strftime takes the time and the format in either order.
func (c *Compiler) strftime(n *syntax.Node, args []term) (Eval, error) {
	if args[0].isConstant && strings.Contains(args[0].eval().Str, "%") {
		args[0], args[1] = args[1], args[0]
	}
	format, err := prepare(args[1], parseTimeFormat)
	if err != nil {
		return nil, c.Query.Errorf(n.Pos, "%w", err)
	}
	at := c.asMoment(args[0])
	var last moment
	var lastFormat *timeFormat
	var text []byte
	var result Value
	return func() Value {
		m, f := at(), format()
		if !m.valid || f == nil {
			return Value{}
		}
		if !f.fraction {
			m = span{micros: time.Second.Microseconds()}.floor(m)
		}
		if m != last || f != lastFormat {
			text = text[:0]
			for _, piece := range f.pieces {
				text = piece(text, m.time())
			}
			last, lastFormat, result = m, f, OfText(string(text))
		}
		return result
	}, nil
}
