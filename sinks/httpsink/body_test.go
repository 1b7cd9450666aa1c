package httpsink

import (
	"errors"
	"testing"
	"testing/iotest"

	"github.com/tidegate/tidegate/ringbuf"
)

func TestBodyReadsRunsUntilTheLoanEnds(t *testing.T) {
	lent := &loan{runs: []ringbuf.Run{{Lines: []byte("{\"a\":1}\n")}, {}, {Lines: []byte("{}\n")}}}
	if err := iotest.TestReader(&body{loan: lent}, []byte("{\"a\":1}\n{}\n")); err != nil {
		t.Error(err)
	}
	late := &body{loan: lent}
	lent.end()
	if filled, err := late.Read(make([]byte, 4)); filled > 0 || !errors.Is(err, errLoanEnded) {
		t.Errorf("a late read gave %d bytes, %v", filled, err)
	}
}
