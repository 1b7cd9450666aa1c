package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
	"github.com/tidegate/tidegate/sinks/archive"
)

const defaultArchiveBytes = 1 << 30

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
	f.text(&s.archiveDir, "archive", "write records that leave memory to `DIR`, as hourly zstd NDJSON")
	f.size(&s.maxArchiveBytes, "max-archive", "delete the archive's oldest hours beyond `SIZE`")
	f.number(&s.warnAt, "warn-at", "warn when CPU or memory use passes `SHARE`, from 0 to 1, of what there is")
}

func (s *historySettings) enabled() bool { return s.span > 0 || s.archiveDir != "" }

// apply gives the history to lane, or to a lane of its own if that is nil. config's
// time field must be set by now. Unless live, it changes nothing on disk.
func (s *historySettings) apply(config *gateway.Config, lane *gateway.Lane, live bool) error {
	if config.WarnAt = s.warnAt; !s.enabled() {
		return nil
	}
	if lane == nil {
		confirm := sinks.Func(func(context.Context, *ringbuf.Batch) error { return nil })
		config.Lanes = append(config.Lanes, gateway.Lane{Name: "history", Processor: confirm})
		lane = &config.Lanes[len(config.Lanes)-1]
	}
	if lane.History = s.span; s.archiveDir == "" {
		return nil
	}
	folder := archive.Config{Dir: s.archiveDir, MaxBytes: int64(s.maxArchiveBytes), TimeField: config.TimeField, TimeUnit: config.TimeUnit}
	if err := folder.Check(); err != nil {
		return usagef("--archive: %v", err)
	}
	if !live {
		return nil
	}
	writer, err := archive.NewWriter(folder)
	if err != nil {
		return fmt.Errorf("--archive: %w", err)
	}
	lane.Archive = writer
	return nil
}
