// Package parts cuts messages to a broker's limit, and joins them again.
//
// A message that fits travels as it is. Each part of another begins with the line
// "tidegate-part VERSION ID OFFSET TOTAL", where the last two count the message's bytes.
// The parts of one message come in order, but those of others may come between.
package parts

import (
	"bytes"
	"fmt"
	"slices"
)

const (
	mark           = "tidegate-part "
	version        = 1
	maxHeaderBytes = 80
	maxUnfinished  = 1024
)

// Split cuts a message into payloads of up to limitBytes. id must differ from that of any other message.
func Split(message []byte, id uint64, limitBytes int) (payloads [][]byte) {
	if len(message) <= limitBytes {
		return [][]byte{message}
	}
	offset := 0
	for piece := range slices.Chunk(message, max(limitBytes-maxHeaderBytes, 1)) {
		payloads = append(payloads, append(fmt.Appendf(nil, mark+"%d %016x %d %d\n", version, id, offset, len(message)), piece...))
		offset += len(piece)
	}
	return payloads
}

// Joiner holds unfinished messages of up to LimitBytes together. Beyond that it forgets the oldest, whose sender has most likely given up.
type Joiner struct {
	LimitBytes int

	unfinished []unfinished
	heldBytes  int
}

type unfinished struct {
	id   uint64
	text []byte // with the capacity of the whole
}

// Add returns the message that the payload completes, or nil. A message that lacks a part never comes out.
func (j *Joiner) Add(payload []byte) ([]byte, error) {
	if !bytes.HasPrefix(payload, []byte(mark)) {
		return payload, nil
	}
	var theirs, offset, total int
	var id uint64
	header, piece, _ := bytes.Cut(payload, []byte("\n"))
	_, err := fmt.Sscanf(string(header[:min(len(header), maxHeaderBytes)]), mark+"%d %x %d %d", &theirs, &id, &offset, &total)
	switch {
	case theirs > version:
		return nil, fmt.Errorf("the site splits messages by version %d and the coordinator by %d; upgrade the coordinator first", theirs, version)
	case err != nil || theirs != version || offset < 0 || total <= 0 || offset > total-len(piece):
		return nil, fmt.Errorf("%.80q does not begin a part of a site's message", header)
	case total > j.LimitBytes:
		return nil, fmt.Errorf("a message of %d bytes is too large for the coordinator's --max-memory; raise it", total)
	}
	i := slices.IndexFunc(j.unfinished, func(u unfinished) bool { return u.id == id })
	if i < 0 && offset == 0 {
		for j.heldBytes+total > j.LimitBytes || len(j.unfinished) >= maxUnfinished {
			j.remove(0)
		}
		i, j.heldBytes = len(j.unfinished), j.heldBytes+total
		j.unfinished = append(j.unfinished, unfinished{id, make([]byte, 0, total)})
	}
	if i < 0 || offset != len(j.unfinished[i].text) || total != cap(j.unfinished[i].text) {
		return nil, nil // it has come before, or an earlier part is gone
	}
	if j.unfinished[i].text = append(j.unfinished[i].text, piece...); offset+len(piece) < total {
		return nil, nil
	}
	return j.remove(i), nil
}

func (j *Joiner) remove(i int) []byte {
	text := j.unfinished[i].text
	j.unfinished, j.heldBytes = slices.Delete(j.unfinished, i, i+1), j.heldBytes-cap(text)
	return text
}
