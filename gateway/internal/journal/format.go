package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
)

// docs/reference/storage-formats.md describes these bytes.
const (
	segmentMagic     = "TGJOURNL"
	checkpointMagic  = "TGCHECKP"
	endMagic         = "TGLOGEND"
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
	versions   = map[string]uint32{segmentMagic: 2, checkpointMagic: 1, endMagic: 1}
	errDamaged = errors.New("damaged")
)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// fileHeader opens each kind of file; the two fields' meaning depends on which.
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

// frame is records of one arrival and origin, or one note.
type frame struct {
	kind         byte
	count        int
	seq          uint64 // of the first record; in a note, of the next record
	arrival      time.Duration
	payloadBytes int64
	payloadSum   uint32
}

func (f frame) endSeq() uint64 { return f.seq + uint64(f.count) }

func (f frame) appendHeader(header []byte, at Position) []byte {
	header = le.AppendUint32(le.AppendUint32(append(append(header, frameMarker...), f.kind), uint32(f.payloadBytes)), uint32(f.count))
	header = le.AppendUint32(le.AppendUint64(le.AppendUint64(header, f.seq), uint64(f.arrival)), f.payloadSum)
	return le.AppendUint32(header, headerChecksum(header, at))
}

// headerChecksum ties a header to its place, so that a frame quoted inside a payload is not taken for one.
func headerChecksum(header []byte, at Position) uint32 {
	return checksum(header[:32]) ^ uint32(at)
}

func parseFrameHeader(header []byte, at Position) (f frame, ok bool) {
	f = frame{
		kind: header[3], payloadBytes: int64(le.Uint32(header[4:])), count: int(le.Uint32(header[8:])),
		seq: le.Uint64(header[12:]), arrival: time.Duration(le.Uint64(header[20:])), payloadSum: le.Uint32(header[28:]),
	}
	return f, string(header[:3]) == frameMarker && le.Uint32(header[32:]) == headerChecksum(header, at) &&
		f.payloadBytes <= maxPayloadBytes && int64(f.count) <= f.payloadBytes &&
		(f.kind == kindRecords && f.count > 0 || f.kind == kindOrigin && f.count > 0 && f.payloadBytes > originBytes || f.kind == kindNote && f.count == 0)
}
