package query

import "testing"

func TestWindowColumnsCanBeNamedAndNumbered(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT window_start, k, sum(x) s FROM events [RANGE 4s] GROUP BY 1, 2`:            `{00..04,"k":"a","s":4} {00..04,"k":"b","s":5} {04..08,"k":"b","s":6}`,
		`SELECT window_end, k, x FROM events [RANGE 4s] ORDER BY 2 DESC LIMIT 1 OFFSET 1`:  `{00..04,"k":"a","x":1}`,
		`SELECT second(window_end) e, count(*) n FROM events [RANGE 4s] GROUP BY e`:        `{00..04,"e":4,"n":3} {04..08,"e":8,"n":1}`,
		`SELECT DISTINCT second(window_end) e, k FROM events [RANGE 4s] WHERE k = 'a'`:     `{00..04,"e":4,"k":"a"}`,
		`SELECT window_start FROM events [RANGE 4s] GROUP BY window_start`:                 `{00..04} {04..08}`,
		`SELECT k, count(*) n FROM events [RANGE 8s] GROUP BY window_start, window_end, k`: `{00..08,"k":"a","n":2} {00..08,"k":"b","n":2}`,
	} {
		t.Run(sql, func(t *testing.T) {
			e := engineOf(t, Options{TimeField: "t"})
			out := add(t, e, sql, nil)
			process(t, e, offers)
			if _ = e.Close(); brief(out.String()) != want {
				t.Errorf("got %s, want %s", brief(out.String()), want)
			}
		})
	}
}

func TestKeysThatDifferInCaseStayApart(t *testing.T) {
	e := engineOf(t, Options{})
	out := add(t, e, `SELECT id, ID FROM events GROUP BY id, ID`, nil)
	process(t, e, `{"id":1,"ID":2}`)
	if _ = e.Close(); brief(out.String()) != `{"id":1,"ID":2}` {
		t.Errorf("got %s", out.String())
	}
}
