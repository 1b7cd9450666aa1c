package filesink_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidegate/tidegate/sinks/filesink"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestReopenDuringWrites(t *testing.T) {
	dir := t.TempDir()
	path, lines := dir+"/out", strings.Repeat("{\"a\":1}\n", 100)
	sink, err := filesink.Open(path)
	must(t, err)
	done := make(chan error)
	go func() {
		var err error
		for range 500 {
			err = errors.Join(err, sink.Process(t.Context(), batchOf(lines)))
		}
		done <- err
	}()
	for i := range 50 {
		must(t, os.Rename(path, fmt.Sprint(path, i)), sink.Reopen())
	}
	must(t, <-done, os.Rename(path, path+"-last"), os.Mkdir(path, 0o700))
	if sink.Reopen() == nil {
		t.Error("reopened a folder")
	}
	must(t, sink.Process(t.Context(), batchOf(lines)), sink.Close())
	files, _ := filepath.Glob(path + "?*")
	batches := 0
	for _, file := range files {
		data, _ := os.ReadFile(file)
		batches += strings.Count(string(data), lines)
	}
	if batches != 501 {
		t.Errorf("%d whole batches", batches)
	}
}

func TestFullDiskNamesPathAndRemedy(t *testing.T) {
	sink, err := filesink.Open("/dev/full")
	must(t, err)
	if err := sink.Process(t.Context(), batchOf("{}\n")); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "/dev/full") || !strings.Contains(err.Error(), "free some") {
		t.Errorf("got %v", err)
	}
	must(t, sink.Close())
}

func TestNamedPipeGetsItsReaderLater(t *testing.T) {
	path := t.TempDir() + "/pipe"
	must(t, syscall.Mkfifo(path, 0o600))
	sink, err := filesink.Open(path)
	must(t, err)
	if err := sink.Process(t.Context(), batchOf("{}\n")); err == nil || !strings.Contains(err.Error(), "start its reader") {
		t.Errorf("got %v", err)
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err, sink.Process(t.Context(), batchOf("{}\n")), sink.Close())
	got, err := io.ReadAll(reader)
	if must(t, err, reader.Close()); string(got) != "{}\n" {
		t.Errorf("got %q", got)
	}
}
