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
	backlogInterval = time.Second
	// What ListOffsets takes in place of a time.
	endOfLog, startOfLog = -1, -2
	readCommitted        = 1
)

// Backlog is for [source.Backlogged].
func (s *Source) Backlog() uint64 { return s.backlog.Load() }

func (s *Source) followBacklog(ctx context.Context, client *kgo.Client) {
	for {
		select {
		case <-time.After(backlogInterval):
		case <-ctx.Done():
			return
		}
		if s.conn.Ready() == nil {
			if messages, err := s.countBacklog(ctx, client); err == nil { // reading reports what is wrong
				s.backlog.Store(messages)
			}
		}
	}
}

func (s *Source) countBacklog(ctx context.Context, client *kgo.Client) (messages uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = s.member.group
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: s.conn.Topic(), Partitions: s.conn.Partitions()}}
	committed, err := request.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	from, startErr := s.listOffsets(ctx, client, startOfLog)
	to, endErr := s.listOffsets(ctx, client, endOfLog)
	for _, topic := range committed.Topics {
		for _, p := range topic.Partitions {
			from[p.Partition] = max(from[p.Partition], p.Offset)
		}
	}
	for partition, end := range to {
		messages += uint64(max(end-from[partition], 0))
	}
	return messages, cmp.Or(kerr.ErrorForCode(committed.ErrorCode), startErr, endErr)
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
