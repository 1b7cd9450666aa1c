//go:build unix

package filesink

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func TestAFileThatIsRemovedOrReplacedIsOpenedAnew(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	sink, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	batch := &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: []byte("{}\n"), Count: 1}}}
	for _, change := range []func() error{
		func() error { return os.Remove(path) },
		func() error { return errors.Join(os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600)) },
	} {
		err := errors.Join(change(), sink.Process(t.Context(), batch))
		text, _ := os.ReadFile(path)
		if info, _ := os.Stat(path); err != nil || string(text) != "{}\n" || info.Mode()&0o007 != 0 {
			t.Errorf("the file has %q, after %v", text, err)
		}
	}
	if err := errors.Join(os.RemoveAll(dir), sink.Process(t.Context(), batch)); !errors.Is(err, sinks.ErrUnavailable) {
		t.Errorf("with no folder: %v", err)
	}
}
