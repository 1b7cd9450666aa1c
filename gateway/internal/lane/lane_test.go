package lane

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidegate/tidegate/gateway/internal/clock"
	"github.com/tidegate/tidegate/gateway/internal/memory"
	"github.com/tidegate/tidegate/ratecontrol"
	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks"
)

func newLane(config Config) *Lane {
	config.Name, config.Deadline, config.SinkTimeout, config.ShareBytes = "job", time.Second, time.Minute, 8<<20
	config.Budget, config.Clock = &memory.Budget{Pool: ringbuf.NewPool(8 << 20)}, clock.New()
	return New(config)
}

// outcomes is a feed that notes each record's fate, by its sequence number.
type outcomes map[uint64]ratecontrol.Outcome

func (o outcomes) Settled(run ringbuf.Run, outcome ratecontrol.Outcome) {
	for i := range uint64(run.Count) {
		o[run.Seq+i] = outcome
	}
}

func (outcomes) Redelivers(ringbuf.Run) bool { return false }

func runOf(l *Lane, seq uint64, lines string) ringbuf.Run {
	return ringbuf.Run{Lines: []byte(lines), Count: strings.Count(lines, "\n"), Seq: seq, Arrival: l.clock.Now()}
}

func TestAnOutageCostsRecordsOnlyInALaneThatSheds(t *testing.T) {
	for rejects, want := range map[bool]ratecontrol.Outcome{false: ratecontrol.ShedDeadline, true: ratecontrol.Processed} {
		synctest.Test(t, func(t *testing.T) {
			back, fates := time.Now().Add(5*time.Second), outcomes{}
			l := newLane(Config{Rejects: rejects, Processor: sinks.Func(func(context.Context, *ringbuf.Batch) error {
				if time.Now().Before(back) {
					return errors.New("down")
				}
				return nil
			})})
			in := l.Connect(Upstream{Feed: fates, NextSeq: 7})
			in.Deliver(runOf(l, 7, "{}\n{}\n"))
			time.Sleep(10 * time.Second)
			in.Deliver(runOf(l, 9, "{}\n"))
			l.Drain()
			if err := l.Close(); err != nil || !maps.Equal(fates, outcomes{7: want, 8: want, 9: ratecontrol.Processed}) {
				t.Errorf("rejects %v: %v, error %v", rejects, fates, err)
			}
		})
	}
}
