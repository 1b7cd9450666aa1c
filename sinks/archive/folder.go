// Package archive keeps records in a folder, as zstd NDJSON files of at most an hour.
//
// A file is whole zstd frames, each of whole records, and is only appended to.
// A batch is on disk before it is confirmed. The folder's manifest names the
// field that dates its records, which never changes. Files under other names
// are left alone. A folder takes one writer at a time, and any number of readers.
package archive

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// arrivalField holds the arrival time in an archive that has no event time.
const arrivalField = "_time"

const (
	manifestName          = "tidegate-archive.json"
	lockName              = "tidegate-archive.lock"
	version               = 2
	hourLayout, extension = "2006-01-02T15", ".ndjson.zst"
)

type manifest struct {
	Version   int    `json:"version"`
	TimeField string `json:"time_field"`
	TimeUnit  string `json:"time_unit,omitempty"`
}

func readManifest(dir string) (m manifest, err error) {
	path := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	if json.Unmarshal(text, &m) != nil || m.Version <= version && m.TimeField == "" {
		return m, fmt.Errorf(`%s is damaged; it should read like {"version":%d,"time_field":%q}`, path, version, arrivalField)
	}
	if m.Version < 1 || m.Version > version {
		return m, fmt.Errorf("%s has version %d, and this Tidegate reads up to version %d; use the Tidegate that wrote it", path, m.Version, version)
	}
	return m, nil
}

func writeManifest(dir, timeField, timeUnit string) error {
	text, err := json.Marshal(manifest{version, timeField, timeUnit})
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

// part is one file: an hour's records, or some of them.
type part struct {
	hour   time.Time
	number int
}

func (p part) name() string {
	if p.number == 0 {
		return p.hour.Format(hourLayout) + extension
	}
	return fmt.Sprintf("%s_%06d%s", p.hour.Format(hourLayout), p.number, extension) // it sorts after the first
}

func (p part) compare(other part) int {
	return cmp.Or(p.hour.Compare(other.hour), p.number-other.number)
}

func partOf(name string) (p part, ok bool) {
	hour, number, _ := strings.Cut(strings.TrimSuffix(name, extension), "_")
	p.hour, _ = time.Parse(hourLayout, hour)
	p.number, _ = strconv.Atoi(number)
	return p, p.name() == name
}

// listParts has the oldest first.
func listParts(dir string) (parts []part, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if p, ok := partOf(entry.Name()); ok && entry.Type().IsRegular() {
			parts = append(parts, p)
		}
	}
	slices.SortFunc(parts, part.compare)
	return parts, err
}

// SameHour reports whether two of an archive's files hold records of one hour.
func SameHour(path, other string) bool {
	a, _ := partOf(filepath.Base(path))
	b, _ := partOf(filepath.Base(other))
	return a.hour.Equal(b.hour)
}

// TimeUnit is the unit of Unix times that an archive was written with, or empty if that is not known.
func TimeUnit(dir string) string {
	m, _ := readManifest(dir) // Files reports it
	return m.TimeUnit
}

// Files lists an archive's files in order, and names the field that dates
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
	parts, err := listParts(dir)
	for _, p := range parts {
		if (from.IsZero() || p.hour.Add(time.Hour).After(from)) && (to.IsZero() || p.hour.Before(to)) {
			paths = append(paths, filepath.Join(dir, p.name()))
		}
	}
	return paths, m.TimeField, err
}
