package query

import (
	"fmt"
	"strings"
	"testing"
)

func TestAReplacedExtremeGivesItsBytesBack(t *testing.T) {
	e := engineOf(t, Options{MaxQueryBytes: 100_000})
	out := add(t, e, `SELECT length(max(s)) AS n FROM events`, nil)
	for i := range 1000 {
		process(t, e, fmt.Sprintf(`{"s":"%04d%s"}`, i, strings.Repeat("x", i%2*1000)))
	}
	if _ = e.Close(); out.err != nil || brief(out.String()) != `{"n":1004}` {
		t.Errorf("got %s, error %v", out.String(), out.err)
	}
}
