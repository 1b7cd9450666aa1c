package syntax

import (
	"strings"
	"testing"
	"time"
)

func mustParse(t *testing.T, sql string) *Select {
	t.Helper()
	s, err := Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var canonical = map[string]string{
	"case when a then 1 when b then 2 when c then f(1,2,3,4) end": "CASE WHEN a THEN 1 WHEN b THEN 2 WHEN c THEN f(1, 2, 3, 4) END",
	"COUNT( * )":                                                       "count(*)",
	"count(distinct time)":                                             "count(DISTINCT time)",
	"(a+1)*2-(b-c)||'it''s'":                                           "(a + 1) * 2 - (b - c) || 'it''s'",
	"`a b`.c + order.items.0 + rows":                                   `"a b.c" + order.items.0 + rows`,
	"a!=1 and (b or not c) and - -1.0":                                 "a <> 1 AND (b OR NOT c) AND -(-1.0)",
	"a not in (1,2)":                                                   "NOT a IN (1, 2)",
	"a between 1 and 2 and b is null":                                  "a BETWEEN 1 AND 2 AND b IS NULL",
	"a ilike 'x' escape '!'":                                           "a ILIKE 'x' ESCAPE '!'",
	"a is not distinct from f()":                                       "NOT a IS DISTINCT FROM f()",
	"case a when 1 then 2 else 3 end":                                  "CASE a WHEN 1 THEN 2 ELSE 3 END",
	"a[1].b + interval '1 hour 30 min' - interval (n) days":            "a[1].b + INTERVAL 90 MINUTE - INTERVAL (n) DAY",
	"b - a < interval 5s":                                              "b < a + INTERVAL 5 SECOND",
	"t at time zone 'UTC'":                                             "timezone('UTC', t)",
	"interval + over + join + left + session + at":                     "interval + over + join + left + session + at",
	"sum(x) over (partition by a, b order by t desc rows 2 preceding)": "sum(x) OVER (PARTITION BY a, b ORDER BY t DESC ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)",
	"row_number() over ()":                                             "row_number() OVER ()",
	"case when a then b::int end":                                      "CASE WHEN a THEN CAST(b AS BIGINT) END",
}

func TestCanonicalText(t *testing.T) {
	for written, want := range canonical {
		if got := mustParse(t, "select "+written+" from events").Items[0].Expr.String(); got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestClauses(t *testing.T) {
	s := mustParse(t, `SELECT istream DISTINCT *, a n, b AS "x y" /* c */ FROM events [RANGE 1h30m SLIDE 10 minutes] SAMPLE 2 PERCENT
		WHERE a GROUP BY a, b HAVING n SKYLINE OF min MIN, b MAX ORDER BY a DESC NULLS FIRST, b LIMIT 5 OFFSET 2 UNTIL 60; -- c`)
	for name, ok := range map[string]bool{
		"items":   s.Stream == IStream && s.Distinct && s.Items[0].Expr == nil && s.Items[1].Alias == "n" && s.Items[2].Alias == "x y",
		"window":  s.Window.Kind == Range && s.Window.Range == 90*time.Minute && s.Window.Slide == 10*time.Minute,
		"groups":  s.Where.Name == "a" && len(s.GroupBy) == 2 && s.Having.Name == "n",
		"skyline": !s.Skyline[0].Max && s.Skyline[1].Max,
		"order":   s.OrderBy[0].Desc && s.OrderBy[0].NullsFirst && !s.OrderBy[1].Desc && !s.OrderBy[1].NullsFirst,
		"limits":  s.Limit == 5 && s.Offset == 2 && s.Until.Unix() == 60 && s.SamplePercent == 2,
	} {
		if !ok {
			t.Errorf("wrong %s in %+v", name, s)
		}
	}
	window := func(text string) Window { return mustParse(t, "SELECT a FROM events "+text).Window }
	if w := window("[PARTITION BY a, b ROWS 10 SLIDE 2]"); w.Kind != Rows || w.Rows != 10 || w.SlideRows != 2 || len(w.Partition) != 2 {
		t.Errorf("rows: %+v", w)
	}
	if w := window("[SINCE '1970-01-02' SLIDE 500ms]"); w.Kind != Since || w.From.Unix() != 86400 || w.Slide != time.Second/2 {
		t.Errorf("since: %+v", w)
	}
	if w := window("[FROM 1 TO '1970-01-02']"); w.Kind != Snapshot || w.From.Unix() != 1 || w.To.Unix() != 86400 {
		t.Errorf("snapshot: %+v", w)
	}
}

func TestSources(t *testing.T) {
	s := mustParse(t, `EXPLAIN WITH w AS (SELECT count(*) over, a join, interval day FROM left) SELECT x.*, 1 FROM w x [RANGE 1 MINUTE] LEFT OUTER JOIN (SELECT * FROM b) [RANGE 1m] y
		ON x.left = on AND x.a[1] > 0, unnest(x.tags) t(tag) JOIN c AS z USING (id) JOIN d ON 1 QUALIFY emit EMIT EVERY 5 seconds EMIT EMPTY`)
	var aliases []string
	for _, item := range s.With[0].Query.Items {
		aliases = append(aliases, item.Alias)
	}
	for _, join := range s.Joins {
		aliases = append(aliases, join.Alias)
	}
	if got := strings.Join(aliases, " "); got != "over join day y t z " || !s.Explain || s.Items[0].Of != "x" || s.From.Alias != "x" || s.Window.Range != time.Minute ||
		!s.Joins[0].Left || s.Joins[0].Window.Kind != Range || s.Joins[1].Column != "tag" || s.Joins[2].Using[0] != "id" || s.EmitEvery != 5*time.Second || !s.EmitEmpty {
		t.Errorf("aliases %q in %+v", got, s)
	}
}

func TestErrors(t *testing.T) {
	for sql, want := range map[string]string{
		"":                                     "expected SELECT",
		"SELEC a":                              "expected SELECT",
		"SELECT FROM events":                   "line 1, column 8: expected an expression",
		"SELECT a +\n, b":                      "line 2, column 1: expected an expression, but found \",\"\n  , b\n  ^",
		"SELECT a":                             "expected FROM, but found the end",
		"SELECT f(a FROM events":               `expected ")"`,
		"SELECT 'a FROM events":                "never closed",
		"SELECT * EXCLUDE (a, A) FROM events":  "column 22: \"A\" is named twice",
		"SELECT * EXCLUDE () FROM events":      "expected a name",
		"SELECT a IS 1":                        "expected NULL or TRUE or FALSE or DISTINCT",
		"SELECT a NOT 1":                       "expected IN, BETWEEN",
		"SELECT a FROM events [1h]":            "expected RANGE, ROWS",
		"SELECT a FROM events [RANGE 5]":       "expected a unit",
		"SELECT a FROM events [RANGE 0s]":      "expected a duration from",
		"SELECT a FROM events WHERE":           "expected an expression",
		"SELECT a FROM events SKYLINE OF a":    "expected MIN or MAX",
		"SELECT a FROM events LIMIT 1 WHERE a": "in the order",

		"SELECT " + strings.Repeat("(", 9999):                     "nested more than",
		"SELECT " + strings.Repeat("a+", 999) + "a FROM events":   "operations deep",
		"SELECT " + strings.Repeat("NOT ", 999) + "a FROM events": "operations deep",
		strings.Repeat(" ", MaxTextBytes+1):                       "64 KiB",
	} {
		if _, err := Parse(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", sql, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for written := range canonical {
		f.Add("SELECT " + written + " FROM events [RANGE 1h SLIDE 1 MINUTE] ORDER BY 1 UNTIL '2024-01-31'")
	}
	f.Fuzz(func(t *testing.T, sql string) {
		s, err := Parse(sql)
		if err != nil {
			if len(sql) <= MaxTextBytes && !strings.HasPrefix(err.Error(), "line ") {
				t.Fatalf("no position in %v", err)
			}
			return
		}
		// Canonical text may be longer and more nested than what was written.
		if n := s.Items[0].Expr; n != nil && n.Kind != Field && n.height < maxNesting/2 && len(sql) < 1<<10 {
			if again := mustParse(t, "SELECT "+n.String()+" FROM events").Items[0].Expr; again.String() != n.String() {
				t.Fatalf("%s became %s", n, again)
			}
		}
	})
}
