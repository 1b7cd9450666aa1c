package skyline

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var updateSnapshot = flag.Bool("update-snapshot", false, "write the golden snapshot anew")

func snapshotOf(t *testing.T, p *Processor) []byte {
	t.Helper()
	data, err := p.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func restored(t *testing.T, options Options, data []byte) *Processor {
	t.Helper()
	p := processorOf(t, options)
	if err := p.Restore(data); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRestoringEqualsAnUninterruptedRun(t *testing.T) {
	seeds := uint64(18)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		s := newSource(seed)
		var want, got strings.Builder
		options := Options{Spec: s.spec(t), TimeField: "t", Lateness: time.Duration(s.IntN(3)) * time.Second, Changes: &want}
		if seed%3 == 0 {
			options.Window, options.WindowRecords = 0, 1+s.IntN(150)
		}
		steady := processorOf(t, options)
		options.Changes = &got
		p, now := processorOf(t, options), -7.0
		for i := range 900 {
			now += float64(s.IntN(3)) / 32
			run := runOf(s.next(now-float64(s.IntN(8)/7*s.IntN(40))/8).record, 0)
			record, fate := strings.TrimSpace(string(run.Lines)), s.IntN(200)
			for _, each := range []*Processor{steady, p} {
				switch fate {
				case 0:
					if i > 700 {
						each.Missed(run)
					}
				case 1:
					feed(t, each, 0, `{}`)
				default:
					feed(t, each, 0, record)
				}
			}
			if s.IntN(40) == 0 {
				p = restored(t, options, snapshotOf(t, p))
				if !reflect.DeepEqual(p.Current(), steady.Current()) || !reflect.DeepEqual(p.Stats(), steady.Stats()) || p.stateBytes() != steady.stateBytes() {
					t.Fatalf("seed %d, record %d: %+v, want %+v", seed, i, p.Stats(), steady.Stats())
				}
			}
		}
		_, _ = steady.Close(), p.Close()
		if got.String() != want.String() || want.Len() == 0 {
			t.Fatalf("seed %d: the changes differ", seed)
		}
	}
}

func TestARestoredSiteKeepsTheMergedSkylineExact(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
	for seed := range uint64(12) {
		s := newSource(seed)
		options := Options{Spec: s.spec(t), TimeField: "t", Site: "a", Protocol: []Protocol{BOCS, BOTS, BODS}[seed%3]}
		site, merger := processorOf(t, options), mergerOf(t, options.Spec, 0)
		var saved []byte
		var journal []string
		for i := range 600 {
			journal = append(journal, s.next(float64(i)/16).record)
			feed(t, site, 0, journal[len(journal)-1])
			switch i % 100 {
			case 20:
				saved, journal = snapshotOf(t, site), nil
			case 70:
				site = restored(t, options, saved)
				feed(t, site, 0, journal...)
			}
			deliver(t, site, merger, time.Minute)
			merger.Tick(time.Minute)
			if got, want := merger.Current(), site.Current(); i > 70 && (!got.Exact || !slices.Equal(idsOf(t, got), idsOf(t, want))) {
				t.Fatalf("seed %d, record %d: %v (exact: %v), want %v", seed, i, idsOf(t, got), got.Exact, idsOf(t, want))
			}
		}
		saved = snapshotOf(t, site)
		_ = site.Close()
		deliver(t, site, merger, time.Minute)
		deliver(t, restored(t, options, saved), merger, time.Minute)
		if state := merger.Sites(time.Minute)[0].State; state != "live" {
			t.Fatalf("seed %d: a site that has resumed is %s", seed, state)
		}
	}
}

func TestSnapshotsOfEachVersion(t *testing.T) {
	testStoredSnapshot(t, "testdata/snapshot-v1.bin", false)
	testStoredSnapshot(t, "testdata/snapshot-v2.bin", *updateSnapshot)
}

func TestAStoredSnapshotKeepsKeysAndGroups(t *testing.T) {
	const path = "testdata/snapshot-v2-keys.bin"
	options := Options{Spec: specOf(t, "load min", time.Minute), TimeField: "t"}
	options.Key, options.By = "host", "zone"
	if p := processorOf(t, options); *updateSnapshot {
		feed(t, p, 0, `{"id":1,"t":1,"host":"a","zone":1,"load":5}`, `{"id":2,"t":2,"host":"b","zone":1,"load":7}`, `{"id":3,"t":3,"host":"c","zone":2,"load":9}`)
		if err := os.WriteFile(path, snapshotOf(t, p), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := restored(t, options, data)
	feed(t, p, 0, `{"id":4,"t":4,"host":"a","zone":1,"load":99}`)
	_ = p.Close()
	if got := fmt.Sprint(idsOf(t, p.Current())); got != "[2 3]" {
		t.Errorf("the skyline is %s, want [2 3]", got)
	}
}

func testStoredSnapshot(t *testing.T, path string, update bool) {
	options := Options{Spec: specOf(t, "x min, y max", 5*time.Second), TimeField: "t", Lateness: time.Second}
	steady := processorOf(t, options)
	for id := range 5 {
		feed(t, steady, 0, fmt.Sprintf(`{"id":%d,"t":"13/02/2024 00:00:0%[1]d","x":%[1]d,"y":%d}`, id, id%3))
	}
	if update {
		if err := os.WriteFile(path, snapshotOf(t, steady), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := restored(t, options, data)
	for _, each := range []*Processor{steady, p} {
		feed(t, each, 0, `{"id":8,"t":"01/02/2024 00:00:05","x":0,"y":9}`, `{"id":9,"t":"13/02/2024 00:00:05","x":9,"y":9}`)
		_ = each.Close()
	}
	if !reflect.DeepEqual(p.Current(), steady.Current()) || !reflect.DeepEqual(p.Stats(), steady.Stats()) || p.Stats().Expired != 1 {
		t.Errorf("got %+v, want %+v", p.Stats(), steady.Stats())
	}

	for want, change := range map[string]func(*Options){
		`"x min, y max" when the snapshot was made, and is "x min"`: func(o *Options) { o.Dimensions = o.Dimensions[:1] },
		`"5s" when the snapshot was made, and is "7 records"`:       func(o *Options) { o.Window, o.WindowRecords = 0, 7 },
		`--step was "1s"`:     func(o *Options) { o.Step = 2 * time.Second },
		`--time was "t"`:      func(o *Options) { o.TimeField = "" },
		`--time-unit was "s"`: func(o *Options) { o.TimeUnit = "ms" },
	} {
		other := options
		change(&other)
		if err := processorOf(t, other).Restore(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	p = processorOf(t, options)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 4
		if p.Restore(flipped) == nil || p.Restore(data[:i]) == nil || p.Stats().Candidates != 0 {
			t.Fatalf("damage at byte %d went unnoticed", i)
		}
	}
}
