package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"github.com/tidegate/tidegate/gateway/internal/durable"
)

// DataDirError is the error of a start that the data folder refuses. It will not pass until the settings or the folder change.
type DataDirError = durable.Refusal

// Inspection lists, exports and drops the lanes of a data folder.
type Inspection = durable.Inspection

// Inspect opens a data folder that no gateway uses.
func Inspect(dir string, log zerolog.Logger) (*Inspection, error) {
	if entries, err := os.ReadDir(dir); err != nil || !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".ckpt" }) {
		return nil, cmp.Or(err, fmt.Errorf("%s has no checkpoint; name the folder that --data-dir does", dir))
	}
	store, err := durable.Open(durable.Config{Dir: dir, Streams: []string{DefaultStream}, Log: log})
	if err != nil {
		return nil, err
	}
	inspection, err := store.Inspect()
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return inspection, nil
}
