package skyline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

const (
	wireVersion      = 1
	maxSiteNameBytes = 200
	// maxWireStep is far beyond the year 9999 in steps of a millisecond, and far from overflow.
	maxWireStep = 1 << 52
)

// ErrMismatch says that a site and a coordinator do not keep the same skyline, or do not speak the same version.
var ErrMismatch = errors.New("the site and the coordinator differ")

// message is what a site sends. With no deltas it is a sign of life.
type message struct {
	Version  int      `json:"version"`
	Site     string   `json:"site"`
	Run      uint64   `json:"run,string"` // drawn anew whenever the site starts without its state
	Spec     string   `json:"skyline"`
	Protocol Protocol `json:"protocol"`
	LastSeq  uint64   `json:"last_seq"` // of this message's last delta, or of the last one sent before
	// InexactUntil is the last step whose window lacks records of this site.
	InexactUntil *int64  `json:"inexact_until,omitempty"`
	Stopped      bool    `json:"stopped,omitempty"`
	Deltas       []delta `json:"deltas,omitempty"`
}

// delta adds points. The coordinator sees for itself what expires or is dominated, but not what a key replaces.
type delta struct {
	Seq      uint64      `json:"seq"` // from 1 in each run
	Step     int64       `json:"step"`
	Snapshot bool        `json:"snapshot,omitempty"` // it stands for all deltas before it
	Partial  bool        `json:"partial,omitempty"`  // the next delta has more of this step
	Points   []wirePoint `json:"points,omitempty"`
	Removed  []uint64    `json:"removed,omitempty"` // with keys: the points that have left the site's skyline

	bytes int
}

type wirePoint struct {
	ID     uint64          `json:"id"`
	Until  int64           `json:"until"`
	Values []float64       `json:"values"` // negated where more is better
	Record json.RawMessage `json:"record"`
}

// reply is the coordinator's answer.
type reply struct {
	NeedSnapshot bool `json:"need_snapshot"`
	// InexactUntil tells a site that has lost its state so, in case the coordinator loses its own.
	InexactUntil *int64 `json:"inexact_until,omitempty"`
	// Strong has points for a site of the shared protocol: each is its last step, and then its values, rounded up.
	Strong [][]float64 `json:"strong,omitempty"`
}

func encode[T message | reply](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // records are valid JSON, and values are finite
	return text.Bytes()
}

func decodeMessage(text []byte, spec Spec) (m message, err error) {
	err = json.Unmarshal(text, &m)
	switch {
	case m.Version != wireVersion && m.Version != 0:
		return m, fmt.Errorf("%w: the site speaks version %d and the coordinator %d; upgrade the coordinator first", ErrMismatch, m.Version, wireVersion)
	case err != nil:
		return m, fmt.Errorf("this is no message of a site: %w", err)
	case m.Version == 0 || m.Site == "" || len(m.Site) > maxSiteNameBytes || len(m.Protocol) > maxSiteNameBytes || !utf8.Valid(text):
		return m, fmt.Errorf("a message is UTF-8, and has a version and a site name of up to %d bytes", maxSiteNameBytes)
	case m.Spec != spec.String():
		return m, fmt.Errorf("%w: site %q has %.1000s, and the coordinator has %s; give both the same", ErrMismatch, m.Site, m.Spec, spec)
	}
	for _, d := range m.Deltas {
		if d.Step < -maxWireStep || d.Step > maxWireStep {
			return m, fmt.Errorf("delta %d has a step outside all dates", d.Seq)
		}
		for i, p := range d.Points {
			if len(p.Values) != len(spec.Dimensions) || p.Until > d.Step+spec.windowSteps() || !bytes.HasPrefix(p.Record, []byte("{")) {
				return m, fmt.Errorf("point %d of delta %d does not fit the skyline", p.ID, d.Seq)
			}
			if bytes.IndexByte(p.Record, '\n') >= 0 {
				d.Points[i].Record = bytes.ReplaceAll(p.Record, []byte("\n"), nil)
			}
		}
	}
	return m, nil
}
