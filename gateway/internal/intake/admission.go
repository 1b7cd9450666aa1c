package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/stream"
	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/gateway/stats"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	maxReportedErrors = 5
	smallRequestBytes = 1 << 20
	largeBatchBytes   = 10 << 20 // the most that shippers send by default
	tinyRequestBytes  = 2 << 10
	intakePatience    = 5 * time.Second
)

// ErrBusy is the error for a request that found no memory in time.
var ErrBusy = errors.New("the memory for requests is in use; try again, or raise --max-memory")

// Admit reserves memory for a body, decodes it and commits it. With no reader, the body is JSON.
func (in *Intake) Admit(to *Target, body Body, read Reader) (stats.Receipt, error) {
	a := in.admissions.Get().(*admission)
	defer in.admissions.Put(a)
	defer a.reset()
	a.to, a.envelope, a.inPieces = to, body.Envelope, body.Swells
	if err := a.stage(body, read); err != nil {
		return stats.Receipt{}, err
	}
	if err := a.commit(); err != nil {
		return stats.Receipt{}, err
	}
	a.invalid.commit(in, to)
	return a.receipt, nil
}

// commit passes on what is staged. Only a request's first piece can be rejected; the others wait for room.
func (a *admission) commit() (err error) {
	c := stream.Commitment{Runs: a.staged, Done: a.unstage}
	if a.begun {
		patience, cancel := context.WithTimeout(context.Background(), a.in.config.RequestTimeout)
		defer cancel()
		if err = a.to.CommitPatiently(patience, c); errors.Is(err, context.DeadlineExceeded) {
			err = ErrBusy
		}
	} else if err = a.to.Commit(c); errors.Is(err, stream.ErrRejected) {
		a.to.CountRejected(a.receipt.Accepted)
	}
	for i := range a.staged {
		a.unstage(&a.staged[i])
	}
	a.staged, a.begun = a.staged[:0], true
	return err
}

// admission is the first phase of one request: its records, valid and held in reserved memory.
type admission struct {
	in       *Intake
	to       *Target
	decoder  *decode.JSON
	invalid  invalidInput
	staged   []ringbuf.Run
	receipt  stats.Receipt
	envelope Envelope
	body     limitedBody
	// A tiny request lies in scratch, which its connection has paid for: reserving would cost more than its records.
	scratch *[3 * tinyRequestBytes]byte
	unused  []byte

	inPieces, begun         bool // its records may be committed before all are decoded, and some have been
	claimedBytes, usedBytes int
	mayWaitAgain            bool  // the size is a guess, and only a little is claimed so far
	shortage                error // why memory was last refused
}

func newAdmission(in *Intake) *admission {
	a := &admission{in: in, scratch: new([3 * tinyRequestBytes]byte)}
	a.decoder = decode.NewJSON(in.decodeOptions(a), a)
	return a
}

func (a *admission) stage(body Body, read Reader) error {
	size, limit := body.sizeBytes, a.in.config.MaxRequestBytes
	if size > limit && !body.guessed {
		return a.overRequestLimit()
	}
	if size < tinyRequestBytes && size > 0 && !body.guessed && body.unpack == nil && read == nil {
		a.unused = a.scratch[:]
		return a.decode(body.source, nil)
	}
	need := withSlack(min(size, limit)) + body.stateBytes
	a.mayWaitAgain = body.guessed
	if body.guessed {
		need = max(min(need, a.in.quota.LargestClaim()), body.stateBytes) // a guess is no ground for a refusal
	}
	// A request waits only while it holds next to nothing: two that waited for each other would never end.
	if !a.claim(need, intakePatience) {
		return a.shortage
	}
	if body.unpack == nil {
		return a.decode(body.source, read)
	}
	if !a.Reserve(body.stateBytes) {
		return a.shortage
	}
	defer a.Release(body.stateBytes)
	contents, err := body.unpack(a)
	if err != nil {
		return unreadable(err)
	}
	defer contents.Close()
	if err := a.decode(contents, read); err != nil {
		return err
	}
	if err := expectEnd(body.source); err != nil {
		return unreadable(err)
	}
	return nil
}

// withSlack is the memory that staging a body of size bytes takes.
func withSlack(size int) int { return size + size/64 + 3*ringbuf.SegmentBytes }

func unreadable(cause error) error {
	return fmt.Errorf("the body is cut short or does not match its Content-Encoding: %w", cause)
}

func (a *admission) decode(contents io.Reader, read Reader) (err error) {
	a.body = limitedBody{source: contents, leftBytes: a.in.config.MaxRequestBytes}
	if read == nil {
		err = a.readJSON()
	} else {
		err = read(&a.body, a.in.decodeOptions(a), a)
	}
	switch {
	case a.body.leftBytes < 0:
		return a.overRequestLimit()
	case errors.Is(a.body.failure, decode.ErrMemory):
		return a.shortage
	case a.body.failure != nil:
		return unreadable(a.body.failure)
	case errors.Is(err, decode.ErrMemory):
		return a.shortage
	}
	return err
}

func (a *admission) readJSON() error {
	buf := a.get(0)
	if buf == nil {
		return a.shortage
	}
	defer a.put(buf)
	buf = buf[:cap(buf)]
	n, err := a.body.Read(buf)
	if n > 0 && buf[0] >= 0xFE { // never in UTF-8, and first in either mark of UTF-16
		if !a.Reserve(2 * formatStateBytes) {
			return a.shortage
		}
		defer a.Release(2 * formatStateBytes)
		return decode.Read(io.MultiReader(bytes.NewReader(buf[:n]), &a.body), a.in.decodeOptions(a), a)
	}
	for ; ; n, err = a.body.Read(buf) {
		// A failed read is kept by the body, and a failed write by the decoder.
		if _, writeErr := a.decoder.Write(buf[:n]); err != nil || writeErr != nil {
			return a.decoder.Close()
		}
	}
}

// limitedBody fails once more than leftBytes have been read.
type limitedBody struct {
	source    io.Reader
	leftBytes int
	failure   error // of source
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.leftBytes -= n
	if b.leftBytes < 0 {
		return 0, stream.ErrTooLarge
	}
	if err != nil && err != io.EOF {
		b.failure = err
	}
	return n, err
}

func (a *admission) overRequestLimit() error {
	return fmt.Errorf("%w: it is over --max-request (%s, after decompression); split it or raise the limit",
		stream.ErrTooLarge, units.Bytes(a.in.config.MaxRequestBytes))
}

// Records stages what the decoder found.
func (a *admission) Records(lines []byte, count int) error {
	if a.inPieces && len(a.staged) > 0 && a.usedBytes+withSlack(len(lines)) > a.in.quota.LargestClaim()/4*3 {
		if err := a.commit(); err != nil {
			return err
		}
	}
	a.receipt.Accepted += count
	return a.in.stamp(lines, count, &a.envelope, a.keep)
}

func (a *admission) keep(lines []byte, count int) error {
	for rest := (ringbuf.Run{Lines: lines, Count: count}); rest.Count > 0; {
		if len(a.staged) > 0 {
			last := &a.staged[len(a.staged)-1]
			var fits ringbuf.Run
			fits, rest = rest.CutBytes(cap(last.Lines) - len(last.Lines))
			last.Lines, last.Count = append(last.Lines, fits.Lines...), last.Count+fits.Count
		}
		if rest.Count > 0 {
			size := bytes.IndexByte(rest.Lines, '\n') + 1
			buf := a.get(size)
			if buf == nil {
				return a.shortage
			}
			a.staged = append(a.staged, ringbuf.Run{Lines: buf})
		}
	}
	return nil
}

// Invalid notes input that is no record.
func (a *admission) Invalid(line int, err error) {
	a.receipt.Invalid++
	a.invalid.add(a.in, a.to, line, err)
	if len(a.receipt.Errors) < maxReportedErrors {
		a.receipt.Errors = append(a.receipt.Errors, stats.LineError{Line: line, Error: err.Error()})
	}
}

func (a *admission) unstage(run *ringbuf.Run) {
	if run.Lines != nil {
		a.put(run.Lines)
		run.Lines = nil
	}
}

func (a *admission) reset() {
	for i := range a.staged {
		a.unstage(&a.staged[i])
	}
	a.decoder.Reset()
	a.invalid.reset(a.in)
	if a.claimedBytes > 0 {
		a.in.quota.Release(a.claimedBytes)
	}
	*a = admission{in: a.in, decoder: a.decoder, scratch: a.scratch, staged: a.staged[:0]}
}
