package durable

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ringbuf"
)

// streamsFolder holds a folder for each stream but the first.
const streamsFolder = "streams"

// streamLog is the journal of one stream.
type streamLog struct {
	*journal.Journal
	name     string
	from     saved.Stream   // as of the checkpoint that the gateway started from
	stream   *stream.Stream // set by Recover
	previous mark           // what the checkpoint before the last needs of the journal
}

type mark struct {
	position journal.Position
	seq      uint64
}

func (s *Store) openLogs() error {
	if err := s.openLog(s.config.Streams[0], s.config.Dir); err != nil {
		return err
	}
	if err := s.loadCheckpoint(); err != nil {
		return err
	}
	names, known := slices.Clone(s.config.Streams), map[string]saved.Stream{}
	for _, stream := range cmp.Or(s.last, new(saved.Checkpoint)).Streams {
		known[stream.Name] = stream
		if !slices.Contains(names, stream.Name) {
			names = append(names, stream.Name)
		}
	}
	for _, name := range names[1:] {
		if err := s.openLog(name, filepath.Join(s.config.Dir, streamsFolder, name)); err != nil {
			return err
		}
	}
	for _, log := range s.logs {
		log.from = known[log.name]
	}
	return s.numberLogs()
}

func (s *Store) openLog(name, dir string) error {
	c := &s.config
	j, err := journal.Open(journal.Options{Dir: dir, FS: c.FS, Reserve: s.reserve, MaxBytes: int64(c.MaxBytes / len(c.Streams)), Log: c.Log.With().Str("stream", name).Logger()})
	if err == nil {
		s.logs = append(s.logs, &streamLog{Journal: j, name: name})
	}
	return err
}

func (s *Store) loadCheckpoint() error {
	data, err := s.logs[0].LoadCheckpoint()
	if err != nil || data == nil {
		return err
	}
	if s.last, err = saved.Decode(data); err != nil {
		return fmt.Errorf("the checkpoint in %s cannot be read: %w", s.config.Dir, err)
	}
	return nil
}

// numberLogs starts each journal in its stream's range of sequence numbers. The first stream has number 0, and a new one the next that is free.
func (s *Store) numberLogs() error {
	numberOf := func(log *streamLog) int { return ringbuf.StreamOf(max(log.NextSeq(), log.from.NextSeq)) }
	highest := 0
	for _, log := range s.logs {
		highest = max(highest, numberOf(log))
	}
	owners := map[int]string{}
	for i, log := range s.logs {
		number := numberOf(log)
		if number == 0 && i > 0 {
			highest++
			number = highest
		}
		if owner, taken := owners[number]; taken || number >= ringbuf.MaxStreams {
			return fmt.Errorf("stream %s cannot have number %d (%s); use another folder. Nothing was deleted", log.name, number, cmp.Or(owner, "too high"))
		}
		owners[number] = "that of " + log.name
		if log.from.Name == "" { // no checkpoint knows it
			log.from.NextSeq = log.FirstSeq()
		}
		log.from.NextSeq = max(log.from.NextSeq, ringbuf.FirstSeq(number))
		log.SkipTo(log.from.NextSeq)
	}
	return nil
}

// Append is for [stream.Journal].
func (l *streamLog) Append(runs []ringbuf.Run, done func(firstSeq uint64, err error)) {
	l.Journal.Append(runs, func(seq uint64, err error) {
		if errors.Is(err, journal.ErrTooLarge) {
			err = fmt.Errorf("%w: %w", stream.ErrTooLarge, err)
		}
		done(seq, err)
	})
}

// NewReader is for [lane.Disk].
func (l *streamLog) NewReader() lane.Reader { return reader{l.Journal.NewReader()} }

type reader struct{ *journal.Reader }

func (r reader) Read(seq uint64, maxRecords int) (ringbuf.Run, error) {
	run, err := r.Reader.Read(seq, maxRecords)
	if errors.Is(err, journal.ErrMissing) {
		return ringbuf.Run{Seq: seq, Count: min(run.Count, maxRecords)}, nil
	}
	return run, err
}
