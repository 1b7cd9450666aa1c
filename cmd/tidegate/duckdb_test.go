package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

var duckSeeds = flag.Uint64("duckdb-seeds", 8, "how many tables to compare with DuckDB, at 40 queries each")

func TestQueriesAgreeWithDuckDB(t *testing.T) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("duckdb is not installed")
	}
	for seed := range *duckSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			rows := messyRows(random)
			var path string
			switch seed % 4 {
			case 0:
				path = writeFile(t, "us.csv", spreadsheet{',', ",", ".", "1/2/2006 3:04 PM"}.save(rows))
			case 1:
				path = writeFile(t, "de.csv", spreadsheet{';', ".", ",", "02.01.2006 15:04"}.save(rows))
			case 2:
				path = writeFile(t, "uk.tsv", spreadsheet{'\t', "", ".", "02/01/2006 15:04:05"}.save(rows))
			default:
				path = writeFile(t, "events.ndjson", asMessyJSON(random, rows))
			}
			queries := make([]queryPair, 40)
			for i := range queries {
				queries[i] = randomQuery(random)
			}
			for i, want := range askDuckDB(t, rows, queries) {
				got, warnings, code := run(t, "", "query", "--time", "ts", queries[i].ours, path)
				if difference := firstDifference(t, got, want); code != 0 || warnings != "" || difference != "" {
					t.Errorf("%s\nexit code %d: %s%s", queries[i].ours, code, warnings, difference)
				}
			}
		})
	}
}

// askDuckDB gives the NDJSON of each query.
func askDuckDB(t *testing.T, rows []messyRow, queries []queryPair) (answers []string) {
	t.Helper()
	script := asDuckTable(rows)
	for i, q := range queries {
		script += fmt.Sprintf("COPY (%s) TO '%d' (FORMAT json);\n", q.duck, i)
	}
	duck := exec.CommandContext(t.Context(), "duckdb", "-bail", "-no-init")
	duck.Dir, duck.Stdin = t.TempDir(), strings.NewReader(script)
	if out, err := duck.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	for i := range queries {
		answer, err := os.ReadFile(filepath.Join(duck.Dir, strconv.Itoa(i)))
		if err != nil {
			t.Fatal(err)
		}
		answers = append(answers, string(answer))
	}
	return answers
}

func firstDifference(t *testing.T, got, want string) string {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"{}", "\n"), strings.Split(want+"{}", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		var a, b map[string]json.RawMessage
		if err := errors.Join(json.Unmarshal([]byte(gotLines[i]), &a), json.Unmarshal([]byte(wantLines[i]), &b)); err != nil {
			t.Fatal(err)
		}
		if !sameRow(a, b) {
			return fmt.Sprintf("row %d is %s, want %s", i+1, gotLines[i], wantLines[i])
		}
	}
	return ""
}

// sameRow passes over the quotes of a number: Tidegate keeps a field's, and DuckDB gives them to its widest types.
func sameRow(got, want map[string]json.RawMessage) bool {
	return maps.EqualFunc(got, want, func(a, b json.RawMessage) bool {
		left, right := string(a), string(b)
		_, _ = json.Unmarshal(a, &left), json.Unmarshal(b, &right)
		x, errLeft := strconv.ParseFloat(left, 64)
		y, errRight := strconv.ParseFloat(right, 64)
		if errLeft != nil || errRight != nil || a[0] == '"' && len(left) > 1 && left[0] == '0' && left[1] != '.' {
			return left == right
		}
		return math.Abs(x-y) <= 1e-9*max(1, math.Abs(y))
	})
}
