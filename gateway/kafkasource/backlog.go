package kafkasource

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	backlogInterval, firstBacklogInterval = time.Second, 100 * time.Millisecond
	// What ListOffsets takes in place of a time.
	endOfLog, startOfLog = -1, -2
	readCommitted        = 1
)

// Backlog is for [source.Backlogged].
func (s *Source) Backlog() (messages uint64) {
	if b := s.backlog.Load(); b != nil {
		for partition, end := range b.ends {
			messages += uint64(max(end-b.committed[partition], 0))
		}
	}
	return messages
}

// Unread is for [source.Backlogged].
func (s *Source) Unread() (partitions []int32, known bool) {
	b := s.backlog.Load()
	if b == nil || s.Ready() != nil {
		return nil, false
	}
	passed, known := s.member.positions()
	for partition, offset := range passed {
		if b.ends[partition] > max(offset, b.committed[partition]) {
			partitions = append(partitions, partition)
		}
	}
	return partitions, known
}

// backlog is offsets by partition, as the broker last gave them.
type backlog struct{ committed, ends map[int32]int64 }

func (s *Source) followBacklog(ctx context.Context, client *kgo.Client) {
	for interval := firstBacklogInterval; ; {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		if s.conn.Ready() == nil {
			interval = backlogInterval
			if b, err := s.readBacklog(ctx, client); err == nil { // reading reports what is wrong
				s.backlog.Store(b)
			}
		}
	}
}

func (s *Source) readBacklog(ctx context.Context, client *kgo.Client) (*backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = s.member.group
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: s.conn.Topic(), Partitions: s.conn.Partitions()}}
	committed, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	from, startErr := s.listOffsets(ctx, client, startOfLog)
	to, endErr := s.listOffsets(ctx, client, endOfLog)
	for _, topic := range committed.Topics {
		for _, p := range topic.Partitions {
			from[p.Partition] = max(from[p.Partition], p.Offset)
		}
	}
	return &backlog{from, to}, cmp.Or(kerr.ErrorForCode(committed.ErrorCode), startErr, endErr)
}

func (s *Source) listOffsets(ctx context.Context, client *kgo.Client, at int64) (map[int32]int64, error) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: s.conn.Topic()}
	for _, partition := range s.conn.Partitions() {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = partition, at
		topic.Partitions = append(topic.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{topic}
	offsets := map[int32]int64{}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return offsets, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			offsets[p.Partition], err = p.Offset, cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return offsets, err
}
