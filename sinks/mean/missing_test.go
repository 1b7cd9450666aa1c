package mean_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/tidegate/tidegate/ringbuf"
	"github.com/tidegate/tidegate/sinks/mean"
)

func TestMissingFieldIsReportedOnce(t *testing.T) {
	for _, c := range []struct {
		field                   string
		records, before, atLast int
	}{{"x", 0, 0, 0}, {"x", 999, 0, 1}, {"x", 1000, 1, 1}, {"x", 3000, 1, 1}, {"y", 3000, 0, 0}} {
		m, err := mean.New(c.field, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		var reports []string
		m.OnMissingField(func(err error) { reports = append(reports, err.Error()) })
		err = m.Process(t.Context(), &ringbuf.Batch{Runs: []ringbuf.Run{{Lines: bytes.Repeat([]byte("{\"y\":1}\n"), c.records), Count: c.records}}})
		before := len(reports)
		if err != nil || m.Close() != nil || before != c.before || strings.Count(strings.Join(reports, ""), `seen: "y"`) != c.atLast {
			t.Errorf("%+v: got %q, %d before Close, %v", c, reports, before, err)
		}
	}
}
