package durable

import (
	"github.com/tidegate/tidegate/gateway/internal/journal"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/saved"
	"github.com/tidegate/tidegate/gateway/internal/screen"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
)

// replay works out where streams and lanes stood, from a checkpoint and the journals after it.
type replay struct {
	logs      map[int]*streamLog  // by the stream's number
	readers   map[int]lane.Reader // likewise
	standings map[string]*saved.Standing
	// redo, if set, hears of each record that a lane settled after the checkpoint.
	redo func(key string, event saved.Event) error
}

func (s *Store) newReplay(from *saved.Checkpoint) *replay {
	r := &replay{logs: map[int]*streamLog{}, readers: map[int]lane.Reader{}, standings: map[string]*saved.Standing{}}
	for _, log := range s.logs {
		number := ringbuf.StreamOf(log.from.NextSeq)
		r.logs[number], r.readers[number] = log, log.NewReader()
	}
	for _, lane := range from.Lanes {
		r.standings[lane.Key()] = saved.NewStanding(lane)
	}
	return r
}

// play follows one journal. Records are numbered without gaps, so those that damage has taken count as received too.
func (r *replay) play(log *streamLog) (stream.Standing, error) {
	err := log.Replay(journal.Position(log.from.Position), r.playNote)
	for _, standing := range r.standings {
		if next := standing.NextSeqIn(log.from.NextSeq); next != nil {
			log.SkipTo(*next)
		}
	}
	for _, standing := range r.standings {
		standing.ReceiveUpTo(log.NextSeq())
	}
	return stream.Standing{
		NextSeq: log.NextSeq(), Received: log.from.Received + log.NextSeq() - log.from.NextSeq, Invalid: log.from.Invalid, Rejected: log.from.Rejected,
	}, err
}

func (r *replay) playNote(note []byte) error {
	key, number, events, err := saved.ReadNote(note)
	standing := r.standings[key]
	if err != nil || standing == nil || number <= standing.Notes {
		return err
	}
	standing.Notes = number
	for _, event := range events {
		if standing.Apply(event); r.redo != nil && !event.Reweighted {
			if err := r.redo(key, event); err != nil {
				return err
			}
		}
	}
	return nil
}

// read gives use the records of a span. A run that is gone has no lines.
func (r *replay) read(span ratecontrol.Span, use func(ringbuf.Run) error) error {
	for span.Count > 0 {
		run, err := r.readers[ringbuf.StreamOf(span.Seq)].Read(span.Seq, span.Count)
		if run.Weight = span.Weight; err == nil {
			err = use(run)
		}
		if err != nil {
			return err
		}
		span.Seq, span.Count = span.Seq+uint64(run.Count), span.Count-run.Count
	}
	return nil
}

// pending follows play. It applies the lane's condition to the records after the checkpoint, since no note tells of the ones that it left out.
func (r *replay) pending(from saved.Lane) (ratecontrol.Backlog, error) {
	standing := r.standings[from.Key()]
	pending := standing.StillPending()
	if from.Where == "" {
		return pending, nil
	}
	for _, next := range from.NextSeqs {
		number := ringbuf.StreamOf(next)
		route, err := screen.NewRouter(r.logs[number].from.TimeUnit).Add(from.Where)
		for err == nil {
			span := pending.SpanFrom(next)
			if span.Count == 0 || ringbuf.StreamOf(span.Seq) != number {
				break
			}
			next, err = span.Seq+uint64(span.Count), r.read(span, func(run ringbuf.Run) error {
				if run.Lines == nil { // it stays pending, to be counted as damaged
					return nil
				}
				route.Judge(&run)
				for _, piece := range route.Pieces() {
					if piece.Filtered {
						pending.Remove(piece.Seq, piece.Count)
						standing.Filtered += uint64(piece.Count)
					}
				}
				return nil
			})
		}
		if err != nil {
			return pending, err
		}
	}
	return pending, nil
}
