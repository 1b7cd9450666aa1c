package archive

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/tidegate/tidegate/ringbuf"
)

var (
	update  = flag.Bool("update", false, "write the golden files anew")
	arrival = time.Date(2026, 12, 25, 13, 4, 5, 6e6, time.UTC)
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func batchOf(lines string) *ringbuf.Batch {
	return &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(lines), Count: strings.Count(lines, "\n"), Arrival: time.Duration(arrival.UnixNano())}}}
}

func write(t *testing.T, config Config, batches ...string) {
	t.Helper()
	w, err := NewWriter(config)
	check(t, err)
	for _, lines := range batches {
		check(t, w.Process(t.Context(), batchOf(lines)))
	}
	check(t, w.Close())
}

func contents(path string) (string, error) {
	file, err := OpenFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoder, _ := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	defer decoder.Close()
	text, err := io.ReadAll(decoder)
	return string(text), err
}

func wantContents(t *testing.T, path, want string) {
	t.Helper()
	if got, err := contents(path); got != want || err != nil {
		t.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func atHour(hour int) string { return fmt.Sprintf(`{"t":"2024-01-31T%02d:30:00Z"}`+"\n", hour) }

func hoursOf(t *testing.T, dir, timeField string, from, to time.Time) (hours []int) {
	t.Helper()
	paths, _, err := Files(dir, timeField, from, to)
	check(t, err)
	for _, path := range paths {
		p, _ := partOf(filepath.Base(path))
		hours = append(hours, p.hour.Hour())
	}
	return hours
}

// allContents reads a whole archive.
func allContents(t *testing.T, dir string) (text string, bytes int64) {
	t.Helper()
	paths, _, err := Files(dir, "", time.Time{}, time.Time{})
	check(t, err)
	for _, path := range paths {
		more, err := contents(path)
		check(t, err)
		info, err := os.Stat(path)
		check(t, err)
		text, bytes = text+more, bytes+info.Size()
	}
	return strings.ReplaceAll(text, `"_time":"2026-12-25T13:04:05.006Z"`, "@"), bytes
}

func TestGoldenFormat(t *testing.T) {
	const golden, lines = "testdata/v2", `{"n":1}` + "\n{ }\n" + ` { "_time":7,"__time":8,"a_time":9,"in":{"_time":7}}` + "\n"
	fresh := t.TempDir()
	if *update {
		fresh = golden
	}
	write(t, Config{Dir: fresh, MaxBytes: 400, TimeUnit: "ms"}, lines)
	for _, dir := range []string{golden, fresh} {
		if got, _ := allContents(t, dir); got != `{"n":1,@}`+"\n{ @}\n"+` { "__time":7,"___time":8,"a_time":9,"in":{"_time":7},@}`+"\n" || TimeUnit(dir) != "ms" {
			t.Errorf("%s holds %s", dir, got)
		}
		wantContents(t, filepath.Join(dir, "2026-12-25T13_000001.ndjson.zst"), `{ "_time":"2026-12-25T13:04:05.006Z"}`+"\n")
	}
}

func TestVersion1OpensAndCanBeAddedTo(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	write(t, Config{Dir: dir}, `{"n":3}`+"\n")
	if got, _ := allContents(t, dir); got != "{\"n\":1,@}\n{ @}\n{@,\"n\":2}\n{\"in\":{\"_time\":7},@}\n{\"n\":3,@}\n" {
		t.Errorf("it holds %s", got)
	}
}

func TestASecondWriterIsRefused(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	first, err := NewWriter(config)
	check(t, err)
	if _, err := NewWriter(config); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("got %v", err)
	}
	check(t, first.Close())
	write(t, config, "{}\n")
}

func TestABusyHourLosesOnlyItsOldestAtTheCap(t *testing.T) {
	const capBytes, records = 4000, 120
	config := Config{Dir: t.TempDir()} // the first half is in one file, as version 1 would have it
	var sent string
	for n := range records {
		if n == records/2 {
			config.MaxBytes = capBytes
		}
		write(t, config, fmt.Sprintf(`{"n":%d}`+"\n", n))
		sent += fmt.Sprintf(`{"n":%d,@}`+"\n", n)
		if kept, bytes := allContents(t, config.Dir); !strings.HasSuffix(sent, kept) || n >= records/2 && (bytes > capBytes || bytes < capBytes*3/4) {
			t.Fatalf("after %d records it has %d bytes: %s", n+1, bytes, kept)
		}
	}
}

func TestFilesSkipsHours(t *testing.T) {
	dir := t.TempDir()
	write(t, Config{Dir: dir, TimeField: "t"}, atHour(3)+atHour(1)+"{}\n"+atHour(2)+atHour(1))
	wantContents(t, filepath.Join(dir, "2024-01-31T01.ndjson.zst"), atHour(1)+atHour(1))
	from := time.Date(2024, 1, 31, 2, 0, 0, 0, time.UTC)
	for timeField, want := range map[string][]int{"": {2}, "t": {2}, "other": {1, 2, 3, 13}} {
		if got := hoursOf(t, dir, timeField, from, from.Add(time.Hour)); !slices.Equal(got, want) {
			t.Errorf("by %q: hours %v, want %v", timeField, got, want)
		}
	}
}

func TestTornFrameHidesNothing(t *testing.T) {
	config := Config{Dir: t.TempDir(), TimeField: "t"}
	path := filepath.Join(config.Dir, "2024-01-31T01.ndjson.zst")
	write(t, config, atHour(1))
	frame, err := os.ReadFile(path)
	check(t, err)
	tails := [][]byte{make([]byte, 100)}
	for size := range len(frame) {
		tails = append(tails, frame[:size])
	}
	for _, tail := range tails {
		check(t, os.WriteFile(path, slices.Concat(frame, tail), 0o600))
		wantContents(t, path, atHour(1))
		write(t, config, atHour(1))
		wantContents(t, path, atHour(1)+atHour(1))
	}
}

func TestDamageIsReportedAndSetAside(t *testing.T) {
	config := Config{Dir: t.TempDir(), TimeField: "t"}
	path := filepath.Join(config.Dir, "2024-01-31T01.ndjson.zst")
	write(t, config, atHour(1))
	frame, err := os.ReadFile(path)
	check(t, err)
	tail := slices.Concat([]byte("garbage"), frame)
	check(t, os.WriteFile(path, slices.Concat(frame, tail), 0o600))
	if got, err := contents(path); got != atHour(1) || err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("read %q, %v", got, err)
	}
	write(t, config, atHour(1))
	wantContents(t, path, atHour(1)+atHour(1))
	if aside, _ := os.ReadFile(path + ".damaged"); !slices.Equal(aside, tail) {
		t.Errorf("set aside %q", aside)
	}
}

func TestFailedBatchLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	w, err := NewWriter(Config{Dir: dir, TimeField: "t"})
	check(t, err)
	obstacle := filepath.Join(dir, "2024-01-31T02.ndjson.zst")
	check(t, os.Mkdir(obstacle, 0o700))
	if w.Process(t.Context(), batchOf(atHour(1)+atHour(2))) == nil {
		t.Fatal("wrote to a folder")
	}
	check(t, os.Remove(obstacle))
	check(t, w.Process(t.Context(), batchOf(atHour(1)+atHour(2))))
	wantContents(t, filepath.Join(dir, "2024-01-31T01.ndjson.zst"), atHour(1))
}

func TestCapDeletesOldestOwnHours(t *testing.T) {
	config := Config{Dir: t.TempDir(), TimeField: "t"}
	write(t, config, atHour(1))
	info, err := os.Stat(filepath.Join(config.Dir, "2024-01-31T01.ndjson.zst"))
	check(t, err)
	foreign := filepath.Join(config.Dir, "2020-01-01T1.ndjson.zst")
	check(t, os.WriteFile(foreign, make([]byte, 1000), 0o600))
	config.MaxBytes = 2 * info.Size()
	write(t, config, atHour(3), atHour(2), atHour(4))
	if got := hoursOf(t, config.Dir, "", time.Time{}, time.Time{}); !slices.Equal(got, []int{3, 4}) {
		t.Errorf("hours %v", got)
	}
	_, err = os.Stat(foreign)
	check(t, err)
}

func TestRefusedFolders(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{manifestName, `{"version":1,"time_field":"at"}`, `the field "at", not by the field "t"`},
		{manifestName, `{"version":3}`, "version 3"},
		{manifestName, `{`, "damaged"},
		{"2024-01-31T01.ndjson.zst", "", "no " + manifestName},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, c.name), []byte(c.text), 0o600))
		if _, err := NewWriter(Config{Dir: dir, TimeField: "t"}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error %v, want %s", err, c.want)
		}
	}
}

// BenchmarkFirstBatch shows in B/op all that a writer allocates.
func BenchmarkFirstBatch(b *testing.B) {
	var lines strings.Builder
	for n := 0; lines.Len() < frameBytes; n++ {
		fmt.Fprintf(&lines, `{"n":%d,"level":"info","path":"/orders/%d","message":"the request was served"}`+"\n", n, n*7919)
	}
	batch, dir := batchOf(lines.String()), b.TempDir()
	b.ReportAllocs()
	for b.Loop() {
		w, err := NewWriter(Config{Dir: dir, MaxBytes: 16 << 20})
		check(b, err)
		check(b, w.Process(b.Context(), batch))
		check(b, w.Close())
	}
}

func TestAnEmptiedFolderBecomesAnArchiveAgain(t *testing.T) {
	config := Config{Dir: filepath.Join(t.TempDir(), "a")}
	w, err := NewWriter(config)
	check(t, err)
	check(t, os.RemoveAll(config.Dir))
	check(t, w.Process(t.Context(), batchOf("{}\n")))
	check(t, w.Close())
	if paths, _, err := Files(config.Dir, "", time.Time{}, time.Time{}); len(paths) != 1 {
		t.Error(paths, err)
	}
}

func TestRecordsFromTheFarFutureGoFirst(t *testing.T) {
	config := Config{Dir: t.TempDir(), TimeField: "t", MaxBytes: 1000}
	write(t, config, append(slices.Repeat([]string{`{"t":"2999-01-01"}` + "\n"}, 100), slices.Repeat([]string{`{"t":"2020-01-01"}` + "\n"}, 2)...)...)
	wantContents(t, filepath.Join(config.Dir, "2020-01-01T00"+extension), strings.Repeat(`{"t":"2020-01-01"}`+"\n", 2))
}
