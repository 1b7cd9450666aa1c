package loadgen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"

	"github.com/tidegate/tidegate/gateway/decode"
)

const maxPayloadBytes = 256 << 20

// Payload appends record number seq, with its newline, to dst.
type Payload func(dst []byte, seq int) []byte

// Synthetic makes log records of about 100 bytes, each with its number as "seq".
func Synthetic(seed uint64) Payload {
	random := rand.New(rand.NewPCG(seed, 1))
	tails := make([][]byte, 4099) // a prime, so that the cycle lines up with no batch size
	for i := range tails {
		level, status := "info", 200
		if random.IntN(20) == 0 {
			level, status = "error", 500
		}
		tails[i] = fmt.Appendf(nil, `,"level":%q,"tenant":"t%d","route":"/v1/items/%d","status":%d,"ms":%.2f}`+"\n",
			level, int(random.ExpFloat64()*2), random.IntN(1000), status, random.ExpFloat64()*20)
	}
	return func(dst []byte, seq int) []byte {
		return append(strconv.AppendInt(append(dst, `{"seq":`...), int64(seq), 10), tails[seq%len(tails)]...)
	}
}

// ReadPayload repeats the records of r in turn. It reads the first 256 MiB of them.
// They are JSON, unless r is a file whose name gives another format or a compression.
func ReadPayload(r io.Reader) (Payload, error) {
	var found payloadRecords
	err := decode.File(r, fileName(r), decode.Options{}, &found)
	switch {
	case found.invalid != nil:
		return nil, found.invalid
	case err != nil && !errors.Is(err, errEnough):
		return nil, err
	case len(found.records) == 0:
		return nil, errors.New("there is no record in it; give JSON objects, one to a line")
	}
	return InTurn(found.records), nil
}

// InTurn repeats records, each of which ends in a newline.
func InTurn(records [][]byte) Payload {
	return func(dst []byte, seq int) []byte { return append(dst, records[seq%len(records)]...) }
}

func fileName(r io.Reader) string {
	if file, ok := r.(interface{ Name() string }); ok {
		return file.Name()
	}
	return ""
}

var errEnough = errors.New("enough records")

type payloadRecords struct {
	records [][]byte
	bytes   int
	invalid error
}

func (p *payloadRecords) Records(lines []byte, _ int) error {
	for line := range bytes.Lines(bytes.Clone(lines)) {
		p.records = append(p.records, line)
	}
	if p.bytes += len(lines); p.bytes > maxPayloadBytes {
		return errEnough
	}
	return nil
}

func (p *payloadRecords) Invalid(line int, err error) {
	if p.invalid == nil {
		p.invalid = fmt.Errorf("line %d: %w", line, err)
	}
}
