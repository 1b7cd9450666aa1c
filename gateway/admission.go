package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/units"
	"github.com/tidegate/tidegate/ringbuf"
)

const (
	maxReportedErrors = 5
	smallRequestBytes = 1 << 20
	intakePatience    = 5 * time.Second
)

var (
	errBusy     = errors.New("the memory for requests is in use; try again, or raise --max-memory")
	errTooLarge = errors.New("the request is too large")
)

// Receipt is the answer to a request.
type Receipt struct {
	Accepted int         `json:"accepted"`
	Invalid  int         `json:"invalid"`
	Errors   []LineError `json:"errors"` // the first few
}

// LineError says why a line was no record.
type LineError struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// Ingest takes the JSON records in r as one request: after an error, none of them was taken.
func (g *Gateway) Ingest(r io.Reader) (Receipt, error) { return g.admit(r, 0, nil) }

// reader turns a whole body into records. It takes its memory from options.Memory.
type reader func(body io.Reader, options decode.Options, out decode.Output) error

// admit reserves memory for a body of about sizeHint bytes, decodes it and commits it. With no reader, the body is JSON.
func (g *Gateway) admit(body io.Reader, sizeHint int, read reader) (Receipt, error) {
	a := g.admissions.Get().(*admission)
	defer g.admissions.Put(a)
	defer a.reset()
	if err := a.stage(body, sizeHint, read); err != nil {
		return Receipt{}, err
	}
	if err := g.commit(a.staged, a.unstage); err != nil {
		return Receipt{}, err
	}
	g.invalid.Add(uint64(a.receipt.Invalid))
	return a.receipt, nil
}

// admission is the first phase of one request: its records, valid and held in reserved memory.
type admission struct {
	g       *Gateway
	decoder *decode.JSON
	staged  []ringbuf.Run
	receipt Receipt
	body    limitedBody

	claimedBytes, usedBytes int
	shortage                error // why memory was last refused
}

func newAdmission(g *Gateway) *admission {
	a := &admission{g: g}
	a.decoder = decode.NewJSON(g.decodeOptions(a), a)
	return a
}

func (g *Gateway) decodeOptions(memory decode.Memory) decode.Options {
	return decode.Options{MaxRecordBytes: g.config.MaxRecordBytes, MaxDepth: g.config.MaxDepth, Memory: memory}
}

func (a *admission) stage(body io.Reader, sizeHint int, read reader) (err error) {
	if sizeHint > a.g.config.MaxRequestBytes {
		return a.overRequestLimit()
	}
	// A request waits only here, while it holds nothing: two that waited for each other would never end.
	if !a.claim(sizeHint+sizeHint/64+3*ringbuf.SegmentBytes, intakePatience) {
		return a.shortage
	}
	a.body = limitedBody{body, a.g.config.MaxRequestBytes}
	if read == nil {
		err = a.readJSON()
	} else {
		err = read(&a.body, a.g.decodeOptions(a), a)
	}
	switch {
	case a.body.leftBytes < 0:
		return a.overRequestLimit()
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
	_, err := io.CopyBuffer(a.decoder, &a.body, buf[:cap(buf)])
	return cmp.Or(err, a.decoder.Close())
}

// limitedBody fails once more than leftBytes have been read.
type limitedBody struct {
	source    io.Reader
	leftBytes int
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.leftBytes -= n; b.leftBytes < 0 {
		return 0, errTooLarge
	}
	return n, err
}

func (a *admission) overRequestLimit() error {
	return fmt.Errorf("%w: it is over --max-request (%s, after decompression); split it or raise the limit",
		errTooLarge, units.Bytes(a.g.config.MaxRequestBytes))
}

// Records stages what the decoder found.
func (a *admission) Records(lines []byte, count int) error {
	a.receipt.Accepted += count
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
	if a.receipt.Invalid++; len(a.receipt.Errors) < maxReportedErrors {
		a.receipt.Errors = append(a.receipt.Errors, LineError{line, err.Error()})
	}
}

// Reserve grants the decoder memory.
func (a *admission) Reserve(bytes int) bool {
	if !a.claim(a.usedBytes+bytes, 0) {
		return false
	}
	if !a.g.budget.Reserve(bytes) {
		a.shortage = errBusy
		return false
	}
	a.usedBytes += bytes
	return true
}

// Release undoes Reserve.
func (a *admission) Release(bytes int) {
	a.usedBytes -= bytes
	a.g.budget.Release(bytes)
}

func (a *admission) get(size int) []byte {
	size = max(size, ringbuf.SegmentBytes)
	if !a.claim(a.usedBytes+size, 0) {
		return nil
	}
	buf := a.g.budget.Get(size)
	if buf == nil {
		a.shortage = errBusy
	}
	a.usedBytes += cap(buf)
	return buf
}

func (a *admission) put(buf []byte) {
	a.usedBytes -= cap(buf)
	a.g.budget.Pool.Put(buf)
}

// claim raises the request's part of the intake quota to totalBytes.
func (a *admission) claim(totalBytes int, patience time.Duration) bool {
	switch largest := a.g.intake.LargestClaim(); {
	case totalBytes <= a.claimedBytes:
	case totalBytes > largest:
		a.shortage = fmt.Errorf("%w: --max-memory (%s) leaves %s for one request; split it or raise the limit",
			errTooLarge, units.Bytes(a.g.config.MaxMemoryBytes), units.Bytes(largest))
		return false
	case a.g.intake.Claim(totalBytes-a.claimedBytes, totalBytes <= smallRequestBytes, patience):
		a.claimedBytes = totalBytes
	default:
		a.shortage = errBusy
		return false
	}
	return true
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
	a.g.intake.Release(a.claimedBytes)
	a.decoder.Reset()
	*a = admission{g: a.g, decoder: a.decoder, staged: a.staged[:0]}
}
