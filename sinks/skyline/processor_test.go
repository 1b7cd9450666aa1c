package skyline

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// replay applies change lines, checking that each makes sense.
func replay(t *testing.T, lines string) []int {
	shown := map[int]bool{}
	for line := range strings.Lines(lines) {
		var change struct {
			Op     string
			Record struct{ ID int }
		}
		if err := json.Unmarshal([]byte(line), &change); err != nil || shown[change.Record.ID] == (change.Op == "add") {
			t.Fatalf("the change %s makes no sense: %v", line, err)
		}
		if shown[change.Record.ID] = true; change.Op == "remove" {
			delete(shown, change.Record.ID)
		}
	}
	return slices.Sorted(maps.Keys(shown))
}

func TestLocalSkylineEqualsBruteForce(t *testing.T) {
	if testing.Short() {
		t.Skip("a long simulation, with nothing to race")
	}
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := newSource(seed)
			var changes strings.Builder
			options := Options{Spec: s.spec(t), TimeField: "t", Lateness: time.Duration(s.IntN(3)) * time.Second, Changes: &changes}
			byCount := seed%5 == 0
			if byCount {
				options.Window, options.WindowRecords, options.Lateness = 0, 1+s.IntN(150), 0
			}
			p := processorOf(t, options)
			var all []sample
			now, lastEnd := -7.0, 0.0
			for range 900 {
				if now += float64(s.IntN(3)) / 32; s.IntN(300) == 0 {
					now += float64(s.IntN(1e6)) // a gap
				}
				record := s.next(now)
				if s.IntN(8) == 0 {
					record = s.next(now - float64(s.IntN(40))/8) // a straggler
				}
				feed(t, p, 0, record.record)
				// The record that closes a step is not part of it.
				if p.spec.endSeconds(p.closed) != lastEnd {
					state := p.Current()
					window := within(all, state.End, options.Window)
					if byCount {
						window = all[max(len(all)-options.WindowRecords, 0):]
					}
					if got, want := idsOf(t, state), bruteForce(window); !slices.Equal(got, want) || !state.Exact {
						t.Fatalf("at %v the skyline is %v, want %v", state.End, got, want)
					}
					lastEnd = state.End
				}
				all = append(all, record)
			}
			if !slices.Equal(replay(t, changes.String()), idsOf(t, p.Current())) {
				t.Error("the changes do not add up to the skyline")
			}
		})
	}
}

func TestAQuietStreamRunsOnFromItsOwnTime(t *testing.T) {
	const wall = 50 * 365 * 24 * time.Hour
	p := processorOf(t, Options{Spec: specOf(t, "x min", 3*time.Second), TimeField: "t", MaxSkew: time.Minute, Idle: time.Second / 2})
	feed(t, p, wall, `{"id":1,"t":"1970-01-01T00:01:40.5Z","x":1}`, `{"id":2,"t":"2999-01-01","x":0}`, `{"id":3,"t":100,"x":"low"}`, `{"id":4,"x":0}`)
	for _, c := range []struct {
		quiet time.Duration
		end   float64
		size  int
	}{{400 * time.Millisecond, 100, 0}, {600 * time.Millisecond, 101, 1}, {3 * time.Second, 103, 1}, {4 * time.Second, 104, 0}} {
		if p.Tick(wall + c.quiet); p.Current().End != c.end || len(p.Current().Records) != c.size {
			t.Errorf("after %v: %+v", c.quiet, p.Current())
		}
	}
	if stats := p.Stats(); stats.Skewed != 1 || stats.Skipped["x"] != 1 || stats.Skipped["t"] != 1 {
		t.Errorf("stats %+v", stats)
	}
}

type noMemory struct{}

func (noMemory) Reserve(int) bool { return false }
func (noMemory) Release(int)      {}

func TestALostRecordSpoilsItsWindowsOnly(t *testing.T) {
	for name, lose := range map[string]func(*Processor, string){
		"shed": func(p *Processor, record string) { p.Missed(runOf(record, 0)) },
		"no memory": func(p *Processor, record string) {
			p.UseMemory(noMemory{})
			feed(t, p, 0, record)
			p.UseMemory(nil)
		},
	} {
		p := processorOf(t, Options{Spec: specOf(t, "x min", 3*time.Second), TimeField: "t"})
		lose(p, `{"t":10.5,"x":0}`)
		for second := 11; second < 16; second++ {
			if feed(t, p, 0, fmt.Sprintf(`{"t":%d,"x":1}`, second)); p.Current().Exact != (second > 13) {
				t.Errorf("%s: %+v", name, p.Current())
			}
		}
	}
}

func TestAWatcherThatFallsBehindIsCutOff(t *testing.T) {
	p := processorOf(t, Options{Spec: specOf(t, "x min", time.Second), TimeField: "t"})
	_, watch := p.Watch()
	for second := range 5000 {
		feed(t, p, 0, fmt.Sprintf(`{"t":%d,"x":1}`, second))
	}
	end := 0.0
	for update := range watch.Updates() {
		if end++; update.End != end {
			t.Fatalf("the step that ends at %v was left out", end)
		}
	}
}

func TestALossKeepsItsPlaceInACountWindow(t *testing.T) {
	spec := specOf(t, "x min", 0)
	spec.WindowRecords = 3
	p := processorOf(t, Options{Spec: spec, EachRecord: true})
	p.Missed(ringbuf.Run{Lines: []byte("{}\n"), Count: 1, Seq: 5}) // five records are still ahead of it
	for _, seq := range []uint64{0, 1, 2, 3, 4, 6, 7, 8, 9} {
		run := runOf(`{"x":1}`, 0)
		run.Seq = seq
		if _ = p.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{run}}); p.Current().Exact != (seq == 9) {
			t.Errorf("before record %d, exact is %v", seq, p.Current().Exact)
		}
	}
}
