package query

import (
	"fmt"

	"github.com/tidegate/tidegate/sinks/query/internal/expr"
)

// Warning counts the values of a field that had the wrong type, and so became NULL or left their records out.
type Warning struct {
	Field    string `json:"field"`
	Expected string `json:"expected"` // such as "a number"
	Count    uint64 `json:"count"`
	Example  string `json:"example"` // JSON, cut short if it is long
}

func (w Warning) String() string {
	return fmt.Sprintf("the field %q was not %s in %d of the records, as with %s", w.Field, w.Expected, w.Count, w.Example)
}

func (r *runner) warnings() (warnings []Warning) {
	for _, m := range r.mismatches.Found() {
		warnings = append(warnings, Warning(m))
	}
	return warnings
}

// noteUndated is for the records that a time window leaves out for their time field.
func (r *runner) noteUndated(timeField string, value []byte) {
	r.mismatches.Add(expr.Mismatch{Field: timeField, Expected: "a time", Example: string(value)})
}
