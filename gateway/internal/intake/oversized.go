package intake

import (
	"context"
	"errors"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/ringbuf"
)

// commitWhatFits is for senders that cannot be told to send less. A record that is too large by itself is invalid.
func (t *Target) commitWhatFits(ctx context.Context, c stream.Commitment, out decode.Output) error {
	err := t.CommitPatiently(ctx, c)
	if !errors.Is(err, stream.ErrTooLarge) {
		return err
	}
	for i, rest := range c.Runs {
		for rest.Count > 0 {
			piece, after := rest.CutBytes(ringbuf.SegmentBytes)
			if piece.Count == 0 {
				piece, after = rest.Cut(1)
			}
			part := stream.Commitment{Runs: []ringbuf.Run{piece}}
			if c.Since != nil {
				part.Since = c.Since[i:]
			}
			if err := t.CommitPatiently(ctx, part); errors.Is(err, stream.ErrTooLarge) {
				out.Invalid(0, decode.Quote(err, piece.Lines))
			} else if err != nil {
				return err
			}
			rest = after
		}
	}
	if c.Settled != nil {
		c.Settled()
	}
	return nil
}

// commitRead is commitWhatFits for what a sender takes for delivered. Once stopping has ended, that is taken without waiting for room.
func (t *Target) commitRead(stopping context.Context, c stream.Commitment, out decode.Output) error {
	err := t.commitWhatFits(stopping, c, out)
	if errors.Is(err, context.Canceled) {
		c.NeverReject = true
		return t.Commit(c)
	}
	return err
}
