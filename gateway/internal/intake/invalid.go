package intake

import (
	"fmt"
	"slices"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/deadletter"
	"github.com/tidegate/tidegate/gateway/internal/lane"
	"github.com/tidegate/tidegate/gateway/internal/memory"
)

// The lines for one request's invalid input may take this part of the intake's quota.
const invalidPart = 8

// SendInvalidTo adds an outlet, if it is one, for the input that is no record. It comes before any input.
func (t *Target) SendInvalidTo(outlet *lane.Outlet) {
	if outlet != nil && !slices.Contains(t.invalidTo, outlet) {
		t.invalidTo = append(t.invalidTo, outlet)
	}
}

// invalidInput waits for the commit of the records around it, so that a sender's retry does not repeat it.
type invalidInput struct {
	pieces int
	lines  []byte // its capacity is reserved
	full   bool
	last   error
}

func (in *Intake) account() *memory.Account {
	return &memory.Account{Budget: in.config.Budget, Quota: in.quota}
}

func (v *invalidInput) add(in *Intake, to *Target, line int, cause error) {
	v.pieces, v.last = v.pieces+1, cause
	if len(to.invalidTo) == 0 || v.full {
		return
	}
	letter := deadletter.New(fmt.Sprintf("invalid input to the stream %s, line %d: %v", to.Name(), line, cause), "").AppendText(nil, decode.TextOf(cause))
	if needed := len(v.lines) + len(letter); needed > cap(v.lines) {
		if v.full = 2*needed > in.quotaBytes/invalidPart || !in.account().Reserve(2*needed-cap(v.lines)); v.full {
			return
		}
		v.lines = append(make([]byte, 0, 2*needed), v.lines...)
	}
	v.lines = append(v.lines, letter...)
}

func (v *invalidInput) commit(in *Intake, to *Target) {
	if v.pieces > 0 {
		to.CountInvalid(v.pieces, v.last)
		for _, outlet := range to.invalidTo {
			outlet.Spill(v.lines, v.pieces)
		}
		v.reset(in)
	}
}

func (v *invalidInput) reset(in *Intake) {
	if v.lines != nil {
		in.account().Release(cap(v.lines))
	}
	*v = invalidInput{}
}
