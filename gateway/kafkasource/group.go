package kafkasource

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	markInterval      = 100 * time.Millisecond
	commitInterval    = 500 * time.Millisecond
	commitTimeout     = 2 * time.Second
	heartbeatInterval = 500 * time.Millisecond // also how soon a member hears of a rebalance
	sessionTimeout    = 10 * time.Second       // how long a dead member keeps its partitions
)

// membership is a source's part in its consumer group.
type membership struct {
	group, topic string
	warn         func(err error)

	mu         sync.Mutex // held while marking, so that no mark outlives its assignment
	partitions map[int32]*progress
	fault      error
	owned      map[int32]bool // nil before the first assignment
	rewinding  atomic.Bool    // the group's offsets may be those of a topic that was deleted
}

func (m *membership) settings() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(m.group),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.SessionTimeout(sessionTimeout),
		kgo.AutoCommitMarks(),
		kgo.AutoCommitInterval(commitInterval),
		kgo.AutoCommitCallback(m.committed),
		kgo.BlockRebalanceOnPoll(),
		kgo.WithHooks(m),
		kgo.OnPartitionsAssigned(m.assigned),
		kgo.OnPartitionsRevoked(m.revoked),
		kgo.OnPartitionsLost(m.forget),
		kgo.AdjustFetchOffsetsFn(m.rewind),
	}
}

// OnGroupManageError is called by the client when it has dropped out of the group, or cannot join.
func (m *membership) OnGroupManageError(err error) {
	m.setFault(fmt.Errorf("not in Kafka group %s: %w", m.group, err))
}

func (m *membership) assigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = nil
	if m.owned == nil {
		m.owned = map[int32]bool{}
	}
	for _, partition := range partitions[m.topic] {
		m.owned[partition] = true
	}
}

// positions are how far the intake has taken each partition of this member, if it has been told which those are.
func (m *membership) positions() (offsets map[int32]int64, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	offsets = make(map[int32]int64, len(m.owned))
	for partition := range m.owned {
		offsets[partition] = 0
		if p := m.partitions[partition]; p != nil {
			offsets[partition] = p.passed.Load()
		}
	}
	return offsets, m.owned != nil
}

func (m *membership) setFault(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fault = err
}

func (m *membership) ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	fault := m.fault
	for _, p := range m.partitions {
		fault = cmp.Or(fault, p.fault())
	}
	return fault
}

func (m *membership) progressOf(ctx context.Context, partition int32) *progress {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.partitions[partition]
	if p == nil {
		p = &progress{}
		p.owned, p.disown = context.WithCancel(ctx)
		m.partitions[partition] = p
	}
	return p
}

// mark tells the client what it may commit.
func (m *membership) mark(client *kgo.Client) {
	m.mu.Lock()
	defer m.mu.Unlock()
	offsets := make(map[int32]kgo.EpochOffset, len(m.partitions))
	for partition, p := range m.partitions {
		if safe := p.safeOffset(); safe.Offset > 0 {
			offsets[partition] = safe
		}
	}
	client.MarkCommitOffsets(map[string]map[int32]kgo.EpochOffset{m.topic: offsets})
}

func (m *membership) keepMarking(ctx context.Context, client *kgo.Client) {
	for {
		select {
		case <-time.After(markInterval):
			m.mark(client)
		case <-ctx.Done():
			return
		}
	}
}

func (m *membership) commit(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	m.mark(client)
	return client.CommitMarkedOffsets(ctx)
}

func (m *membership) committed(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
	if err != nil {
		m.warn(err)
		return
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			m.warn(kerr.ErrorForCode(partition.ErrorCode))
		}
	}
}

// revoked commits what is settled and waits for nothing else: the next owner reads the rest again.
func (m *membership) revoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	if len(partitions[m.topic]) > 0 {
		m.warn(m.commit(ctx, client))
		m.forget(ctx, client, partitions)
	}
}

func (m *membership) forget(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, partition := range partitions[m.topic] {
		delete(m.owned, partition)
		if p := m.partitions[partition]; p != nil {
			p.disown()
			delete(m.partitions, partition)
		}
	}
}

// startOver reads a topic that was deleted and made again from its start.
func (m *membership) startOver(client *kgo.Client) {
	forgetAll := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, p := range m.partitions {
			p.disown()
		}
		clear(m.partitions)
	}
	forgetAll() // so that nothing of the old topic is committed
	client.PurgeTopicsFromClient(m.topic)
	forgetAll() // and of what was polled meanwhile
	m.rewinding.Store(true)
	client.AddConsumeTopics(m.topic)
}

func (m *membership) rewind(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	if len(offsets[m.topic]) > 0 && m.rewinding.Swap(false) {
		for partition := range offsets[m.topic] {
			offsets[m.topic][partition] = kgo.NewOffset().AtStart()
		}
	}
	return offsets, nil
}
