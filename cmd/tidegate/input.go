package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/schollz/progressbar/v3"

	"github.com/tidegate/tidegate/cmd/tidegate/internal/timesort"
	"github.com/tidegate/tidegate/gateway"
	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/sinks/archive"
	"github.com/tidegate/tidegate/sinks/field"
)

const (
	maxReportedLines = 5
	longFileBytes    = 16 << 20
	sortMemoryBytes  = 32 << 20
)

// recordsFunc takes count records, each ending in a newline. They are valid only during the call.
type recordsFunc func(lines []byte, count int) error

var errStopped = errors.New("no more records are wanted")

// inputSettings say how a command reads records from files or standard input.
type inputSettings struct {
	options             decode.Options
	timeField, timeUnit string // if set, files are sorted by time
	tell                func(format string, args ...any)
	ends                bool                  // it is read beside other input
	quiet               bool                  // it shows no progress
	settleDates         func(field.DateOrder) // hears what the sorting has found
	hourly              bool                  // the files are an archive's, so only those of one hour need sorting together
	live                bool                  // some input is a pipe

	archived         map[string]bool
	progress         *progressbar.ProgressBar
	records, invalid int
}

func declareFormat(f *flagSet, format *decode.Format, noHeader *bool, otherwise string) {
	f.text((*string)(format), "format", "the input is in `FORMAT`: "+decode.Formats+" (default: "+otherwise+")")
	f.toggle(noHeader, "no-header", "CSV has no header; its columns are c1, c2, …")
}

func (s *inputSettings) declare(f *flagSet) {
	s.tell = tell
	s.options.MaxRecordBytes, s.options.MaxDepth = gateway.Defaults().MaxRecordBytes, gateway.Defaults().MaxDepth
	declareFormat(f, &s.options.Format, &s.options.NoHeader, "by the file's extension, or json")
	f.size(&s.options.MaxRecordBytes, "max-record", "skip records over `SIZE`")
	f.count(&s.options.MaxDepth, "max-depth", "skip records nested deeper than `N`")
}

// read passes on the records of the files, where "-" is standard input. take can end it with errStopped.
func (s *inputSettings) read(paths []string, take recordsFunc) (err error) {
	if s.options.Format, err = decode.ParseFormat(string(s.options.Format)); err != nil {
		return usagef("--format: %v", err)
	}
	signal.Reset(os.Interrupt, syscall.SIGTERM) // a read from a pipe cannot be interrupted, so these have to end the process
	var totalBytes int64
	for _, path := range paths {
		info, err := statInput(path)
		if err != nil {
			return err
		}
		totalBytes, s.live = totalBytes+info.Size(), s.live || !info.Mode().IsRegular()
	}
	if totalBytes > longFileBytes && !s.quiet {
		s.progress = newProgress(totalBytes, "reading")
		defer s.progress.Close()
	}

	// One pipe may have no end. Beside other input, it is taken to have one.
	s.live = s.live && len(paths) == 1 && !s.ends
	s.survey(paths)
	if s.timeField != "" && !s.live {
		err = s.readSorted(paths, take)
	} else {
		for i := 0; i < len(paths) && err == nil; i++ {
			err = s.readOne(paths[i], take)
		}
	}
	if errors.Is(err, errStopped) {
		return nil
	}
	if s.invalid > maxReportedLines {
		s.tell("%d pieces of input in all were no record", s.invalid)
	}
	if err == nil && s.invalid > 0 && s.records == 0 {
		return fmt.Errorf("the input holds no record; if it is not JSON, give --format (%s)", decode.Formats)
	}
	return err
}

func statInput(path string) (os.FileInfo, error) {
	if path == "-" {
		return os.Stdin.Stat()
	}
	return os.Stat(path)
}

func (s *inputSettings) readSorted(paths []string, take recordsFunc) error {
	sorter, err := asUsage(timesort.New(s.timeField, s.timeUnit, sortMemoryBytes))
	if err != nil {
		return err
	}
	defer sorter.Close()
	for i, path := range paths {
		if err := s.readOne(path, func(lines []byte, _ int) error { return sorter.Add(lines) }); err != nil {
			return err
		}
		if i+1 == len(paths) || s.hourly && !archive.SameHour(path, paths[i+1]) {
			s.settleDates(sorter.DateOrder())
			if err := sorter.Drain(take); err != nil {
				return err
			}
		}
	}
	return nil
}

// leftOut ends a run in which windows missed records, which only a pipe can bring about.
func leftOut(records uint64) error {
	if records == 0 {
		return nil
	}
	return fmt.Errorf("%d records came after a window of theirs had closed; give --lateness, sort the input by time, or name a file, whose order does not matter", records)
}

func (s *inputSettings) readOne(path string, take recordsFunc) (err error) {
	file, name := io.ReadCloser(os.Stdin), "standard input"
	if path != "-" {
		if file, err = s.open(path); err != nil {
			return err
		}
		defer file.Close()
		name = path
	}
	var source io.Reader = file
	if s.progress != nil {
		source = io.TeeReader(file, s.progress)
	}
	err = decode.File(source, path, s.options, &fileOutput{s, name, take})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// survey lets all tables decide together how their columns are read. A pipe is read only once, so its first rows decide.
func (s *inputSettings) survey(paths []string) {
	s.options.Columns, s.options.Whole = decode.NewColumns(func(text string) { s.tell("%s", text) }), !s.live
	for _, path := range paths {
		if path == "-" {
			if start, err := os.Stdin.Seek(0, io.SeekCurrent); err == nil && !s.live {
				decode.Survey(io.NewSectionReader(os.Stdin, start, math.MaxInt64-start), path, s.options)
			}
		} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if file, err := os.Open(path); err == nil { // reading reports it
				decode.Survey(file, path, s.options)
				_ = file.Close()
			}
		}
	}
}

func (s *inputSettings) open(path string) (io.ReadCloser, error) {
	if s.archived[path] { // it may be being written
		return archive.OpenFile(path)
	}
	return os.Open(path)
}

type fileOutput struct {
	settings *inputSettings
	name     string
	take     recordsFunc
}

func (o *fileOutput) Records(lines []byte, count int) error {
	o.settings.records += count
	return o.take(lines, count)
}

func (o *fileOutput) Invalid(line int, err error) {
	if o.settings.invalid++; o.settings.invalid <= maxReportedLines {
		o.settings.tell("%s, line %d is skipped: %v", o.name, line, err)
	}
}

// collectLessOften trades a little memory for time, since most runs over files keep little.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}
