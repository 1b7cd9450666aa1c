package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/sinks/field"
)

// nexmarkQueries has the queries of the manual, by their numbers.
func nexmarkQueries(t testing.TB) (queries []queryPair) {
	t.Helper()
	manual, err := os.ReadFile("../../docs/reference/nexmark.md")
	twins, twinsErr := os.ReadFile("testdata/nexmark_duckdb.sql")
	for i, sql := range captures("(?s)```sql\n(.*?)\n```", string(manual)) {
		twin := append(captures(fmt.Sprintf(`-- q%d\n(.*);`, i), string(twins)), sql)[0]
		queries = append(queries, queryPair{ours: sql, duck: twin})
	}
	if err != nil || twinsErr != nil || len(queries) != 23 {
		t.Fatal(len(queries), err, twinsErr)
	}
	return queries
}

type nexmarkFolder string

func writeNexmark(t testing.TB, events, rate int) nexmarkFolder {
	t.Helper()
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not installed")
	}
	dir := t.TempDir()
	succeed(t, "", "loadgen", "nexmark", "--events", fmt.Sprint(events), "--rate", fmt.Sprint(rate), "--out", dir)
	return nexmarkFolder(dir)
}

func (f nexmarkFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f nexmarkFolder) query(sql string) []string {
	return []string{
		"query", "--time", "ts", "--max-groups", "10000000", "--max-query-memory", "8GiB", "--table", "side_input=" + f.path("side_input.csv"),
		"--input", "person=" + f.path("person.ndjson"), "--input", "auction=" + f.path("auction.ndjson"), "--input", "bid=" + f.path("bid.ndjson"), sql,
	}
}

// duckDB runs statements over the folder's files, whose types it is told.
func (f nexmarkFolder) duckDB(statements string) *exec.Cmd {
	script := "CREATE VIEW side_input AS FROM read_csv('side_input.csv', header = true, columns = {key: BIGINT, value: VARCHAR}, auto_detect = false);\n"
	for name, columns := range map[string]string{
		"person":  "id: BIGINT, name: TEXT, email: TEXT, credit_card: TEXT, city: TEXT, state: TEXT",
		"auction": "id: BIGINT, item_name: TEXT, description: TEXT, initial_bid: BIGINT, reserve: BIGINT, seller: BIGINT, category: BIGINT, expires: TIMESTAMP",
		"bid":     "auction: BIGINT, bidder: BIGINT, price: BIGINT, channel: TEXT, url: TEXT",
	} {
		script += fmt.Sprintf("CREATE VIEW %s AS FROM read_json('%[1]s.ndjson', format = 'nd', columns = {%s, ts: TIMESTAMP, extra: TEXT});\n", name, columns)
	}
	duck := exec.Command("duckdb", "-bail", "-no-init")
	duck.Dir, duck.Stdin = string(f), strings.NewReader(script+statements)
	return duck
}

var quotedTime = regexp.MustCompile(`^"\d{4}-\d\d-\d\d[T ]\d`)

// sortedRows spells times and fractions in one way, and puts members and rows in order.
func sortedRows(t *testing.T, path string) (rows []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	times, _ := field.NewTimeReader("")
	for line := range strings.Lines(string(text)) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("the row %s is not JSON", line)
		}
		var members []string
		for key, value := range field.Value(line).Members {
			member := string(value)
			if number, ok := value.Number(); ok && value[0] != '"' {
				member = strconv.FormatFloat(number, 'g', 11, 64)
			} else if quotedTime.Match(value) {
				micros, _ := times.Micros(value)
				member = fmt.Sprint(micros)
			}
			members = append(members, string(key)+":"+member)
		}
		rows = append(rows, strings.Join(slices.Sorted(slices.Values(members)), ","))
	}
	return slices.Sorted(slices.Values(rows))
}

func TestNexmarkAgreesWithDuckDB(t *testing.T) {
	t.Parallel()
	f, queries := writeNexmark(t, 12_000, 150), nexmarkQueries(t)
	flags := []string{"--time", "ts", "--overflow", "reject", "--deadline", "1m", "--idle", "1h", "--table", "side_input=" + f.path("side_input.csv")}
	var statements string
	for i, q := range queries {
		statements += fmt.Sprintf("COPY (%s) TO 'duck%d' (FORMAT json);\n", q.duck, i)
		flags = append(flags, "--query", fmt.Sprintf("q%d=%s", i, q.ours), "--query-sink", fmt.Sprintf("q%d=file:%s%[1]d", i, f.path("live")))
	}
	if out, err := f.duckDB(statements).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	s := serve(t, append(flags, "--stream", "person", "--stream", "auction", "--stream", "bid")...)
	for _, stream := range []string{"bid", "person", "auction"} {
		records, _ := os.ReadFile(f.path(stream + ".ndjson"))
		s.postPatiently(t, "/v1/ingest/"+stream, string(records))
	}
	s.stop(t)

	for i, q := range queries {
		want := sortedRows(t, f.path(fmt.Sprint("duck", i)))
		rows, warnings, _ := run(t, "", f.query(q.ours)...)
		for where, got := range map[string][]string{"over files": sortedRows(t, writeFile(t, "rows", rows)), "in the gateway": sortedRows(t, f.path(fmt.Sprint("live", i)))} {
			if !slices.Equal(got, want) || len(want) == 0 || warnings != "" {
				for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
					got, want = got[1:], want[1:]
				}
				t.Errorf("q%d %s: %sfrom the first difference on, %d rows %s, want %d rows %s", i, where, warnings, len(got), got[:min(len(got), 1)], len(want), want[:min(len(want), 1)])
				break
			}
		}
	}
}
