package screen

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidegate/tidegate/sinks/field"
)

const maxPriorities = 64

var conditionPattern = regexp.MustCompile(`^\s*([^=!<>]*[^=!<>\s])\s*(==?|!=|<=?|>=?)\s*(\S.*?)\s*$`)

// condition is one --priority, such as level=error or status>=500.
type condition struct {
	field              string
	text               []byte
	number             float64
	isNumber           bool
	below, same, above bool // how a value may compare

	lastValue field.Value
	lastHeld  bool
}

func parseCondition(text string) (c condition, err error) {
	parts := conditionPattern.FindStringSubmatch(text)
	if parts == nil {
		return c, fmt.Errorf("--priority %q is no condition; write a field, one of = != < <= > >=, and a value, as in level=error", text)
	}
	operator, value := parts[2], parts[3]
	c = condition{field: parts[1], below: strings.ContainsAny(operator, "<!"), above: strings.ContainsAny(operator, ">!")}
	c.same = operator != "!=" && strings.HasSuffix(operator, "=")
	c.number, err = strconv.ParseFloat(value, 64)
	c.isNumber = err == nil && strings.ContainsAny(value, "0123456789")
	if len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && value[0] == value[len(value)-1] {
		value = value[1 : len(value)-1]
	}
	if c.below != c.above && !c.isNumber {
		return c, fmt.Errorf("--priority %q orders text; < and > need a number", text)
	}
	c.text = []byte(value)
	return c, nil
}

// holds is false for a missing field, whatever the operator. Text matches in any letter case, and numbers also in quotes.
func (c *condition) holds(value field.Value) bool {
	if value == nil {
		return false
	}
	text := value.Bare()
	if c.below == c.above && (!c.isNumber || len(c.text) > 15) { // a long id would lose digits as a number
		return bytes.EqualFold(text, c.text) == c.same
	}
	number, ok := value.Number()
	if !ok {
		return c.below && c.above
	}
	order := cmp.Compare(number, c.number)
	return order < 0 && c.below || order == 0 && c.same || order > 0 && c.above
}
