package loadgen

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTraceForms(t *testing.T) {
	for input, length := range map[string]time.Duration{
		"t,rate\n0,1.5\n60,2":                 time.Minute,
		"0,1.5\n60,2":                         time.Minute,
		"Load\n0;1,5\n60;2":                   time.Minute,
		"time_ms,rps\n0,1.5\n5,2":             5 * time.Millisecond,
		"rate\n1,5\n2,0":                      time.Second,
		"t,rate\ns,-\n0,1.5\n1,2\nTotal,3.5":  time.Second,
		"1.5\n2":                              time.Second,
		"RPS,host,Time\n1.5,a,9:00\n2,a,9:01": time.Minute,
		"Jan 31 2024,1.5\nFeb 1 2024,2":       24 * time.Hour,
		"date,time,rate\n12/01/2024,23:59,1.5\n13/01/2024,0:00,2": time.Minute,
	} {
		if got, err := ReadTrace(strings.NewReader(input)); err != nil || !slices.Equal(got, Steps{{length, 1.5}, {length, 2}}) {
			t.Errorf("%q gave %v, %v", input, got, err)
		}
	}
}

func TestBadTraceNamesItsLine(t *testing.T) {
	for input, want := range map[string]string{
		"":                                "line 1: trace has no rows",
		"t,rate\n0,0\n1,0":                "line 2: this rate",
		"t,rate\n0,1\n\n1,-2":             "line 4: rate",
		"t,rate\n0,1\n1,NaN":              "line 3: rate",
		"t\n0\n60":                        "line 2: the only column",
		"time,rate\n45303.5,1\n45303.6,1": `line 2: time "45303.5" may be`,
		"t,rate\n5,1\n5,2":                "line 3: time",
		"t,rate\n01/02/2024,1":            `line 2: "01/02/2024" is ambiguous`,
	} {
		if _, err := ReadTrace(strings.NewReader(input)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", input, err, want)
		}
	}
}
