package table

import (
	"fmt"
	"regexp"
	"strings"
)

// versionName is a column whose 1.10 is not 1.1.
var versionName = regexp.MustCompile(`(?i)version|release|revision|firmware|(^|[^a-z])(ver|rev|build)([^a-z]|$)`)

// Columns decides how the cells of each column are read, from all that it has seen of that column.
// A column keeps its type once a cell has been read. The zero value is ready.
type Columns struct {
	Notice     func(string) // if set, hears once of each column that could mean two things
	ReadsDates bool         // dates are rewritten with the year first

	byName map[string]*Column
}

// Column is what is known of one column.
type Column struct {
	name   string
	all    *Columns
	counts [classes]int
	dates  dates

	points, commas         bool   // decimal marks that cells have proved
	smallWhole, largeWhole bool   // whole numbers with no mark, below 1000 and above
	paddedDoubt            bool   // such as 1.500, which nobody writes for 1.5 beside a plain 900
	decimals               uint32 // a bit for each length of fraction
	padded                 string // the first such as 1.10

	kind    class // blank until it is decided
	guessed byte  // the decimal mark by which a doubtful cell has been read
	noticed bool
}

// Named returns the column, which it adds if need be.
func (c *Columns) Named(name string) *Column {
	if c.byName == nil {
		c.byName = map[string]*Column{}
	}
	if c.byName[name] == nil {
		c.byName[name] = &Column{name: name, all: c}
	}
	return c.byName[name]
}

// See takes a cell as evidence.
func (c *Column) See(cell string, separator rune) {
	r := read(cell, separator)
	c.counts[r.class]++
	if c.all.ReadsDates && r.class != blank {
		c.dates.see(cell, r.class)
	}
	c.note(r)
}

func (c *Column) note(r reading) {
	c.points, c.commas = c.points || r.mark == '.', c.commas || r.mark == ','
	_, fraction, _ := strings.Cut(r.text, ".")
	switch {
	case r.doubt != 0:
		c.paddedDoubt = c.paddedDoubt || strings.HasSuffix(r.text, "0")
	case r.class == number && r.mark == 0:
		short := len(unsigned(r.text)) <= len("999")
		c.smallWhole, c.largeWhole = c.smallWhole || short, c.largeWhole || !short
	case r.mark == '.' && len(fraction) < 32:
		c.decimals |= 1 << len(fraction)
		if c.padded == "" && len(fraction) > 1 && strings.HasSuffix(fraction, "0") {
			c.padded = strings.Clone(r.text)
		}
	}
}

func (c *Column) likelyKind() class {
	switch n := &c.counts; {
	case n[code] > 0, n[word] > 0 && n[word] >= n[number], c.points && versionName.MatchString(c.name):
		return word
	case n[number] > 0:
		return number
	case n[truth] > 0:
		return truth
	}
	return blank
}

func (c *Column) decide(cell string, separator rune) {
	if c.likelyKind() == blank {
		c.See(cell, separator)
	}
	c.kind = c.likelyKind()
	c.dates.decide()
	switch {
	case c.kind == number && c.padded != "" && c.decimals&(c.decimals-1) != 0:
		c.notice("%s is read as a number, which drops its last 0; if such values are versions, put the word version in the column's name", c.padded)
	case c.dates.doubtful != "":
		c.notice("no date shows whether the day or the month comes first, as in %.40q; write the year first, as in 2024-01-31", c.dates.doubtful)
	}
}

func (c *Column) notice(format string, args ...any) {
	if !c.noticed && c.all.Notice != nil {
		c.all.Notice(fmt.Sprintf("in the column %.60q, ", c.name) + fmt.Sprintf(format, args...))
	}
	c.noticed = true
}

// Append adds a cell's value to record.
func (c *Column) Append(record []byte, cell string, separator rune) ([]byte, error) {
	if strings.TrimSpace(cell) == "" {
		return append(record, "null"...), nil
	}
	if c.kind == blank {
		c.decide(cell, separator)
	}
	if c.kind == word {
		return AppendString(record, c.dates.rewritten(cell)), nil
	}
	switch r := read(cell, separator); {
	case r.class == truth && c.kind == truth:
		return append(record, strings.ToLower(strings.TrimSpace(cell))...), nil
	case r.class != number:
		return AppendString(record, cell), nil
	default:
		text, err := c.numberOf(r, separator)
		if err != nil {
			return record, fmt.Errorf("in the column %.60q, %w; save numbers with a decimal point and no thousands marks", c.name, err)
		}
		return appendNumber(record, text), nil
	}
}

func (c *Column) numberOf(r reading, separator rune) (string, error) {
	c.points, c.commas = c.points || r.mark == '.', c.commas || r.mark == ','
	if guessed := c.guessed; r.mark != 0 && guessed != 0 && r.mark != guessed {
		c.guessed = 0
		return "", fmt.Errorf("this row has the decimal mark %q, but earlier ones were read with %q", r.mark, guessed)
	}
	if r.doubt == 0 {
		return r.text, nil
	}
	mark, sure := c.decimalMark(r.doubt, separator)
	if mark == 0 {
		return "", fmt.Errorf("%q may be a fraction or a whole number with a thousands mark", r.text)
	}
	text := strings.Replace(r.text, string(r.doubt), "", 1)
	if mark == r.doubt {
		text = strings.Replace(r.text, ",", ".", 1)
	}
	c.guessed = mark
	if !sure {
		c.notice("%s is read as %s, though its mark could mean the other; save numbers with a decimal point and no thousands marks", r.text, text)
	}
	return text, nil
}

// decimalMark goes by the column, then by the other columns, and then by the separator. It is 0 if nothing decides.
func (c *Column) decimalMark(doubt byte, separator rune) (mark byte, sure bool) {
	const point, comma = '.', ','
	switch {
	case c.points && c.commas:
		return 0, false
	case c.points, separator == ',' && (doubt == point || c.smallWhole):
		return point, true
	case c.commas:
		return comma, true
	case c.guessed != 0:
		return c.guessed, true
	case c.paddedDoubt && c.smallWhole && !c.largeWhole:
		return point + comma - doubt, true
	}
	for _, other := range c.all.byName {
		if other.likelyKind() == number && other.commas {
			return comma, doubt == comma
		} else if other.likelyKind() == number && other.points {
			mark = point
		}
	}
	switch {
	case mark == point, doubt == point, separator == ',':
		return point, mark == doubt
	case separator == ';':
		return comma, false
	}
	return 0, false
}
