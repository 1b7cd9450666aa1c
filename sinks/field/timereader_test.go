package field_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks/field"
)

func TestMicros(t *testing.T) {
	for _, c := range []struct {
		unit, value string
		want        int64
		problem     string
	}{
		{"", `0`, 0, ""}, {"", `-1.5`, -1500000, ""}, {"s", `"1706713440.000001"`, 1706713440000001, ""},
		{"ms", `1.7e12`, 1.7e15, ""}, {"us", `-1e-9`, -1, ""}, {"ns", `-1001`, -2, ""}, {"ns", `-1000`, -1, ""},
		{"ns", `1706713440000000999`, 1706713440000000, ""}, {"ns", `"1970-01-01T00:00:01Z"`, 1e6, ""},
		{"", `1706713440000`, 0, "--time-unit ms"}, {"ms", `1706713440000000000`, 0, "--time-unit ns"},
		{"", `1e99999999999999999999`, 0, "every --time-unit"}, {"", ``, 0, "missing"}, {"", `null`, 0, "null"},
		{"", `20240305`, 1709596800e6, ""}, {"s", `20240305`, 20240305e6, ""}, {"days", `45356.5`, 1709640000e6, ""},
		{"", `true`, 0, "no time"}, {"", `"NaN"`, 0, "no time"}, {"", `"1e"`, 0, "no valid date"},
	} {
		reader, _ := field.NewTimeReader(c.unit)
		for range 2 {
			got, err := reader.Micros(field.Value(c.value))
			if got != c.want || (err == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(err), c.problem) {
				t.Errorf("%s in %q = %d, %v", c.value, c.unit, got, err)
			}
		}
	}
	if _, err := field.NewTimeReader("weeks"); !strings.Contains(fmt.Sprint(err), "--time-unit") {
		t.Errorf("got %v", err)
	}
}
