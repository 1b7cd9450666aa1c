package decode

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

type quotes []string

func (*quotes) Records([]byte, int) error  { return nil }
func (q *quotes) Invalid(_ int, err error) { *q = append(*q, string(TextOf(err))) }

func TestInvalidInputIsQuoted(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	for _, c := range []struct {
		format Format
		input  string
		want   []string
	}{
		{FormatJSON, "{}\nplain text\n{\"a\":oops}\n{}\n{\"cut", []string{"plain text", `{"a":oops}`, `{"cut`}},
		{FormatJSON, `[{},{"a":[oops]},7,{}]`, []string{`{"a":[oops]}`, "7"}},
		{FormatJSON, "{\n  \"a\": oops\n}\n{}\n", []string{"{\n  \"a\": oops\n}"}},
		{FormatJSON, long + "\n{}\n", []string{long[:maxQuotedBytes]}},
		{FormatLines, "fine\n" + long + "\n", []string{long[:8000]}},
		{FormatCSV, "a,b\n1,2\n1,2,3\n\"x\"y,2\n3,4\n", []string{"1,2,3", `"x"y,2`}},
	} {
		var whole, split quotes
		opts := Options{Format: c.format, Quote: true, MaxRecordBytes: 8000}
		_, _ = Read(strings.NewReader(c.input), opts, &whole), Read(iotest.OneByteReader(strings.NewReader(c.input)), opts, &split)
		if !slices.Equal(whole, c.want) || !slices.Equal(split, c.want) {
			t.Errorf("%.40q gives %.40q, and in pieces %.40q", c.input, whole, split)
		}
	}
}
