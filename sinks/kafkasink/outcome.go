package kafkasink

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tidegate/tidegate/sinks"
)

// meanings sorts the broker's answers. Others are plain failures.
var meanings = map[error][]error{
	sinks.ErrTooLarge:    {kerr.MessageTooLarge, kerr.RecordListTooLarge},
	sinks.ErrRefused:     {kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.PolicyViolation},
	sinks.ErrDenied:      {kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.SaslAuthenticationFailed},
	sinks.ErrUnavailable: {kerr.InvalidTopicException, kerr.UnsupportedForMessageFormat, kerr.NotEnoughReplicas, kgo.ErrRecordTimeout},
}

// classify adds what an error means, or else the fallback, which may be nil.
func classify(err, fallback error) error {
	for meaning, answers := range meanings {
		if slices.ContainsFunc(answers, func(answer error) bool { return errors.Is(err, answer) }) {
			fallback = meaning
		}
	}
	if fallback == nil {
		return err
	}
	return fmt.Errorf("%w: %w", fallback, err)
}

// outcome is a call's error, from those of its records. The broker fails all that went to a partition together,
// so a refusal proves nothing against one record: it is only the whole batch's, which the lane then splits.
func outcome(oversized, failed sinks.Partial, records int) error {
	if len(failed) == records {
		return classify(failed[0], nil)
	}
	for index, err := range failed {
		if oversized[index] = classify(err, nil); !errors.Is(oversized[index], sinks.ErrUnavailable) {
			oversized[index] = err
		}
	}
	if len(oversized) == 0 {
		return nil
	}
	return oversized
}
