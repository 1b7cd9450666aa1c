package expr

import (
	"bytes"
	"cmp"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks/query/internal/syntax"
)

var record = []byte(`{"n":150,"x":2.5,"s":"Héllo","digits":"42","no":null,"yes":true,"o":{"k":[1,2]},` +
	`"id":12345678901234567891,"at":"2024-05-15T10:20:30Z","like":"H%"}`)

func parse(tb testing.TB, text string) (*syntax.Select, *syntax.Node) {
	tb.Helper()
	s, err := syntax.Parse("SELECT " + text + " FROM events")
	if err != nil {
		tb.Fatal(err)
	}
	return s, s.Items[0].Expr
}

func compile(tb testing.TB, text string, resolve Resolver) (Eval, func() bool) {
	tb.Helper()
	s, n := parse(tb, text)
	row := NewRow("")
	c := &Compiler{Query: s, Row: row, Resolve: resolve, Mismatches: new(Mismatches)}
	eval, err := c.Compile(n)
	filter, filterErr := c.Filter(n)
	if err := cmp.Or(err, filterErr); err != nil {
		tb.Fatal(err)
	}
	row.Load(record)
	return eval, filter
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		`at + INTERVAL 90 MINUTE`: `"2024-05-15T11:50:30Z"`, `'2024-01-31' + INTERVAL 1 MONTH`: `"2024-02-29T00:00:00Z"`,
		`at - INTERVAL (n) SECOND = '15 May 2024 12:18 +02:00'`: "true", `date_diff('day', '2024-05-14 23:59', at)`: "1",
		`date_diff('month', at, '2023-12-31')`: "-5", `time_bucket(INTERVAL 7 MINUTE, at)`: `"2024-05-15T10:20:00Z"`,
		`strftime(at, '%d.%-m.%Y %H%% %g')`: `"15.5.2024 10% 000"`, `at AT TIME ZONE 'Asia/Kolkata'`: `"2024-05-15T15:50:30"`,
		`date_trunc('day', at AT TIME ZONE 'America/New_York') AT TIME ZONE 'America/New_York'`: `"2024-05-15T04:00:00Z"`,
		`'2024-01-01 12:00' AT TIME ZONE 'Europe/Berlin'`:                                       `"2024-01-01T11:00:00Z"`, `o.k[2] + len(o.k) + len(s)`: "9",
	} {
		if eval, _ := compile(t, text, nil); string(eval().AppendJSON(nil)) != want {
			t.Errorf("%s is %s, want %s", text, eval().AppendJSON(nil), want)
		}
	}
}

func TestValues(t *testing.T) {
	for want, texts := range map[string][]string{
		"true": {
			"n > 100", "100 < n", "n >= 150.0", "x < 3", "x = 2.5", "digits = 42", "n = '150'", "s = 'Héllo'", "s > 'A'",
			"no OR yes", "gone IS NULL", "no IS NOT DISTINCT FROM gone", "no IS NOT TRUE", "n BETWEEN 1 AND 150",
			"n IN (1, 2, 3, 150)", "digits IN (1, 2, 3, 42)", "s LIKE 'H_l%o'", "s ILIKE '%É%L%'", `s LIKE "like"`,
			"'5%' LIKE '5!%' ESCAPE '!'", "id > 12345678901234567890", "9007199254740993 > 9007199254740992.0",
			"regexp_matches(s, 'l+')", "contains(s, 'll')", "starts_with(s, 'H')", "ends_with(s, 'o')", "'T'::bool",
			"at < '2024-05-15 11:00'", "at = '2024-05-15T12:20:30+02:00'", "at BETWEEN '2024-05-15' AND '2024-05-15 10:20:30'",
			"at > TIMESTAMP '15 May 2024 10:00'", "date_trunc('day', at) = DATE '2024-05-15'", "n < '1970-01-01 00:02:31'",
			"at IN ('2024-05-12', '2024-05-13', '2024-05-14', '2024-05-15 10:20:30')", "s <> '2024-05-15'", "minute(n) = 2",
			"digits < DATE '1970-01-02'",
		},
		"false": {"no AND NOT yes", "200 <= n", "s <> 'Héllo'", "n NOT IN (150, NULL)", "'aba' LIKE 'ab%ba'", "n BETWEEN no AND 1"},
		"null": {
			"gone", "no = no", "no < '2024-05-15'", "NOT no", "no AND yes", "s > 1", "s <> 1", "s + 1", "1 / 0", "1 // 0", "1 % 0", "n IN (1, NULL)",
			"s || no", "sqrt(-1)", "ln(0)", "pow(no, 0)", "s::int", "nullif(n, 150)", "year(s)", "CASE WHEN no THEN 1 END",
			strings.Repeat("replace(", 9) + "'a'" + strings.Repeat(", 'a', 'aaaaaaaaaa')", 9),
		},
		"3": {
			"1 + 2 * 3 - 4", "7 // 2", "7 % 4", "6 / 2", "round(x)", "ceil(x)", "abs(-3)", "log(1000)", "log(2, 8)", "2.5::int",
			"strpos(s, 'l')", "coalesce(no, 3)", "greatest(1, no, 3)", "least(n, 3)", "if(no, 1, 3)", "o.k.1 + 1",
			"CASE n WHEN 1 THEN 2 WHEN 150 THEN 3 END", "length(s) - 2", "CAST('3' AS BIGINT)",
		},
		`"él"`: {
			"substr(s, 2, 2)", "substr(s, -4, 2)", "substr(s, 4, -2)", "right(left(s, -2), 2)", "trim(' él ')", "lower('ÉL')",
			"split_part('a,él,b', ',', -2)", "concat('é', no, 'l')", "reverse('lé')", "regexp_extract(s, 'H(..)', 1)",
		},
		"9223372036854775807":    {"9223372036854775806 + 1"},
		"9223372036854776000":    {"9223372036854775807 + 1", "4611686018427387904 * 2", "-9223372036854775808 // -1"},
		"12345678901234567891":   {"id"},
		"200":                    {"round(n, -2)"},
		`{"k":[1,2]}`:            {"o"},
		`"150\n2.0"`:             {"n || '\n' || 2.0"},
		`"2024-05-13T00:00:00Z"`: {"date_trunc('week', at)"},
		`"2024-04-01T00:00:00Z"`: {"date_trunc('quarter', at)"},
		"1715768430":             {"epoch(at)"},
		"2074":                   {"year(at) + month(at) + day(at) + hour(at) + minute(at)"},
	} {
		for _, text := range texts {
			eval, filter := compile(t, text, nil)
			if got := string(eval().AppendJSON(nil)); got != want || filter() != eval().IsTrue() {
				t.Errorf("%s: got %s, and %t as a filter; want %s", text, got, filter(), want)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"1 + lngth(s)":              `column 12: there is no function "lngth"; the nearest is length`,
		"abs(n) FILTER (WHERE yes)": "abs is no aggregate",
		"round()":                   "takes 1 or 2 arguments, not 0",
		"sum(n)":                    "aggregate sum cannot stand here",
		"regexp_matches(s, '(')":    "missing closing )",
		"date_trunc('eon', at)":     "expected 'year'",
	} {
		s, n := parse(t, text)
		if _, err := (&Compiler{Query: s, Row: NewRow(""), Mismatches: new(Mismatches)}).Compile(n); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestOrderAndKeysAgree(t *testing.T) {
	ascending := [][]string{
		{"null"}, {"false"}, {"true"}, {"-10000000000000000001"}, {"-1e19"}, {"-9223372036854775808", "-9223372036854775808.0"},
		{"0", "-0.0"}, {"1", "1.0", `"1"`}, {"1.5"}, {"9223372036854775807"}, {"9223372036854775808", "9223372036854775808.0"},
		{"10000000000000000000", "1e19"}, {"10000000000000000001"}, {`""`}, {`"1a"`}, {`"a"`}, {"[1]"},
	}
	for i, lefts := range ascending {
		for j, rights := range ascending {
			a, b := ParseJSON([]byte(lefts[0])), ParseJSON([]byte(rights[len(rights)-1]))
			if Compare(a, b) != cmp.Compare(i, j) || bytes.Equal(a.AppendKey(nil), b.AppendKey(nil)) != (i == j) {
				t.Errorf("%v against %v: wrong order or key", lefts, rights)
			}
		}
	}
}

func TestResolverComesBeforeShortCuts(t *testing.T) {
	_, filter := compile(t, "n = 7", func(n *syntax.Node) (eval Eval, _ error) {
		if n.Kind == syntax.Field {
			eval = func() Value { return OfInt(7) }
		}
		return eval, nil
	})
	if !filter() {
		t.Error("the record's field was used")
	}
}

func TestSlotsAddedBetweenRecords(t *testing.T) {
	row := NewRow("")
	gone, _ := row.Slot("gone")
	row.Load(record)
	n, _ := row.Slot("n")
	row.Load(record)
	if again, _ := row.Slot("n"); again != n || *row.cell(n) != OfInt(150) || row.Unseen([]int{n}) != nil {
		t.Errorf("slot %d has %v", again, *row.cell(n))
	}
	if err := row.Unseen([]int{gone}); err == nil || !strings.Contains(err.Error(), `"gone"; fields seen: "n"`) {
		t.Errorf("got %v", err)
	}
}

func TestNoAllocation(t *testing.T) {
	eval, _ := compile(t, "n * x + 1 > digits AND s ILIKE 'h%' AND n IN (1, 150) AND s <> 3", nil)
	if count := testing.AllocsPerRun(10, func() { eval() }); count != 0 {
		t.Errorf("%v allocations", count)
	}
}

func BenchmarkFilter(b *testing.B) {
	_, filter := compile(b, "n > 100", nil)
	for b.Loop() {
		filter()
	}
}
