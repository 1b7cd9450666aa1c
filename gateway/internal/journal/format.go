package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/tidegate/tidegate/ringbuf"
)

// docs/formats.md describes these bytes.
const (
	segmentMagic     = "TGJOURNL"
	checkpointMagic  = "TGCHECKP"
	fileHeaderBytes  = 32
	frameHeaderBytes = 36
	maxPayloadBytes  = 1 << 30

	frameMarker = "\xffTG"
	kindRecords = 'R'
	kindNote    = 'N'
	// kindOrigin is records whose payload begins with their origin.
	kindOrigin, originBytes = 'O', 8
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// Each version of a segment can hold all that the one before could.
	versions   = map[string]uint32{segmentMagic: 2, checkpointMagic: 1}
	errDamaged = errors.New("damaged")
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// fileHeader opens a segment or a checkpoint; the two fields' meaning depends on which.
func fileHeader(magic string, first, second uint64) []byte {
	header := le.AppendUint32([]byte(magic), versions[magic])
	header = le.AppendUint64(le.AppendUint64(header, first), second)
	return le.AppendUint32(header, checksum(header))
}

// parseFileHeader checks the sum first, so that a flipped bit is not taken for a later version.
func parseFileHeader(magic string, data []byte) (first, second uint64, err error) {
	if len(data) < fileHeaderBytes || string(data[:8]) != magic || le.Uint32(data[28:]) != checksum(data[:28]) {
		return 0, 0, errDamaged
	}
	if version := le.Uint32(data[8:]); version < 1 || version > versions[magic] {
		return 0, 0, fmt.Errorf("it has format version %d and this Tidegate reads up to %d: run the release that wrote it, or use another --data-dir", version, versions[magic])
	}
	return le.Uint64(data[12:]), le.Uint64(data[20:]), nil
}

// frame is one request's records or one note.
type frame struct {
	kind    byte
	count   int
	seq     uint64 // of the first record; in a note, of the next record
	arrival time.Duration
	payload []byte
}

func (f frame) endSeq() uint64 { return f.seq + uint64(f.count) }

func (f frame) records() ringbuf.Run {
	run := ringbuf.Run{Lines: f.payload, Count: f.count, Seq: f.seq, Arrival: f.arrival}
	if f.kind == kindOrigin {
		run.Origin, run.Lines = le.Uint64(f.payload), f.payload[originBytes:]
	}
	return run
}

func (f frame) putHeader(header []byte, at Position) {
	copy(header, frameMarker)
	header[3] = f.kind
	le.PutUint32(header[4:], uint32(len(f.payload)))
	le.PutUint32(header[8:], uint32(f.count))
	le.PutUint64(header[12:], f.seq)
	le.PutUint64(header[20:], uint64(f.arrival))
	le.PutUint32(header[28:], checksum(f.payload))
	le.PutUint32(header[32:], headerChecksum(header, at))
}

// headerChecksum ties a header to its place, so that a frame quoted inside a payload is not taken for one.
func headerChecksum(header []byte, at Position) uint32 {
	return checksum(header[:32]) ^ uint32(at)
}

func parseFrameHeader(header []byte, at Position) (f frame, payloadBytes int64, payloadSum uint32, ok bool) {
	f = frame{
		kind: header[3], count: int(le.Uint32(header[8:])),
		seq: le.Uint64(header[12:]), arrival: time.Duration(le.Uint64(header[20:])),
	}
	payloadBytes = int64(le.Uint32(header[4:]))
	ok = string(header[:3]) == frameMarker && le.Uint32(header[32:]) == headerChecksum(header, at) &&
		payloadBytes <= maxPayloadBytes && int64(f.count) <= payloadBytes &&
		(f.kind == kindRecords && f.count > 0 || f.kind == kindOrigin && f.count > 0 && payloadBytes > originBytes || f.kind == kindNote && f.count == 0)
	return f, payloadBytes, le.Uint32(header[28:]), ok
}
