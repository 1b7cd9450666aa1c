package field_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks/field"
)

func mustParse(t testing.TB, text string) field.Path {
	t.Helper()
	path, err := field.Parse(text)
	if err != nil || path.String() != text {
		t.Fatalf("Parse(%q) = %q, %v", text, path, err)
	}
	return path
}

func TestNumberFindsTheFieldWithoutAllocating(t *testing.T) {
	for _, c := range []struct{ path, record string }{
		{"x", `{"y":{"x":1},"s":"\"x\":2","x":7}`},
		{"x", `{ "x" : 0.7e1 }`},
		{"a.b.c", `{"a":{"c":1,"b":{"c":7}}}`},
		{"a.1.c", `{"a":[{"c":1},{"c":7}]}`},
		{"a.b", `{"a":{"c":1},"a.b":7}`},
		{"a.b", `{"a.b":1,"a":{"b":7}}`},
		{"Größe.x", `{"gr\u00d6ße":{"X":7}}`},
		{"ab", `{"AB":1,"Ab":2,"ab":7}`},
		{"größe", `{"größe":7}`},
		{"price $.@net", `{"price $":{"@net":7}}`},
	} {
		set, record := setOf(t, c.path), []byte(c.record)
		if got, ok := firstNumber(set, record); !ok || got != 7 {
			t.Errorf("%s in %s = %v, %v; want 7", c.path, c.record, got, ok)
		}
		if allocs := testing.AllocsPerRun(10, func() { firstNumber(set, record) }); allocs > 0 {
			t.Errorf("%s in %s allocates %v times", c.path, c.record, allocs)
		}
	}
}

func TestOnlyFiniteNumbersCount(t *testing.T) {
	set := setOf(t, "a.x")
	for _, value := range []string{
		`{}`, `7`, `[7]`, `"{\"x\":7}"`, `{"x":"7 up"}`, `{"x":"NaN"}`, `{"x":null}`, `{"x":true}`, `{"x":[7]}`, `{"x":1e999}`, `{"x":-1e999}`,
	} {
		if got, ok := firstNumber(set, []byte(`{"a":`+value+`}`)); ok {
			t.Errorf("found %v in %s", got, value)
		}
	}
	if got, ok := firstNumber(field.NewSet(field.Path{}), []byte(`{"":7}`)); ok {
		t.Errorf("the zero Path found %v", got)
	}
}

func TestQuerySyntaxIsPlainText(t *testing.T) {
	const decoys = `"ab":1,"a":{"b":2},"list":[3]`
	for _, name := range []string{"*", "a?", "a|b", "@this", "@this.ab", "!5", "list.#", "[ab].0", "{ab}.ab", `a\b`, `a"b`} {
		set := setOf(t, name)
		if got, ok := firstNumber(set, []byte("{"+decoys+"}")); ok {
			t.Errorf("%s matched another field, of value %v", name, got)
		}
		if got, ok := firstNumber(set, fmt.Appendf(nil, "{%s,%q:7}", decoys, name)); !ok || got != 7 {
			t.Errorf("%s = %v, %v; want 7", name, got, ok)
		}
	}
}

func TestParseRejectsEmptyNames(t *testing.T) {
	for _, text := range []string{"", ".", ".a", "a.", "a..b"} {
		if _, err := field.Parse(text); err == nil || !strings.Contains(err.Error(), "empty") {
			t.Errorf("Parse(%q): %v", text, err)
		}
	}
}

func setOf(t testing.TB, texts ...string) *field.Set {
	t.Helper()
	var paths []field.Path
	for _, text := range texts {
		paths = append(paths, mustParse(t, text))
	}
	return field.NewSet(paths...)
}

func firstNumber(set *field.Set, record []byte) (float64, bool) { return set.Find(record)[0].Number() }
