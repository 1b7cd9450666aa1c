package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// sqlGrammar has the choices for each <part> of a query over [messyColumns].
var sqlGrammar = map[string][]string{
	"whole": {
		"n", "n", "big", "id", "3", "0", "-2", "(<whole> + <whole>)", "(<whole> - <whole>)", "(n * <small>)", "(<whole> % 7)", "(<whole> // 4)", "abs(<whole>)",
		"length(<text>)", "strpos(<text>, 'a')", "coalesce(<whole>, <whole>)", "nullif(<whole>, 3)", "sign(<whole>)", "day(ts)", "hour(ts)",
		"CASE WHEN <truth> THEN <whole> ELSE <whole> END", "greatest(<whole>, <whole>)", "least(n, id)",
	},
	"small": {"1", "2", "3"},
	"number": {
		"x", "x", "<whole>", "<whole>", "(<number> + <number>)", "(x * <number>)", "(<number> / 4)", "(x / nullif(n, 0))", "round(x, 1)", "round(x)", "floor(<number>)",
		"ceil(x)", "sqrt(abs(<number>))", "(- x)", "if(<truth>, x, n)", "n::DOUBLE", "x::INTEGER", "pow(n, 2)",
	},
	"text": {
		"k", "k", "s", "s", "zip", "'a'", "upper(k)", "lower(<text>)", "(<text> || '-' || <text>)", "concat(k, '#', n)", "substr(s, <small>, 3)", "left(s, 2)",
		"replace(<text>, 'a', 'o')", "split_part(s, ',', 1)", "coalesce(<text>, 'none')", "reverse(k)", "trim(<text>)", "regexp_extract(s, '[a-z]+')",
		"CASE k WHEN 'a' THEN 'first' WHEN 'b' THEN s END",
	},
	"truth": {
		"flag", "flag = true", "<number> <compare> <number>", "x <compare> <whole>", "k <compare> 'b'", "zip = '01067'", "version LIKE '%1.10'", "n IN (1, 2, 3)", "n NOT IN (1, NULL)",
		"k IN ('a', 'B')", "x BETWEEN 0 AND <whole>", "<text> LIKE '%a%'", "s ILIKE 'zo_'", "<number> IS NULL", "<text> IS NOT NULL", "n IS DISTINCT FROM 3",
		"(<truth> AND <truth>)", "(<truth> OR <truth>)", "(NOT (<truth>))", "contains(s, 'e')", "starts_with(<text>, 'n')", "ts <compare> '2024-03-10 12:00:00'",
	},
	"compare": {"=", "<>", "<", "<=", ">", ">="},
	"value":   {"<number>", "<text>", "(<truth>)"},
	"key":     {"k", "zip", "flag", "n", "n % 3", "lower(k)", "day(ts)", "x > 20", "right(version, 3)"},
	"aggregate": {
		"count(*)", "count(<value>)", "count(DISTINCT n)", "count(DISTINCT version)", "count(DISTINCT <text>)", "sum(<number>)", "avg(<number>)", "min(<number>)", "max(<number>)",
		"min(k)", "max(s)", "median(<number>)", "quantile(x, 0.9)", "quantile_cont(n, 0.25)", "stddev(x)", "var_pop(n)", "sum(big) FILTER (WHERE <truth>)", "max(n) - min(n)",
	},
	"where": {"", "WHERE <truth>"},
	"order": {"", "DESC", "NULLS FIRST", "DESC NULLS LAST"},
	"query": {
		"SELECT id, <value> AS a, <value> AS b FROM events <where> ORDER BY id",
		"SELECT id FROM events <where> ORDER BY x <order>, id LIMIT 9 OFFSET <small>",
		"SELECT id, -n AS n FROM events <where> ORDER BY n <order>, id",
		"SELECT id, -n AS n FROM events <where> ORDER BY n + 1 <order>, id",
		"SELECT <aggregate> AS a, <aggregate> AS b FROM events <where>",
		"SELECT <key> AS g, <aggregate> AS a, <aggregate> AS b FROM events <where> GROUP BY g ORDER BY g <order>",
		"SELECT <key> AS g, k, count(*) AS c FROM events <where> GROUP BY 1, 2 HAVING c > <small> ORDER BY c DESC, 1, 2",
		"SELECT n % 2 AS n, <aggregate> AS a, min(id) AS first FROM events GROUP BY n ORDER BY first",
		"SELECT k, sum(n) AS n FROM events GROUP BY k HAVING sum(n) > <small> ORDER BY n <order>, k",
		"SELECT DISTINCT <key> AS a, <key> AS b FROM events <where> ORDER BY a, b",
	},
}

var sqlPart = regexp.MustCompile(`<([a-z]+)>`)

func expandSQL(random *rand.Rand, template string, depth int) string {
	return sqlPart.ReplaceAllStringFunc(template, func(part string) string {
		choices := sqlGrammar[strings.Trim(part, "<>")]
		if depth > 4 { // the first choices end
			choices = choices[:2]
		}
		return expandSQL(random, oneOf(random, choices...), depth+1)
	})
}

// queryPair is one question in both dialects.
type queryPair struct{ ours, duck string }

func randomQuery(random *rand.Rand) queryPair {
	where, aggregate := expandSQL(random, "<where>", 0), expandSQL(random, "<aggregate>", 0)
	switch random.IntN(10) {
	case 0:
		hours := 6 << random.IntN(3)
		return queryPair{
			fmt.Sprintf("SELECT k, %s AS a FROM events [RANGE %dh SLIDE 6h] %s GROUP BY k ORDER BY k", aggregate, hours, where),
			fmt.Sprintf(`SELECT strftime(w, '%%xT%%XZ') AS window_start, strftime(w + INTERVAL %[2]d HOUR, '%%xT%%XZ') AS window_end, k, %[1]s AS a
				FROM range(TIMESTAMP '2024-03-01', TIMESTAMP '2024-04-01', INTERVAL 6 HOUR) starts(w) JOIN events ON ts >= w AND ts < w + INTERVAL %[2]d HOUR
				%[3]s GROUP BY w, k ORDER BY w, k`, aggregate, hours, where),
		}
	case 1:
		return queryPair{
			fmt.Sprintf("SELECT id FROM events %s SKYLINE OF x MIN, n MAX ORDER BY id", where),
			fmt.Sprintf(`WITH e AS (FROM events %s) SELECT id FROM e a WHERE x + n IS NOT NULL
				AND NOT EXISTS (FROM e b WHERE b.x <= a.x AND b.n >= a.n AND (b.x < a.x OR b.n > a.n)) ORDER BY id`, where),
		}
	}
	sql := expandSQL(random, "<query>", 0)
	return queryPair{sql, sql}
}
