package main

import (
	"path/filepath"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/archive"
)

const defaultArchiveBytes, leastArchiveBytes = 1 << 30, 64 << 10

type historySettings struct {
	span            time.Duration
	archiveDir      string
	maxArchiveBytes int
	warnAt          float64
}

func (s *historySettings) declare(f *flagSet) {
	s.maxArchiveBytes, s.warnAt = defaultArchiveBytes, gateway.Defaults().WarnAt
	defer func(category string) { f.category = category }(f.category)
	f.category = "History"
	f.duration(&s.span, "history", "keep processed records for `TIME`, as memory allows, so that a new query starts from them")
	f.path(&s.archiveDir, "archive", "also write all records to `DIR`, as hourly zstd NDJSON")
	f.size(&s.maxArchiveBytes, "max-archive", "delete the archive's oldest records beyond `SIZE`")
	f.number(&s.warnAt, "warn-at", "warn when CPU or memory use passes `SHARE`, from 0 to 1, of what there is")
}

// archive is nil without --archive. Each of so many streams has an even share, and all but events a folder within.
func (s *historySettings) archive(stream gateway.Stream, streams int) (sinks.Processor, error) {
	if s.archiveDir == "" {
		return nil, nil
	}
	if s.maxArchiveBytes/streams < leastArchiveBytes {
		return nil, usagef("--max-archive is %d bytes; give at least 64KiB for each stream", s.maxArchiveBytes)
	}
	folder := archive.Config{Dir: s.archiveDir, MaxBytes: int64(s.maxArchiveBytes / streams), TimeField: stream.TimeField, TimeUnit: stream.TimeUnit}
	if stream.Name != gateway.DefaultStream {
		folder.Dir = filepath.Join(s.archiveDir, stream.Name)
	}
	if err := folder.Check(); err != nil {
		return nil, usagef("--archive: %v", err)
	}
	return &archiveSink{folder: folder}, nil
}

// archiveSink opens its folder at Start.
type archiveSink struct {
	*archive.Writer
	folder archive.Config
}

func (a *archiveSink) Start() (err error) {
	a.Writer, err = archive.NewWriter(a.folder)
	return err
}
