package queries

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/query"
)

var updateSnapshot = flag.Bool("update-snapshot", false, "write the golden snapshot anew")

// everyKind is in the golden snapshot, so it cannot change.
var everyKind = []string{
	`SELECT k, count(*), sum(x), stddev(x), max(k), median(x), count(DISTINCT x) FROM events [RANGE 7s SLIDE 2s] GROUP BY k`,
	`SELECT k, avg(x), quantile(y, 0.9) FROM events [ROWS 20 SLIDE 3] GROUP BY k`,
	`SELECT count(*), min(x) FROM events [SINCE '1970-01-01T00:00:01Z' SLIDE 5s]`,
	`SELECT k, sum(x) FROM events [PARTITION BY k ROWS 4]`,
	`SELECT x FROM events [PARTITION BY k ROWS 3 SLIDE 2]`,
	`SELECT * FROM events [RANGE 4s SLIDE 2s] ORDER BY x LIMIT 3`,
	`SELECT * FROM events [RANGE 6s SLIDE 1s] SKYLINE OF x MIN, y MAX`,
	`SELECT ISTREAM k, max(x) FROM events [RANGE 5s SLIDE 1s] GROUP BY k`,
	`SELECT DSTREAM x FROM events [ROWS 5 SLIDE 1]`,
	`SELECT count(*) FROM events [RANGE 3s] SAMPLE 50 PERCENT`,
	`SELECT x FROM events WHERE x > 3 LIMIT 9 OFFSET 2`,
	`SELECT k FROM events [RANGE 3s] GROUP BY k`,
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func registryWith(t *testing.T, options Options, sqls []string) *Registry {
	t.Helper()
	r, err := New(options)
	must(t, err)
	for _, sql := range sqls {
		_, err := r.Add(Definition{SQL: sql}, nil)
		must(t, err)
	}
	return r
}

func snapshotOf(t *testing.T, r *Registry) []byte {
	t.Helper()
	data, err := r.Snapshot()
	must(t, err)
	return data
}

// play gives each registry the same record, loss or tick.
func play(t *testing.T, random *rand.Rand, n int, registries ...*Registry) {
	line := fmt.Appendf(nil, `{"t":%d,"k":"%c","x":%d,"y":%v,"_weight":%v}`+"\n",
		n/4-random.IntN(5)/4*random.IntN(9), 'a'+random.IntN(4), random.IntN(20)-5, float64(random.IntN(999))/7, []float64{1, 1, 2.5, 10.0 / 3}[random.IntN(4)])
	run, fate := ringbuf.Run{Lines: line, Count: 1, Weight: 1, Arrival: time.Duration(n) * time.Second / 4}, random.IntN(30)
	for _, r := range registries {
		switch fate {
		case 0:
			r.Missed(run)
		case 1:
			r.Tick(run.Arrival)
		default:
			must(t, r.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{run}}))
		}
	}
}

func wantSame(t *testing.T, got, want *Registry) {
	t.Helper()
	sameButForCost := func(a, b Status) bool {
		a.Cost = b.Cost
		return reflect.DeepEqual(a, b)
	}
	if !slices.EqualFunc(got.List(), want.List(), sameButForCost) || got.Stats() != want.Stats() {
		t.Fatalf("got  %+v\nwant %+v", got.List(), want.List())
	}
	for _, s := range want.List() {
		if a, b := bytes.Join(got.Results(s.Name).rows, nil), bytes.Join(want.Results(s.Name).rows, nil); !bytes.Equal(a, b) {
			t.Fatalf("%s gives\n%s\nwant\n%s", s.SQL, a, b)
		}
	}
}

func TestRestoringEqualsAnUninterruptedRun(t *testing.T) {
	seeds := uint64(24)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			options := Options{KeptRows: 50 + random.IntN(500), Engine: query.Options{TimeField: []string{"t", "t", "t", ""}[seed%4], Lateness: time.Duration(seed%3) * time.Second}}
			steady, r := registryWith(t, options, everyKind), registryWith(t, options, everyKind)
			for n := range 300 {
				if random.IntN(25) == 0 {
					data := snapshotOf(t, r)
					r = registryWith(t, options, everyKind[:random.IntN(len(everyKind)+1)])
					must(t, r.Restore(data))
					wantSame(t, r, steady)
				}
				play(t, random, n, steady, r)
			}
			must(t, steady.Close())
			must(t, r.Close())
			wantSame(t, r, steady)
			if i := slices.IndexFunc(r.List(), func(s Status) bool { return s.Rows == 0 }); i >= 0 {
				t.Errorf("%s gave no rows", r.List()[i].SQL)
			}
		})
	}
}

// roundedRows is all kept results, without the last digits, in which processors differ.
func roundedRows(r *Registry) string {
	var text []byte
	for _, s := range r.List() {
		text = fmt.Appendf(text, "%s %s %d\n%s", s.Name, s.State, s.Rows, bytes.Join(r.Results(s.Name).rows, nil))
	}
	return regexp.MustCompile(`\d+\.\d+`).ReplaceAllStringFunc(string(text), func(digits string) string {
		number, _ := strconv.ParseFloat(digits, 64)
		return fmt.Sprintf("%.9g", number)
	})
}

var quantiles = regexp.MustCompile(`("(?:median|quantile)[^"]*":)-?[0-9.]+`)

func TestSnapshotsOfEachVersion(t *testing.T) {
	testStoredSnapshot(t, "testdata/snapshot-v1.bin", false)
	testStoredSnapshot(t, "testdata/snapshot-v2.bin", *updateSnapshot)
}

func testStoredSnapshot(t *testing.T, path string, update bool) {
	options, random := Options{KeptRows: 10, Engine: query.Options{TimeField: "t", Lateness: time.Second}}, rand.New(rand.NewPCG(1, 0))
	steady := registryWith(t, options, everyKind)
	for n := range 50 {
		play(t, random, n, steady)
	}
	if update {
		must(t, os.WriteFile(path, snapshotOf(t, steady), 0o600))
	}
	data, err := os.ReadFile(path)
	must(t, err)
	r, memory := registryWith(t, options, nil), &cappedMemory{maxBytes: 1 << 30}
	r.UseMemory(memory)
	must(t, r.Restore(data))
	if stats := r.Stats(); memory.usedBytes < stats.StateBytes+stats.KeptBytes {
		t.Errorf("%d bytes are charged for %+v", memory.usedBytes, stats)
	}
	for n := range 30 {
		play(t, random, 50+n, steady, r)
		got, want := roundedRows(r), roundedRows(steady)
		if strings.HasSuffix(path, "v1.bin") { // it has the sketch of a quantile, but not its values
			got, want = quantiles.ReplaceAllString(got, "$1"), quantiles.ReplaceAllString(want, "$1")
		}
		if got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	}

	refuse := func(r *Registry, data []byte, want string) {
		t.Helper()
		before := r.List()
		if err := r.Restore(data); err == nil || !strings.Contains(err.Error(), want) || !reflect.DeepEqual(r.List(), before) {
			t.Errorf("got %v, want %s and no change", err, want)
		}
	}
	refuse(registryWith(t, options, []string{"SELECT y FROM events"}), data, `GROUP BY k" when the snapshot was made, and is "SELECT y FROM events"`)
	refuse(registryWith(t, Options{}, everyKind), data, `--time was "t"`)
	refuse(registryWith(t, Options{Engine: query.Options{TimeField: "t", TimeUnit: "ms"}}, nil), data, `--time-unit was "s"`)
	refuse(registryWith(t, Options{MaxQueries: 2, Engine: options.Engine}, nil), data, "--max-queries")
	for i := 0; i < len(data); i += 97 {
		flipped := slices.Clone(data)
		flipped[i] ^= 4
		refuse(r, flipped, "damaged")
		refuse(r, data[:i], "damaged")
	}
}
