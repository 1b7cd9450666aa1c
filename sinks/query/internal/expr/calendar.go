package expr

import (
	"math"
	"regexp"
	"time"
	_ "time/tzdata" // a container may have no zones of its own

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

// timeFunctions give a time.
var timeFunctions map[string]func(*Compiler, *syntax.Node) (term, error)

func init() { // they compile their arguments, which refers back to the table
	timeFunctions = map[string]func(*Compiler, *syntax.Node) (term, error){
		"date_trunc": (*Compiler).truncate, "time_bucket": (*Compiler).bucket, "timezone": (*Compiler).inZone,
	}
}

// Buckets count from a Monday, and those of months from the January before it, as in DuckDB.
var bucketOrigin = time.Date(2000, 1, 3, 0, 0, 0, 0, time.UTC)

func floorDiv(a, b int64) int64 { return (a - (a%b+b)%b) / b }

// span is a length of time: so many microseconds, or else so many months.
type span struct{ micros, months int64 }

// index numbers the span that holds a moment.
func (s span) index(m moment) int64 {
	if s.months == 0 {
		return floorDiv(m.micros-bucketOrigin.UnixMicro(), s.micros)
	}
	year, month, _ := m.time().Date()
	return floorDiv(int64(year-bucketOrigin.Year())*12+int64(month-1), s.months)
}

func (s span) floor(m moment) moment {
	switch {
	case !m.valid:
	case s.months == 0:
		m.micros = bucketOrigin.UnixMicro() + s.index(m)*s.micros
	default:
		m.micros = time.Date(bucketOrigin.Year(), time.Month(1+s.index(m)*s.months), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	return m
}

func (c *Compiler) unit(n *syntax.Node) (span, error) {
	fixed, months := syntax.UnitSize(n.Name)
	if n.Kind != syntax.Literal || fixed == 0 && months == 0 {
		return span{}, c.Query.Errorf(n.Pos, "expected 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second' or 'millisecond'")
	}
	return span{fixed.Microseconds(), int64(months)}, nil
}

// lastOfTwo compiles the time that is the second of a call's two arguments.
func (c *Compiler) lastOfTwo(n *syntax.Node) (term, error) {
	if len(n.Args) != 2 || n.Distinct || n.Filtered {
		return term{}, c.Query.Errorf(n.Pos, "%s takes 2 arguments, not %d", n.Name, len(n.Args))
	}
	return c.compile(n.Args[1])
}

func (c *Compiler) floored(date term, size span) term {
	at := c.asMoment(date)
	return timeTerm(func() moment { return size.floor(at()) })
}

func (c *Compiler) truncate(n *syntax.Node) (term, error) {
	date, err := c.lastOfTwo(n)
	if err != nil {
		return term{}, err
	}
	size, err := c.unit(n.Args[0])
	return c.floored(date, size), err
}

func (c *Compiler) bucket(n *syntax.Node) (term, error) {
	date, err := c.lastOfTwo(n)
	if err != nil {
		return term{}, err
	}
	var size span
	if width := n.Args[0]; width.IsInterval() {
		unit, _ := c.unit(width.Args[1]) // the parser has checked it
		count, _ := width.Args[0].Number()
		size = span{int64(count * float64(unit.micros)), int64(count) * unit.months}
	}
	if size.micros <= 0 && size.months <= 0 {
		return term{}, c.Query.Errorf(n.Args[0].Pos, "expected a length above 0, such as INTERVAL 5 MINUTE")
	}
	return c.floored(date, size), nil
}

// dateDiff counts the boundaries of a unit between two times, but whole weeks.
func (c *Compiler) dateDiff(n *syntax.Node, args []term) (Eval, error) {
	size, err := c.unit(n.Args[0])
	from, to := c.asMoment(args[1]), c.asMoment(args[2])
	const dayMicros = int64(24 * time.Hour / time.Microsecond)
	perUnit := int64(1)
	if size.micros > dayMicros {
		size.micros, perUnit = dayMicros, size.micros/dayMicros
	}
	return func() Value {
		if a, b := from(), to(); a.valid && b.valid {
			return OfInt((size.index(b) - size.index(a)) / perUnit)
		}
		return Value{}
	}, err
}

// shift compiles a time plus or minus an INTERVAL. Months keep the day, as far as the month has it.
func (c *Compiler) shift(n *syntax.Node) (term, error) {
	dateNode, interval := n.Args[0], n.Args[1]
	if !interval.IsInterval() {
		dateNode, interval = interval, dateNode
	}
	date, err := c.compile(dateNode)
	if err != nil {
		return term{}, err
	}
	count, err := c.Number(interval.Args[0])
	unit, _ := c.unit(interval.Args[1]) // the parser has checked it
	at, sign := c.asMoment(date), map[string]float64{"+": 1, "-": -1}[n.Name]
	return timeTerm(func() moment {
		const mostMicros, mostMonths = 1 << 59, 1 << 20
		m, times := at(), sign*count().real()
		micros, months := math.Round(times*float64(unit.micros)), times*float64(unit.months)
		if !m.valid || !(math.Abs(micros) < mostMicros && math.Abs(months) < mostMonths) {
			return moment{}
		}
		t := time.UnixMicro(m.micros + int64(micros)).UTC()
		if day := t.Day(); months != 0 {
			if t = t.AddDate(0, int(months), 0); t.Day() != day {
				t = t.AddDate(0, 0, -t.Day())
			}
		}
		return momentOf(t, m.local)
	}), err
}

var endsInZone = regexp.MustCompile(`(?i)\d\s*(?:z|utc?|gmt)$|:\d\d(?:[.,]\d+)?\s*(?:[a-z]{1,5})?\s*[-+]\d\d?(?::?\d\d)?\b`)

// inZone compiles AT TIME ZONE. A time with a zone becomes the wall clock's reading there, and one without is taken for such a reading.
func (c *Compiler) inZone(n *syntax.Node) (term, error) {
	date, err := c.lastOfTwo(n)
	if err != nil {
		return term{}, err
	}
	name, err := c.compile(n.Args[0])
	if err != nil {
		return term{}, err
	}
	zone, err := prepare(name, func(name string) (*time.Location, error) {
		location, err := time.LoadLocation(name)
		if err != nil || name == "Local" {
			return nil, c.Query.Errorf(n.Args[0].Pos, "there is no time zone %.40q; write it like 'Europe/Berlin'", name)
		}
		return location, nil
	})
	at := c.asMoment(date)
	return timeTerm(func() moment {
		m, location := at(), zone()
		if !m.valid || location == nil {
			return moment{}
		}
		if date.moment == nil {
			v := date.eval().quoted()
			m.local = v.Kind == Text && v.Str[len(v.Str)-1] != 'Z' && !endsInZone.MatchString(v.Str)
		}
		t := m.time()
		if m.local {
			return momentOf(time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), location), false)
		}
		_, offset := t.In(location).Zone()
		return momentOf(t.Add(time.Duration(offset)*time.Second), true)
	}), err
}
