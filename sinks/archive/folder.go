// Package archive keeps records in a folder, as one zstd NDJSON file to the hour.
//
// A file is whole zstd frames, each of whole records, and is only appended to.
// A batch is on disk before it is confirmed. The folder's manifest names the
// field that dates its records, which never changes. Files under other names
// are left alone. A folder takes one writer at a time, and any number of readers.
package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// arrivalField holds the arrival time in an archive that has no event time.
const arrivalField = "_time"

const (
	manifestName = "tidegate-archive.json"
	version      = 1
	hourLayout   = "2006-01-02T15.ndjson.zst"
)

type manifest struct {
	Version   int    `json:"version"`
	TimeField string `json:"time_field"`
}

func readManifest(dir string) (m manifest, err error) {
	path := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	if json.Unmarshal(text, &m) != nil || m.Version == version && m.TimeField == "" {
		return m, fmt.Errorf(`%s is damaged; it should read like {"version":%d,"time_field":%q}`, path, version, arrivalField)
	}
	if m.Version != version {
		return m, fmt.Errorf("%s has version %d, and this Tidegate knows version %d; use the Tidegate that wrote it", path, m.Version, version)
	}
	return m, nil
}

func writeManifest(dir, timeField string) error {
	text, err := json.Marshal(manifest{version, timeField})
	if err != nil {
		return err
	}
	path := filepath.Join(dir, manifestName)
	if err := writeAt(path+".new", 0, append(text, '\n')); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	return syncFolder(dir)
}

// writeAt makes data the end of a file from offset on, and waits for the disk.
func writeAt(path string, offset int64, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, offset); err == nil {
		err = errors.Join(file.Truncate(offset+int64(len(data))), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err != nil || offset > 0 {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

// syncFolder makes a new file's name last. Windows cannot flush a folder.
func syncFolder(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func hourPath(dir string, hour time.Time) string { return filepath.Join(dir, hour.Format(hourLayout)) }

// listHours is the hours that have a file, oldest first.
func listHours(dir string) (hours []time.Time, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if hour, ok := hourOf(entry.Name()); ok && entry.Type().IsRegular() {
			hours = append(hours, hour)
		}
	}
	return hours, err
}

func hourOf(name string) (time.Time, bool) {
	hour, err := time.Parse(hourLayout, name)
	return hour, err == nil && hour.Format(hourLayout) == name
}

// Files lists an archive's hourly files in order, and names the field that dates
// their records. If timeField is that field or empty, hours outside [from, to)
// are left out; a zero time leaves its end open. Read each file with [OpenFile].
func Files(dir, timeField string, from, to time.Time) (paths []string, archivedTimeField string, err error) {
	m, err := readManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is no archive, as it has no %s; give the folder of --archive, or name the files", dir, manifestName)
	}
	if err != nil {
		return nil, "", err
	}
	if timeField != "" && timeField != m.TimeField {
		from, to = time.Time{}, time.Time{}
	}
	hours, err := listHours(dir)
	for _, hour := range hours {
		if (from.IsZero() || hour.Add(time.Hour).After(from)) && (to.IsZero() || hour.Before(to)) {
			paths = append(paths, hourPath(dir, hour))
		}
	}
	return paths, m.TimeField, err
}
