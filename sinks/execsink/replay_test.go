//go:build linux

package execsink

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

func TestARestartedProgramGetsTheLastRecordsAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ dies, lacks string }{
		"once":            {`[ $n = 3 ] && mkdir $0.died 2>/dev/null`, ""},
		"in an outage":    {`{ mkdir $0.1 || mkdir $0.2 || mkdir $0.3 || mkdir $0.4; } 2>/dev/null`, ""},
		"over one record": {`[ $n = 3 ]`, "3"},
	} {
		done := filepath.Join(t.TempDir(), "done")
		// It reads all five before it works on any, as a buffered reader does.
		script := `while all=$(dd bs=4096 count=1 2>/dev/null) && [ -n "$all" ]; do for n in $all; do ` + c.dies + ` && exit 1; echo $n >>$0; done; done`
		sink, err := New(fmt.Sprintf("sh -c '%s' %s", script, done), Options{})
		if err != nil || sink.Start() != nil {
			t.Fatal(err)
		}
		if err := sink.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte("1\n2\n3\n4\n5\n"), Count: 5}}}); err != nil {
			t.Fatal(err)
		}
		var text []byte
		for giveUp := time.Now().Add(time.Minute); !hasAll(string(text), c.lacks) && time.Now().Before(giveUp); time.Sleep(5 * time.Millisecond) {
			text, _ = os.ReadFile(done)
		}
		_ = sink.Close()
		for _, n := range strings.Fields("1 2 3 4 5") {
			if strings.Contains(string(text), n) == (n == c.lacks) {
				t.Errorf("dying %s, it worked on %q", name, text)
			}
		}
	}
}

func hasAll(text, except string) bool {
	return !slices.ContainsFunc(strings.Fields("1 2 3 4 5"), func(n string) bool { return n != except && !strings.Contains(text, n) })
}

func TestAProgramThatCrashesAtTheEndGetsItsRecordsAgain(t *testing.T) {
	t.Parallel()
	done := filepath.Join(t.TempDir(), "done")
	sink, err := New(fmt.Sprintf(`sh -c 'all=$(cat); mkdir $0.died 2>/dev/null && exit 1; echo $all >$0' %s`, done), Options{})
	if err != nil || sink.Start() != nil {
		t.Fatal(err)
	}
	err = errors.Join(sink.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte("1\n2\n"), Count: 2}}}), sink.Close())
	if text, _ := os.ReadFile(done); err != nil || string(text) != "1 2\n" {
		t.Errorf("it worked on %q: %v", text, err)
	}
}

func TestTheStretchIsWholeRecordsOfItsStatedSize(t *testing.T) {
	var recent stretch
	var all string
	for i, count := range []int{10, 200, 3, 100, 100, 100} {
		lines := strings.Repeat(strings.Repeat(fmt.Sprint(i), 999)+"\n", count)
		recent.add(&ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(lines[:1000])}, {Lines: []byte(lines[1000:])}}})
		all += lines
		recent.trim()
		if want := all[max(len(all)-(replayBytes/1000+1)*1000, 0):]; string(recent.lines) != want {
			t.Fatalf("after batch %d it has %d bytes, want %d", i, len(recent.lines), len(want))
		}
	}
}
