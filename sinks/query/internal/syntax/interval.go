package syntax

import (
	"strconv"
	"strings"
	"time"
)

var (
	monthsByUnit = map[string]int{"MONTH": 1, "QUARTER": 3, "YEAR": 12}
	unitNames    = map[time.Duration]string{
		time.Microsecond: "MICROSECOND", time.Millisecond: "MILLISECOND", time.Second: "SECOND", time.Minute: "MINUTE",
		time.Hour: "HOUR", 24 * time.Hour: "DAY", 7 * 24 * time.Hour: "WEEK",
	}
	intervalPart = lazyPattern(`^\s*(-?\d+(?:\.\d+)?)\s*(\pL+)\s*`)
)

// intervalUnit is the usual name of a unit, or empty for another word.
func intervalUnit(word string) string {
	if name := strings.TrimSuffix(strings.ToUpper(word), "S"); monthsByUnit[name] != 0 {
		return name
	}
	return unitNames[unitNamed(word)]
}

// UnitSize is the length of a unit such as 'second' or 'months'. Both are 0 for another word.
func UnitSize(word string) (fixed time.Duration, months int) {
	return unitNamed(word), monthsByUnit[intervalUnit(word)]
}

// Interval is so many of a unit.
func Interval(count *Node, unit string) *Node {
	return &Node{Kind: Operator, Name: "INTERVAL", Args: []*Node{count, {Type: Text, Name: unit}}, Pos: count.Pos, height: count.height + 1}
}

// IsInterval reports whether n is an INTERVAL.
func (n *Node) IsInterval() bool { return n.Kind == Operator && n.Name == "INTERVAL" }

// FixedSpan is the length of an INTERVAL that has a literal count and no months.
func (n *Node) FixedSpan() (time.Duration, bool) {
	if !n.IsInterval() {
		return 0, false
	}
	count, isLiteral := n.Args[0].Number()
	span := count * float64(unitNamed(n.Args[1].Name))
	return time.Duration(span), isLiteral && unitNamed(n.Args[1].Name) != 0 && max(span, -span) <= float64(maxDuration)
}

func (l *lowering) interval(r *intervalRule) *Node {
	text := r.Duration
	if r.Count != nil && r.Count.String != "" {
		text = unquote(r.Count.String) + " " + r.Unit
	} else if r.Count != nil && r.Unit != "" {
		return Interval(l.atom(r.Count), intervalUnit(r.Unit))
	}
	var count float64
	var unit string
	for part := intervalPart().FindStringSubmatch(text); part != nil; part = intervalPart().FindStringSubmatch(text) {
		amount, _ := strconv.ParseFloat(part[1], 64)
		size := unitNamed(part[2])
		if intervalUnit(part[2]) == "" || unit != "" && (size == 0 || size > unitNamed(unit)) {
			break
		} else if unit != "" {
			count *= float64(unitNamed(unit) / size)
		}
		count, unit, text = count+amount, intervalUnit(part[2]), text[len(part[0]):]
	}
	if unit == "" || strings.TrimSpace(text) != "" {
		l.failf(r.Pos, "an interval is written INTERVAL 30 SECOND or INTERVAL '1 hour 30 minutes'; add months and years by themselves")
	}
	n := &Node{Type: Double, Name: strconv.FormatFloat(count, 'f', -1, 64), Pos: Pos(r.Pos.Offset)}
	if !strings.Contains(n.Name, ".") {
		n.Type = Integer
	}
	return Interval(n, unit)
}

// comparison turns b - a < INTERVAL into b < a + INTERVAL, since there are no values of that type.
func (l *lowering) comparison(name string, left, right *Node) *Node {
	if right.IsInterval() && left.Kind == Operator && left.Name == "-" && len(left.Args) == 2 {
		left, right = left.Args[0], l.operator("+", left.Args[1], right)
	}
	return l.operator(name, left, right)
}
