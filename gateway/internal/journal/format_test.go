package journal_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/journal/fakedisk"
)

var update = flag.Bool("update", false, "write the golden files anew")

var goldens = map[string]string{firstSegment: "v2.seg", "0000000000000001.ckpt": "v1.ckpt", "end": "v1.end"}

func golden(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return content
}

func TestGoldenFiles(t *testing.T) {
	written, stored := fakedisk.New(1), fakedisk.New(1)
	j := open(t, options(written))
	runs := runsOf(7, `{"a":1}`, `{"a":2}`)
	runs[0].Origin, runs[1].Origin = 9, 9
	j.Append(runs, func(uint64, error) {})
	j.Note([]byte("note"))
	fill(t, j, 1)
	must(t, j.SaveCheckpoint(t.Context(), holding("state")))
	for name, file := range goldens {
		got := written.Get(filepath.Join(dir, name))
		if *update {
			must(t, os.WriteFile(filepath.Join("testdata", file), got, 0o644))
		}
		if !bytes.Equal(got, golden(t, file)) {
			t.Errorf("%s is now %q", file, got)
		}
		stored.Put(filepath.Join(dir, name), golden(t, file))
	}
	j = open(t, options(stored))
	data, err := j.LoadCheckpoint()
	if got := replay(t, j, 0); got != "note" || len(readAll(t, j)) != 3 || string(data) != "state" || err != nil {
		t.Fatalf("read %q and %q, %v", got, data, err)
	}
	stored = fakedisk.New(1)
	stored.Put(filepath.Join(dir, firstSegment), golden(t, "v1.seg"))
	for origin, j := range map[uint64]*journal.Journal{9: j, 0: open(t, options(stored))} {
		if run, err := j.NewReader().Read(1, 1); err != nil || string(run.Lines) != `{"a":2}`+"\n" || run.Origin != origin || run.Arrival != 7 {
			t.Errorf("read %+v, %v; want origin %d", run, err, origin)
		}
	}
}

func TestLaterVersionIsRefusedAndKept(t *testing.T) {
	for name, file := range goldens {
		disk, content := fakedisk.New(1), golden(t, file)
		content[8]++
		binary.LittleEndian.PutUint32(content[28:], crc32.Checksum(content[:28], crc32.MakeTable(crc32.Castagnoli)))
		disk.Put(filepath.Join(dir, name), content)
		j, err := journal.Open(options(disk))
		if err == nil {
			_, err = j.LoadCheckpoint()
			j.Close()
		}
		if !strings.Contains(fmt.Sprint(err), fmt.Sprint("version ", content[8])) || !bytes.Equal(disk.Get(filepath.Join(dir, name)), content) {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestAnyFlippedByteCostsAtMostItsFrame(t *testing.T) {
	const requests, headerBytes = 12, 32
	original := fakedisk.New(1)
	fill(t, open(t, options(original)), requests)
	paths, end := filesIn(original, dir, ".seg"), original.Get(filepath.Join(dir, "end"))
	if len(paths) != 2 {
		t.Fatalf("want a sealed and a last segment, got %v", paths)
	}
	for _, path := range paths {
		for at := range original.Get(path) {
			disk, content := original.Crash(), original.Get(path)
			content[at] ^= 0x10
			disk.Put(path, content)
			disk.Put(filepath.Join(dir, "end"), end)
			j := open(t, options(disk))
			want := requests - 1
			if at < headerBytes {
				want = requests
			}
			got, s := len(readAll(t, j)), j.Stats()
			reported := s.Damaged == 1 && s.TornTails == 0 && bytes.Equal(disk.Get(filepath.Join(dir, "damaged", filepath.Base(path))), content)
			if got != want || !reported {
				t.Fatalf("byte %d of %s: %d records, %+v", at, path, got, s)
			}
		}
	}
}

func TestLostSegmentIsReported(t *testing.T) {
	disk := fakedisk.New(1)
	fill(t, open(t, options(disk)), 20)
	must(t, disk.Remove(filesIn(disk, dir, ".seg")[1]))
	j := open(t, options(disk))
	if got := len(readAll(t, j)); got != 12 || j.Stats().Damaged != 1 {
		t.Fatalf("%d records, %+v", got, j.Stats())
	}
}

func TestDamagedCheckpointFallsBack(t *testing.T) {
	for at := range 32 + len("third") {
		disk := fakedisk.New(1)
		j := open(t, options(disk))
		for _, state := range []string{"first", "second", "third"} {
			must(t, j.SaveCheckpoint(t.Context(), holding(state)))
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := j.SaveCheckpoint(ctx, holding("cancelled")); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		paths := filesIn(disk, dir, "")
		content := disk.Get(paths[1])
		content[at] ^= 2
		disk.Put(paths[1], content)
		data, err := j.LoadCheckpoint()
		if len(paths) != 2 || string(data) != "second" || err != nil || j.Stats().Damaged != 1 || len(filesIn(disk, filepath.Join(dir, "damaged"), "")) != 1 {
			t.Fatalf("byte %d: %q, %v, among %v", at, data, err, paths)
		}
	}
}

func FuzzReadSegment(f *testing.F) {
	f.Add(golden(f, "v1.seg"))
	f.Add(golden(f, "v1.seg")[:100])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, content []byte) {
		disk := fakedisk.New(1)
		disk.Put(filepath.Join(dir, firstSegment), content)
		j, err := journal.Open(options(disk))
		if err != nil {
			if !strings.Contains(err.Error(), "format version") {
				t.Fatal(err)
			}
			return
		}
		defer j.Close()
		replay(t, j, 0)
		want := readAll(t, j)
		seq, err := put(j, "new")
		must(t, err)
		want[seq] = "new"
		if got := readAll(t, open(t, options(disk.Crash()))); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
