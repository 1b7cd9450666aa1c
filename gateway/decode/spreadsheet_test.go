package decode

import (
	"strings"
	"testing"
)

func TestSpreadsheetHabits(t *testing.T) {
	for input, want := range map[string]string{
		"a,b\nx,1\ny,2.5\nTotal,3.5\n":             `{"a":"x","b":1} {"a":"y","b":2.5} !4`,
		"a,b\nx,1\ny,2\nTotal,1.7\n":               `{"a":"x","b":1} {"a":"y","b":2} {"a":"Total","b":1.7}`,
		"a;b;c\n1 250,5;12\u00a0000;555 123 456\n": `{"a":1250.5,"b":12000,"c":"555 123 456"}`,
	} {
		out := &recorder{t: t}
		err := Read(strings.NewReader(input), Options{Format: FormatCSV}, out)
		if got := strings.Join(out.events, " "); err != nil || got != want {
			t.Errorf("%q gave %s, error %v", input, got, err)
		}
	}
}
