package kafkasink

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	limitSetting      = "max.message.bytes"
	defaultLimitBytes = 1_000_012
	minLimitBytes     = 512      // the least that the client takes
	maxLimitBytes     = 64 << 20 // under the client's limit for a request
)

// messageLimit is the topic's limit. It holds for what the client sends to a
// partition at once, so the client must know it before the first record.
type messageLimit struct {
	learntBytes atomic.Int32
}

func (l *messageLimit) bytes() int32 { return cmp.Or(l.learntBytes.Load(), defaultLimitBytes) }

func (l *messageLimit) forget() { l.learntBytes.Store(0) }

// learn asks until a broker has answered once. If the answer withholds the limit, the default holds.
func (l *messageLimit) learn(ctx context.Context, client *kgo.Client, topic string) error {
	if l.learntBytes.Load() != 0 {
		return nil
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{limitSetting}},
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return fmt.Errorf("asking Kafka for %s: %w", limitSetting, err)
	}
	limitBytes := int32(defaultLimitBytes)
	for _, resource := range response.Resources {
		for _, setting := range resource.Configs {
			if setting.Name != limitSetting || setting.Value == nil {
				continue
			}
			if number, err := strconv.ParseInt(*setting.Value, 10, 32); err == nil {
				limitBytes = min(max(int32(number), minLimitBytes), maxLimitBytes)
			}
		}
	}
	l.learntBytes.CompareAndSwap(0, limitBytes)
	return nil
}
