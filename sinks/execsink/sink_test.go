package execsink

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "job" {
		job(os.Args[2])
		return
	}
	m.Run()
}

// job copies its input to a file, and obeys the records.
func job(path string) {
	file, _ := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch line := lines.Text(); {
		case !json.Valid(lines.Bytes()):
			_, _ = file.WriteString("torn\n")
		case line == `{"exit":1}`:
			os.Exit(3)
		case line == `{"hang":1}`:
			signal.Ignore(syscall.SIGTERM)
			fmt.Print("ok\nsurplus\n")
			<-time.After(time.Minute)
		case line == `{"chat":1}`:
			fmt.Print("a\nb\nc\n")
		case line == `{"keep":1}`:
			_, _ = file.WriteString(line + "\n")
		case line != `{"mute":1}`:
			fmt.Println(line)
		}
	}
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func (l logLines) await(text string) {
	for !strings.Contains(<-l, text) {
		continue
	}
}

func start(t *testing.T, ack bool) (sink *Sink, log logLines, path string) {
	t.Helper()
	log, path = make(logLines, 100), t.TempDir()+"/s3cret"
	sink, err := New(fmt.Sprintf("'%s' job '%s'", os.Args[0], path), Options{Ack: ack, Log: zerolog.New(log)})
	if err != nil {
		t.Fatal(err)
	}
	sink.hintAfter = time.Hour
	if ack {
		sink.grace = 50 * time.Millisecond
	}
	if err := sink.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sink.Close() })
	return sink, log, path
}

func send(ctx context.Context, sink *Sink, lines string) error {
	return sink.Process(ctx, &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte(lines), Count: strings.Count(lines, "\n")}}})
}

var flood = strings.Repeat(`{"a":"`+strings.Repeat("x", 1000)+"\"}\n", 1000)

func TestCloseLetsTheChildFinish(t *testing.T) {
	sink, _, path := start(t, false)
	want := strings.Repeat("{\"keep\":1}\n", 2000)
	err := errors.Join(send(t.Context(), sink, want), sink.Close())
	if got, _ := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestRestartBeginsAtAWholeLine(t *testing.T) {
	sink, _, path := start(t, true)
	err := send(t.Context(), sink, "{\"exit\":1}\n"+flood)
	if err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Fatalf("got %v", err)
	}
	for send(t.Context(), sink, flood) != nil { // more than both pipes hold
		runtime.Gosched()
	}
	if got, _ := os.ReadFile(path); len(got) > 0 {
		t.Errorf("the job wrote %q", got)
	}
}

func TestSurplusConfirmsNothingAndAnEndedCallRestarts(t *testing.T) {
	sink, log, _ := start(t, true)
	if err := send(t.Context(), sink, "{\"chat\":1}\n"); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	log.await("more lines")
	sink.hintAfter = 10 * time.Millisecond // only now, so that the hint is about the next call
	go func() { log.await("flush"); cancel() }()
	if err := send(ctx, sink, "{\"mute\":1}\n"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	log.await("restart_in")
	for send(t.Context(), sink, "{}\n") != nil {
		runtime.Gosched()
	}
}

func TestCloseEndsAHungCall(t *testing.T) {
	sink, log, _ := start(t, true)
	if err := send(t.Context(), sink, "{\"hang\":1}\n"); err != nil {
		t.Fatal(err)
	}
	log.await("more lines")
	running, result := sink.child, make(chan error)
	go func() { result <- send(t.Context(), sink, flood) }()
	for running.acks.owed() == 0 {
		runtime.Gosched()
	}
	if err := sink.Close(); err != nil || <-result == nil {
		t.Errorf("Close gave %v, or the batch was confirmed", err)
	}
	<-running.exited
}

func TestACrashBlamesTheFirstRecordWithoutAnAck(t *testing.T) {
	sink, _, _ := start(t, true)
	failed, _ := errors.AsType[sinks.Partial](send(t.Context(), sink, "{}\n{\"exit\":1}\n{}\n"))
	if len(failed) != 2 || errors.Is(failed[1], sinks.ErrUnavailable) || !errors.Is(failed[2], sinks.ErrUnavailable) {
		t.Fatalf("got %v", failed)
	}
	err := sinks.ErrUnavailable
	for errors.Is(err, sinks.ErrUnavailable) {
		runtime.Gosched()
		err = send(t.Context(), sink, "{\"exit\":1}\n")
	}
	if !errors.Is(err, sinks.ErrRefused) {
		t.Errorf("alone: %v", err)
	}
}

func TestAWrongAccusationMakesTheLaneSplit(t *testing.T) {
	var a accuser
	three := &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte("{}\n{}\n{}\n"), Count: 3}}}
	if _, partial := errors.AsType[sinks.Partial](a.blame(three, 0, os.ErrClosed, true)); !partial {
		t.Error("the first record is not accused")
	}
	a.confirmed(three)
	if err := a.blame(three, 0, os.ErrClosed, true); !errors.Is(err, sinks.ErrRefused) {
		t.Error(err)
	}
}
