package stream

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/tidegate/tidegate/sinks"
)

// anyPartition stands for those of a broker that has not said which it has.
const anyPartition = -1

// senders is [sinks.Senders] for a stream. Its lock comes last.
type senders struct {
	stream string
	now    func() time.Duration

	mu           sync.Mutex
	brokers      []broker
	names        map[uint64]string        // of open connections
	waitingAt    map[uint64]time.Duration // by origin
	refusedUntil time.Duration
}

type broker struct {
	name   string
	rank   int
	unread func() (partitions []int32, known bool)
}

// AddBroker comes before recovery. unread is as in [source.Backlogged], and may be nil.
func (s *Stream) AddBroker(name string, rank int, unread func() ([]int32, bool)) {
	s.senders.mu.Lock()
	defer s.senders.mu.Unlock()
	s.senders.brokers = append(s.senders.brokers, broker{name, rank, unread})
}

// AddConnection names an origin, until leave is called.
func (s *Stream) AddConnection(origin uint64, name string) (leave func()) {
	s.senders.mu.Lock()
	defer s.senders.mu.Unlock()
	s.senders.names[origin] = name
	return func() {
		s.senders.mu.Lock()
		defer s.senders.mu.Unlock()
		delete(s.senders.names, origin)
		delete(s.senders.waitingAt, origin)
	}
}

// note comes before each commit, and after one that failed. A broker's records carry older times, so it matters when they were really taken.
func (s *senders) note(c *Commitment, err error) {
	if len(c.Runs) == 0 || err == nil && c.Since == nil {
		return
	}
	until := s.now()
	if rejection, ok := errors.AsType[*Rejection](err); ok && c.Runs[0].Origin == 0 { // that sender has been told to wait
		until += time.Duration(rejection.WaitSeconds()) * time.Second
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range c.Runs {
		s.waitingAt[c.Runs[i].Origin] = until
	}
	if err != nil {
		s.refusedUntil = max(s.refusedUntil, until)
	}
}

// start keeps the time for which the gateway was down from counting as silence.
func (s *senders) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusedUntil = s.now()
}

func (s *senders) Waiting() (waiting []sinks.Sender, refusedUntil time.Duration) {
	s.mu.Lock()
	brokers := s.brokers
	s.mu.Unlock()
	for _, b := range brokers { // before the commits, so that no partition falls between the two
		if b.unread == nil {
			continue
		}
		partitions, known := b.unread()
		if !known {
			partitions = []int32{anyPartition}
		}
		for _, partition := range partitions {
			waiting = append(waiting, sinks.Sender{Origin: sinks.PartitionOrigin(b.rank, partition), WaitingAt: s.now()})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for origin, at := range s.waitingAt {
		waiting = append(waiting, sinks.Sender{Origin: origin, WaitingAt: at})
	}
	return waiting, s.refusedUntil
}

func (s *senders) Name(origin uint64) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.brokers {
		if partition := int32(origin & math.MaxUint32); sinks.PartitionOrigin(b.rank, partition) != origin {
			continue
		} else if partition != anyPartition {
			return fmt.Sprintf("%s, partition %d", b.name, partition)
		}
		return b.name + ", which has not said what it holds"
	}
	if origin == 0 {
		return "HTTP"
	}
	return cmp.Or(s.names[origin], sinks.ClosedConnection)
}

func (s *senders) Stream() string { return s.stream }
