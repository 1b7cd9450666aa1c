package queryhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/queries"
)

const tablePoll = 500 * time.Millisecond

// Tables keeps a registry's lookup tables in step with their files.
type Tables struct {
	Registry *queries.Registry
	MaxBytes int
	Log      zerolog.Logger
	// Changed stores the queries after a reload, so that no recovery joins earlier records with the new table.
	Changed func() error

	mu    sync.Mutex
	files []*tableFile
}

type tableFile struct {
	name, path string
	// The file as it was last read, and last seen.
	read, seen os.FileInfo
}

// Add reads a table for the first time.
func (t *Tables) Add(name, path string) error {
	t.files = append(t.files, &tableFile{name: name, path: path})
	return t.load(t.files[len(t.files)-1])
}

func (t *Tables) load(f *tableFile) error {
	f.read, _ = os.Stat(f.path) // reading reports it
	lines, err := queries.ReadTable(f.path, t.MaxBytes, func(text string) { t.Log.Warn().Str("table", f.name).Msg(text) })
	if err == nil {
		err = t.Registry.SetTable(f.name, lines)
	}
	if err != nil {
		return fmt.Errorf("--table %s: %w", f.name, err)
	}
	return nil
}

// Reload reads all tables again.
func (t *Tables) Reload() {
	t.reload(func(*tableFile) bool { return true })
}

// Watch reads a table again when its file has changed, and has then stayed the same for a moment, until ctx ends.
func (t *Tables) Watch(ctx context.Context) {
	for len(t.files) > 0 && !clock.WaitFor(ctx.Done(), tablePoll) {
		t.reload(func(f *tableFile) bool {
			before := f.seen
			f.seen, _ = os.Stat(f.path)
			return same(before, f.seen) && !same(f.read, f.seen)
		})
	}
}

func same(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (t *Tables) reload(wanted func(*tableFile) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.files {
		if !wanted(f) {
			continue
		}
		if err := t.load(f); err != nil {
			t.Log.Error().Err(errors.Unwrap(err)).Str("table", f.name).Msg("the table could not be read again, so the old one stays")
		} else if err := t.Changed(); err != nil {
			t.Log.Error().Err(err).Str("table", f.name).Msg("the table was read again, but no checkpoint could be taken; check the disk of --data-dir")
		} else {
			t.Log.Info().Str("table", f.name).Msg("the table was read again")
		}
	}
}
